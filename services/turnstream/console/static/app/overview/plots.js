// Pushback and sessions over time. Each column is a link to its sessions.

import { h } from "../../common/dom.js";
import { card } from "../parts.js";
import { addDays, periodName, shortDay } from "../period.js";
import { counted, number, percent, say } from "../words.js";

const PHONE = matchMedia("(max-width: 700px)");
const ARROWS = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" };
const SUMMED = ["sessions", "troubled", "requests", "pushback"];

/** `sessionsOf(filters)` gives the address of a list. */
export function plots(days, sessionsOf) {
  // A finger needs a wider column than a mouse does.
  const [mostColumns, mostLabels] = PHONE.matches ? [10, 4] : [31, 7];
  const size = days.length <= mostColumns ? 1 : 7 * Math.ceil(days.length / 7 / mostColumns);
  const spans = spansOf(days, size);
  const each = size === 1 ? say("by day", "按天") : say(`by ${size} days`, `每 ${size} 天`);

  function plot(label, note, scale, measure) {
    const bars = spans.map((span) => {
      const { text, filters, ...heights } = measure(span);
      const href = sessionsOf({ since: span.since, until: span.until, ...filters });
      return { day: span.since, href, text: periodName(span) + say(": ", "：") + text, ...heights };
    });
    return card(label, note, columns({ label, bars, mostLabels, ...scale }));
  }
  const troubledKey = h("small.key", { "data-tone": "bad" }, say("troubled", "有问题"));
  return [
    plot(say("Pushback over time", "不满率走势"), each, { format: percent, unit: 0.1 }, pushbackOf),
    plot(
      say("Sessions over time", "会话走势"),
      h("span.legend", each, troubledKey),
      { format: number, unit: 2 },
      volumeOf,
    ),
  ];
}

function pushbackOf({ requests, pushback }) {
  const share = requests && pushback / requests;
  const text = say(
    `${number(pushback)} of ${counted(requests, "request")} drew pushback`,
    `${number(requests)} 个请求中有 ${number(pushback)} 个引起不满`,
  );
  return {
    value: share,
    part: share,
    known: requests > 0,
    text,
    filters: { pushback: pushback > 0 },
  };
}

function volumeOf({ sessions, troubled }) {
  const text = say(
    `${counted(sessions, "session")}, ${number(troubled)} troubled`,
    `${number(sessions)} 个会话，${number(troubled)} 个有问题`,
  );
  return { value: sessions, part: troubled, known: sessions > 0, text };
}

/** Runs of `size` days, counted back from the last, so that only the first may be short. */
function spansOf(days, size) {
  const spans = [];
  for (let end = days.length; end > 0; end -= size) {
    const rows = days.slice(Math.max(end - size, 0), end);
    const sums = SUMMED.map((name) => [name, rows.reduce((sum, row) => sum + row[name], 0)]);
    const period = { since: rows[0].day, until: addDays(rows.at(-1).day, 1) };
    spans.unshift({ ...period, ...Object.fromEntries(sums) });
  }
  return spans;
}

/**
 * `part` of a bar's `value` is drawn in the colour of trouble. `format` writes a value, and `unit`
 * is the smallest that the top of the axis may be.
 */
function columns({ label, bars, mostLabels, format, unit }) {
  const top = roundUp(Math.max(unit, ...bars.map((bar) => bar.value)));
  const every = Math.ceil(bars.length / mostLabels);
  const column = ({ day, value, part, known, href, text }, at) =>
    h(
      "a.column",
      { href, title: text, "aria-label": text, "data-key": `${label} ${day}`, tabindex: at && -1 },
      h(
        "span.column-bar",
        { style: { "--share": value / top, "--part": value && part / value } },
        every <= 2 && known && h("small", format(value)),
      ),
      (bars.length - 1 - at) % every === 0 && h("small.column-day", shortDay(day)),
    );
  const axis = [top, top / 2, 0].map((value) => h("small", format(value)));
  const hint = say("The arrow keys move between columns.", "用方向键在各列之间移动。");
  return h(
    "div.plot",
    { role: "group", "aria-label": label, "aria-description": hint },
    h("div.axis", { "aria-hidden": "true" }, axis),
    h("div.columns", { onkeydown: moveByArrow }, bars.map(column)),
  );
}

/** A plot is one stop of the Tab key. */
function moveByArrow(event) {
  if (!Object.hasOwn(ARROWS, event.key) || event.altKey || event.metaKey) return;
  event.preventDefault();
  event.target[ARROWS[event.key]]?.focus();
}

/** To a number whose half is round too. */
function roundUp(value) {
  const size = 10 ** Math.floor(Math.log10(value));
  return size * [1, 2, 4, 6, 8, 10].find((step) => step * size >= value * (1 - 1e-9));
}
