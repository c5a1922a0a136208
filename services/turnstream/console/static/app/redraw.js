// Redrawing what changes by itself, without disturbing whoever is reading or pressing it.

import { h } from "../common/dom.js";

// A press that opens a menu may never be told of its end.
const LONGEST_PRESS_MS = 3000;
let press = Promise.resolve();

addEventListener("pointerdown", () => {
  press = new Promise((resolve) => {
    const signal = AbortSignal.timeout(LONGEST_PRESS_MS);
    // The click comes after the release.
    for (const end of ["pointerup", "pointercancel"])
      addEventListener(end, () => setTimeout(resolve), { signal });
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
});

/** Resolves once nothing is being pressed, since a click on something that has moved is lost. */
export const released = () => press;

/**
 * Like `fill`, but the nodes that are there stay, and with them the focus, the selection and the
 * scroll position. A node is known by its `data-key`, or else by its kind and its order.
 */
export function refill(element, ...children) {
  const focused = document.activeElement;
  updateChildren(element, h("div", children));
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}

/** Scrolls so that `work` does not move the one of `parts` that is being read. The top stays live. */
export function holdingStill(parts, work) {
  const top = (part) => part.getBoundingClientRect().top;
  const inView = [...parts].filter(
    (part) => part.getBoundingClientRect().bottom > 0 && top(part) < innerHeight,
  );
  const read = inView.find((part) => part.matches(":focus-within")) ?? (scrollY > 0 && inView[0]);
  const before = read && top(read);
  work();
  if (read?.isConnected) scrollBy(0, top(read) - before);
}

export function keyed(element, key) {
  return element.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

const identity = (node) => `${node.nodeName} ${node.className} ${node.dataset?.key}`;

function updateChildren(element, fresh) {
  const old = Map.groupBy(element.childNodes, identity);
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = old.get(identity(node))?.shift();
    if (kept) update(kept, node);
    return kept ?? node;
  });
  for (const unwanted of [...old.values()].flat()) unwanted.remove();
  let next = element.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
}

function update(node, fresh) {
  if (node instanceof Text) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  node.onclick = fresh.onclick;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Whether details are open is the reader's choice.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else if (name === "style") node.style.cssText = fresh.style.cssText;
    else node.setAttribute(name, value);
  }
  updateChildren(node, fresh);
}
