// The pieces that change while a page is open: polled content, errors, and forms.

import { fill, h } from "../common/dom.js";
import { poll } from "../common/timing.js";
import { change } from "./address.js";

const TYPING_MS = 200;
const drawn = new WeakMap();

/** Like `fill`, for what is polled: unchanged content, the focus and open details stay. */
export function refill(element, ...children) {
  const fresh = h("div", children);
  if (drawn.get(element)?.isEqualNode(fresh)) return;
  drawn.set(element, fresh.cloneNode(true));
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  const unfolded = [...element.querySelectorAll("details[open]")].map((each) => each.dataset.key);
  fill(element, [...fresh.childNodes]);
  for (const key of unfolded) keyed(element, key)?.toggleAttribute("open", true);
  if (focused) keyed(element, focused)?.focus({ preventScroll: true });
}

export function keyed(element, key) {
  return [...element.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
}

/** A place for an error. `during(work)` shows the one that `work` throws, or clears the last. */
export function errorLine() {
  const element = h("p.notice.bad", { role: "alert" });
  function show(error) {
    element.toggleAttribute("data-outage", Boolean(error?.outage));
    refill(element, error?.message);
  }
  const during = (work) => work().then(() => show(null), show);
  return { element, show, during };
}

// An error that an outage caused ends with the outage.
addEventListener("recovered", () => {
  for (const element of document.querySelectorAll("[data-outage]")) refill(element);
});

/**
 * Keeps `body` drawn from what `load(question)` gives. After `ask(question)`, the answer to the
 * question before is dimmed until the new one comes, and hidden if that fails.
 */
export function polled({ signal, pause, body, load, draw }) {
  const error = errorLine();
  let [question, latest] = [undefined, 0];

  async function refresh() {
    const mine = ++latest;
    const [answer, failure] = await load(question).then((a) => [a], (f) => [null, f]);
    if (mine !== latest || signal.aborted) return;
    error.show(failure);
    body.hidden = Boolean(failure) && (body.hidden || body.ariaBusy === "true");
    body.ariaBusy = null;
    if (!failure) draw(answer, question);
  }

  async function ask(next = null) {
    if (JSON.stringify(next) === JSON.stringify(question)) return;
    const first = question === undefined;
    [question, body.ariaBusy] = [next, "true"];
    if (first) poll(signal, pause, refresh);
    else await refresh();
  }
  return { error: error.element, ask, refresh };
}

/** An input or a select whose value is kept in the address. A change also clears `resets`. */
export function addressField(name, element, resets) {
  let typing;
  const keep = () => {
    typing = null;
    if (element.isConnected) change({ ...resets, [name]: element.value });
  };
  element.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(keep, element.localName === "input" ? TYPING_MS : 0);
  });
  function show(query) {
    const value = query.get(name) ?? "";
    if (!typing && element.value !== value) element.value = value;
  }
  return { element, show };
}

/** A one-line form. What `answer(text)` gives shows beneath it, until the line is emptied. */
export function tryBox({ label, placeholder, button, extra, answer }) {
  const input = h("input", { "aria-label": label, placeholder, required: true });
  const submit = h("button.primary", button);
  const [result, error] = [h("div.result", { "aria-live": "polite" }), errorLine()];
  let latest = 0;

  async function onsubmit(event) {
    event.preventDefault();
    const mine = ++latest;
    submit.ariaBusy = result.ariaBusy = "true";
    const [shown, failure] = await answer(input.value).then((a) => [a], (f) => [null, f]);
    if (mine === latest) finish(shown, failure);
  }
  function finish(shown, failure) {
    latest += 1;
    submit.ariaBusy = result.ariaBusy = null;
    error.show(failure);
    fill(result, shown);
  }
  input.addEventListener("input", () => input.value || finish());
  const elements = [h("form.row", { onsubmit }, input, extra, submit), error.element, result];
  return { elements, clear: () => finish() };
}
