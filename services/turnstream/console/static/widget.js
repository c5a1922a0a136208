// The one script tag. Only a classic script has `currentScript`; a module resolves by itself.
import(
  document.currentScript
    ? new URL("console/widget/monitor.js", document.currentScript.src)
    : "./console/widget/monitor.js"
);
