// The pieces that change while a page is open: polled content, errors, and forms.

import { fill, h } from "../common/dom.js";
import { poll } from "../common/timing.js";
import { change } from "./address.js";
import { refill, released } from "./redraw.js";

const TYPING_MS = 200;

// A double click is one wish. Its second half would repeat it, or hit the row that has moved up.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("main button:not(.pager *)")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", ignoreSecondClick, { capture: true });

/**
 * A place for an error. `during(work)` shows the one that `work` throws, or clears the last.
 * `action(work)` gives a handler that does the same, and nothing while `work` is under way.
 */
export function errorLine() {
  const element = h("p.notice.bad", { role: "alert" });
  function show(error) {
    element.toggleAttribute("data-outage", Boolean(error?.outage));
    refill(element, error?.message);
  }
  const during = (work) => work().then(() => show(null), show);
  let busy = false;
  const action = (work) => async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    await during(work);
    busy = false;
  };
  return { element, show, during, action };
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
    await released();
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
