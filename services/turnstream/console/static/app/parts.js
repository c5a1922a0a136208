// The pieces that pages are made of.

import { h } from "../common/dom.js";
import { number, say } from "./words.js";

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
  return h("pre", text);
}

/** `tone` is good, warn, bad or accent. */
export function tag(text, tone) {
  return h("span.tag", { "data-tone": tone }, text);
}

export function linkTag(text, href, tone) {
  return h("a.tag", { href, "data-tone": tone, "data-key": href }, text);
}

/** `[label, value, note, tone]` for each. */
export function figures(...each) {
  const figure = ([label, value, note, tone]) =>
    h(
      "div.figure",
      { "data-tone": tone },
      h("span.muted", label),
      h("strong", typeof value === "number" ? number(value) : value),
      note && h("small.muted", note),
    );
  return h("div.figures", each.map(figure));
}

export function gauge(share, tone) {
  return h("span.gauge", { "data-tone": tone, style: { "--share": Math.min(share, 1) } });
}

export function count(value, tone) {
  return value ? h("span.count", { "data-tone": tone }, number(value)) : h("span.muted", "0");
}

/** A header that starts with # is over numbers. On a phone, each row becomes a small card. */
export function table(headers, rows) {
  const kinds = headers.map((header) => (header.startsWith("#") ? ".number" : ""));
  const labels = headers.map((header) => header.replace("#", ""));
  const head = labels.map((label, at) => h(`th${kinds[at]}`, label));
  const cell = (content, at) => h(`td${kinds[at]}`, { "data-label": labels[at] }, content);
  const body = rows.map((row) => h("tr", row.map(cell)));
  // A row is known by its first link or button, so that it moves with what it shows.
  for (const row of body) row.dataset.key = `row ${row.querySelector("[data-key]")?.dataset.key}`;
  return h("table", h("thead", h("tr", head)), h("tbody", body));
}

/** Links that choose one of a few views: `[text, href, chosen]` for each. */
export function segments(label, each) {
  const link = ([text, href, chosen], at) =>
    h("a", { href, "aria-current": chosen && "true", "data-key": `${label} ${at}` }, text);
  return h("div.segments", { role: "group", "aria-label": label }, each.map(link));
}

export function select(label, options) {
  return h(
    "select",
    { "aria-label": label },
    options.map(([value, text]) => h("option", { value }, text)),
  );
}

/**
 * `previous` and `next` are addresses, or null. Turning a page goes back to the top of `list`.
 * Put it before the rows, where Tab soon reaches it; it shows at the foot of the window.
 */
export function pager(list, place, previous, next) {
  function turnTo(address) {
    location.hash = address;
    list.tabIndex = -1;
    list.focus({ preventScroll: true });
    list.scrollIntoView();
  }
  const step = (text, to) =>
    h("button", { disabled: !to, value: to, "data-key": text, onclick: () => turnTo(to) }, text);
  const steps = [step(say("Previous", "上一页"), previous), step(say("Next", "下一页"), next)];
  return h("div.row.pager", h("span.muted", place), steps);
}

/** A modal dialog that a click outside closes too. */
export function dialog(kind, label, onclose) {
  const element = h(`dialog${kind}`, { "aria-label": label, onclose });
  element.addEventListener("click", (event) => event.target === element && element.close());
  const close = { "aria-label": say("Close", "关闭"), onclick: () => element.close() };
  const body = h("div.stack");
  element.append(h("div.dialog-body", h("button.quiet.close", close, "✕"), body));
  return { element, body };
}

export function kindTag({ kind, server }) {
  return tag(kind === "mcp" ? `MCP · ${server}` : say("skill", "技能"));
}
