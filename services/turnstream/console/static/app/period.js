// A range of days, in the gateway's time zone. As in the API, `until` is the day after the last.

import { h } from "../common/dom.js";
import { change } from "./address.js";
import { language, say } from "./words.js";

const DAY_MS = 86400e3;
// A day is only a label here, so it is read and written in UTC, where every day is as long.
const short = new Intl.DateTimeFormat(language, {
  month: say("short", "numeric"),
  day: "numeric",
  timeZone: "UTC",
});
const full = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeZone: "UTC" });

export const dayOf = (time) => new Date(time).toISOString().slice(0, 10);
export const addDays = (day, days) => dayOf(Date.parse(day) + days * DAY_MS);
export const shortDay = (day) => short.format(Date.parse(day));

export function periodName({ since, until }) {
  const [first, last] = [Date.parse(since), Date.parse(until) - DAY_MS];
  if (first === last) return full.format(first);
  return say(full.formatRange(first, last), `${full.format(first)}至${full.format(last)}`);
}

/** The first and the last day, as two fields. `changes(name, day)` is what the address gets. */
export function periodFields(changes) {
  const field = (name, text, after) => {
    const input = h("input", { type: "date" });
    input.addEventListener("change", () => {
      // A year that is still being typed reads as one long past.
      if (!(input.valueAsNumber < 0))
        change(changes(name, input.value && addDays(input.value, after)));
    });
    function show(period) {
      const time = Date.parse(period[name]) - after * DAY_MS;
      if (input !== document.activeElement) input.valueAsNumber = time;
    }
    return { label: h("label.day", h("small.muted", text), input), show };
  };
  const fields = [field("since", say("From", "起始日"), 0), field("until", say("To", "截止日"), 1)];
  return {
    elements: fields.map(({ label }) => label),
    show: (period) => fields.forEach((each) => each.show(period)),
  };
}
