// Columns by day. Each is a link to that day's sessions.

import { h } from "../../common/dom.js";
import { date } from "../words.js";

const MOST_LABELS = 7;

/**
 * Each day is `{time, value, part, href, text}`: `part` of `value` is drawn in the colour of
 * trouble. `format` writes a value, and `unit` is the smallest that the top of the axis may be.
 */
export function columns({ label, days, format, unit }) {
  const top = roundUp(Math.max(unit, ...days.map((day) => day.value)));
  const every = Math.ceil(days.length / MOST_LABELS);
  const column = ({ time, value, part, href, text }, at) =>
    h(
      "a.column",
      { href, title: text, "aria-label": text, "data-key": `${label} ${time}` },
      h(
        "span.column-bar",
        { style: { "--share": value / top, "--part": value && part / value } },
        every === 1 && value > 0 && h("small", format(value)),
      ),
      (days.length - 1 - at) % every === 0 && h("small.column-day", date(time)),
    );
  const axis = [top, top / 2, 0].map((value) => h("small", format(value)));
  return h(
    "div.plot",
    { role: "group", "aria-label": label },
    h("div.axis", { "aria-hidden": "true" }, axis),
    h("div.columns", days.map(column)),
  );
}

export function legend(...each) {
  return h("span.legend", each.map(([text, tone]) => h("small.key", { "data-tone": tone }, text)));
}

/** To a number whose half is round too. */
function roundUp(value) {
  const size = 10 ** Math.floor(Math.log10(value));
  return size * [1, 2, 4, 6, 8, 10].find((step) => step * size >= value * (1 - 1e-9));
}
