// Asking the page for a token, again and again, until one works.

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30000;
// So long may a page take to answer before the widget says that it is offline.
const GRACE_MS = 8000;

export class TokenRequests {
  #element;
  #onOverdue;
  #asking;
  #overdue;

  constructor(element, onOverdue) {
    [this.#element, this.#onOverdue] = [element, onOverdue];
  }

  /** A token that is refused in its turn starts nothing anew, so a page cannot make this spin. */
  start() {
    if (this.#asking) return;
    this.#overdue = setTimeout(this.#onOverdue, GRACE_MS);
    this.#ask(FIRST_PAUSE_MS);
  }

  stop() {
    clearTimeout(this.#asking);
    clearTimeout(this.#overdue);
    this.#asking = null;
  }

  #ask(pause) {
    this.#asking = setTimeout(() => this.#ask(Math.min(2 * pause, LONGEST_PAUSE_MS)), pause);
    const detail = { session: this.#element.getAttribute("session") };
    const options = { bubbles: true, composed: true, detail };
    this.#element.dispatchEvent(new CustomEvent("token-needed", options));
  }
}
