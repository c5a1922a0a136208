// The pieces that pages are made of.

import { fill, h } from "../common/dom.js";
import { number, say } from "./words.js";

const drawn = new WeakMap();

/** Like `fill`, for what is polled: unchanged content is left alone, and the focus is kept. */
export function refill(element, ...children) {
  const fresh = h("div", children);
  if (drawn.get(element)?.isEqualNode(fresh)) return;
  drawn.set(element, fresh.cloneNode(true));
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, [...fresh.childNodes]);
  const keyed = [...element.querySelectorAll("[data-key]")];
  keyed.find((each) => each.dataset.key === focused)?.focus({ preventScroll: true });
}

/** A place for an error. `during(work)` shows the one that `work` throws, or clears the last. */
export function errorLine() {
  const element = h("p.notice.bad", { role: "alert" });
  async function during(work) {
    try {
      await work();
      refill(element);
    } catch (error) {
      refill(element, error.message);
    }
  }
  return { element, during };
}

/** A one-line form. `answer(text)` gives what to show beneath it. */
export function tryBox({ label, placeholder, button, extra, answer }) {
  const input = h("input", { "aria-label": label, placeholder, required: true });
  const submit = h("button.primary", button);
  const [result, error] = [h("div.result", { "aria-live": "polite" }), errorLine()];
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    let shown;
    await error.during(async () => (shown = await answer(input.value)));
    fill(result, shown);
    submit.disabled = false;
  }
  return [h("form.row", { onsubmit }, input, extra, submit), error.element, result];
}

export function heading(title, lead, ...controls) {
  return h("div.heading", h("div", h("h1", title), h("p.muted", lead)), controls);
}

export function card(title, note, ...content) {
  return h("section.card", h("div.card-head", h("h2", title), h("span.muted", note)), content);
}

export function empty(title, advice, ...commands) {
  return h("div.empty", h("h3", title), h("p.muted", advice), commands.map(snippet));
}

export function snippet(text) {
  return h("pre", { tabindex: 0 }, text);
}

/** `tone` is good, warn, bad or accent. */
export function tag(text, tone) {
  return h("span.tag", { "data-tone": tone }, text);
}

/** `figure(label, value, note)` for each. */
export function figures(...each) {
  const figure = ([label, value, note]) =>
    h(
      "div.figure",
      h("span.muted", label),
      h("strong", typeof value === "number" ? number(value) : value),
      note && h("small.muted", note),
    );
  return h("div.figures", each.map(figure));
}

export function gauge(share) {
  return h("span.gauge", { style: { "--share": Math.min(share, 1) } });
}

/** A header that starts with # is over numbers. */
export function table(headers, rows) {
  const kinds = headers.map((header) => (header.startsWith("#") ? ".number" : ""));
  const head = headers.map((header, at) => h(`th${kinds[at]}`, header.replace("#", "")));
  const body = rows.map((row) => h("tr", row.map((cell, at) => h(`td${kinds[at]}`, cell))));
  return h("div.scroll", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

export function kindTag({ kind, server }) {
  return tag(kind === "mcp" ? `MCP · ${server}` : say("skill", "技能"));
}
