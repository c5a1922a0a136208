// Moving the widget. Its place is a share of the free room on each axis, which the style sheet
// turns into pixels, so it stays inside the window whatever size either of them takes.

import { setStyle } from "../common/dom.js";
import { remember, remembered } from "../common/memory.js";

export const MARGIN = 10;
const CORNER = { x: 0.99, y: 0.98 };
// A press that wanders less than this is still a click.
const SLACK = 5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Placement {
  #element;
  #place;
  #dragged = false;

  constructor(element) {
    this.#element = element;
  }

  restore() {
    const saved = remembered("widget.place");
    this.#set(Number.isFinite(saved?.x) && Number.isFinite(saved?.y) ? saved : CORNER);
  }

  /** Let `handle` drag the element, and the arrow keys move it while the focus is in there. */
  grip(handle) {
    handle.addEventListener("pointerdown", (event) => this.#drag(handle, event));
    handle.addEventListener("keydown", (event) => this.#nudge(event));
    // A drag ends in a click, unlike Enter, whose click has no count.
    const swallow = (event) => this.#dragged && event.detail && event.stopImmediatePropagation();
    handle.addEventListener("click", swallow, { capture: true });
  }

  #drag(handle, press) {
    this.#dragged = false;
    if (press.button !== 0 || !press.isPrimary || press.target.closest(".fold")) return;
    const { left, top } = this.#element.getBoundingClientRect();
    const released = new AbortController();
    const listen = (type, listener) =>
      handle.addEventListener(type, listener, { signal: released.signal });
    handle.setPointerCapture(press.pointerId);
    listen("pointermove", ({ clientX, clientY, isPrimary }) => {
      const [right, down] = [clientX - press.clientX, clientY - press.clientY];
      this.#dragged ||= isPrimary && Math.hypot(right, down) > SLACK;
      if (this.#dragged && isPrimary) this.#moveTo(left + right, top + down);
    });
    listen("lostpointercapture", () => {
      released.abort();
      if (this.#dragged) remember("widget.place", this.#place);
    });
  }

  #nudge(event) {
    const arrow = ARROWS[event.key];
    if (!arrow || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    const { left, top } = this.#element.getBoundingClientRect();
    const step = event.shiftKey ? 80 : 16;
    this.#moveTo(left + arrow[0] * step, top + arrow[1] * step);
    remember("widget.place", this.#place);
  }

  #moveTo(left, top) {
    const { width, height } = this.#element.getBoundingClientRect();
    // The scrolling element's client size is the window's, less its scroll bars.
    const { clientWidth, clientHeight } = document.scrollingElement ?? document.documentElement;
    const share = (at, room) => (at - MARGIN) / Math.max(room - 2 * MARGIN, 1);
    this.#set({ x: share(left, clientWidth - width), y: share(top, clientHeight - height) });
  }

  #set({ x, y }) {
    const clamp = (share) => Math.min(Math.max(share, 0), 1);
    this.#place = { x: clamp(x), y: clamp(y) };
    setStyle(this.#element, { "--place-x": this.#place.x, "--place-y": this.#place.y });
  }
}
