// Coming back to a page where it was left.

import { keyed } from "./redraw.js";

const MOST_KEPT = 20;
const PATIENCE_MS = 10000;
const trail = [];

// The browser's own attempt comes before the page has its content.
history.scrollRestoration = "manual";

/** Call before the page at `from` gives way to the one at `to`, which is left at `signal`. */
export function travel(main, from, to, signal) {
  if (trail.at(-1)?.address === to) return restore(main, trail.pop(), signal);
  const link = main.contains(document.activeElement) ? document.activeElement : main;
  const top = link.getBoundingClientRect().top;
  trail.push({ address: from, key: link.dataset.key, top, scroll: scrollY });
  if (trail.length > MOST_KEPT) trail.shift();
}

/** The link that was followed goes back to its place on the screen, even if rows have come since. */
function restore(main, { key, top, scroll }, signal) {
  const watcher = new MutationObserver(() => {
    const link = key && keyed(main, key);
    if (link) {
      link.closest("details")?.toggleAttribute("open", true);
      link.focus({ preventScroll: true });
      scrollBy(0, link.getBoundingClientRect().top - top);
    } else scrollTo(0, scroll);
    if (link || (scroll > 0 && scrollY >= scroll)) watcher.disconnect();
  });
  watcher.observe(main, { childList: true, subtree: true });
  const over = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const stop = () => watcher.disconnect();
  over.addEventListener("abort", stop);
  for (const act of ["wheel", "pointerdown", "keydown"])
    addEventListener(act, stop, { signal: over });
}
