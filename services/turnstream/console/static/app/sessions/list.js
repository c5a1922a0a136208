// The sessions, filtered and paged as the address says.

import { fill, h } from "../../common/dom.js";
import { addressOf, change, changed } from "../address.js";
import { get } from "../api.js";
import { howToConnect } from "../connect.js";
import { addressField, polled } from "../live.js";
import { empty, heading, pager, segments } from "../parts.js";
import { refill } from "../redraw.js";
import { counted, number, say } from "../words.js";
import { sessionTable } from "./rows.js";

const PAGE = 50;
const DAY_MS = 86400e3;
const FIELDS = {
  containing: say("Part of an id", "ID 的一部分"),
  user_id: say("User", "用户"),
  agent_id: say("Agent", "智能体"),
  tag: say("Tag", "标签"),
  intent: say("Intent", "意图"),
  skill: say("Skill", "技能"),
};
// For a filter that takes a whole name, the list of the report that has such names.
const KNOWN = { agent_id: "agents", intent: "intents", skill: "skills" };
const FILTERS = [...Object.keys(FIELDS), "troubled", "since", "until"];

export function listPage(signal) {
  const [body, kinds, clearing] = [h("div"), h("div"), h("div")];
  const fields = [
    ...Object.entries(FIELDS).map(([name, label]) => ({
      label,
      ...addressField(name, h("input", { type: "search", list: name in KNOWN && name }), { after: null }),
    })),
    dayField("since", say("From (UTC)", "起始日（UTC）"), 0),
    dayField("until", say("To (UTC)", "截止日（UTC）"), DAY_MS),
  ];

  // A cursor leads only forward, so the address keeps that of each earlier page too.
  const load = ({ filters, cursors }) =>
    get("v1/sessions", { ...filters, after: cursors.at(-1), limit: PAGE });

  function draw({ sessions, next }, { filters, cursors }) {
    const filtered = Object.values(filters).some(Boolean);
    if (!sessions.length && !next && !cursors.length) {
      return refill(body, filtered ? h("section.card", noMatch(filters)) : howToConnect());
    }
    const place = [
      say(`Page ${number(cursors.length + 1)}`, `第 ${number(cursors.length + 1)} 页`),
      counted(sessions.length, "session", "个会话"),
      next ? say("more follow", "后面还有") : say("no more", "没有更多了"),
    ].join(" · ");
    const previous = cursors.length > 0 && changed({ after: cursors.slice(0, -1) });
    const following = next && changed({ after: [...cursors, next] });
    const steps = (previous || following) && pager(body, place, previous, following);
    const rows = sessionTable(sessions, (id) => changed({ id }));
    refill(body, h("section.card", h("small.muted", place), rows, steps));
  }

  const { error, ask } = polled({ signal, pause: 3000, body, load, draw });

  function open(query) {
    const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name)]));
    const only = filters.troubled === "true";
    for (const field of fields) field.show(query);
    refill(
      kinds,
      segments(say("Which sessions", "哪些会话"), [
        [say("All", "全部"), changed({ troubled: null, after: null }), !only],
        [say("Troubled", "有问题"), changed({ troubled: true, after: null }), only],
      ]),
    );
    const clear = h("a.more", { href: "#sessions" }, say("Clear the filters", "清除筛选"));
    refill(clearing, Object.values(filters).some(Boolean) && clear);
    ask({ filters, cursors: query.getAll("after") });
  }

  const lead = say("The most recently active come first.", "最近活动的排在前面。");
  const top = heading(say("Sessions", "会话"), lead, h("div.tags.controls", clearing, kinds));
  const labelled = fields.map(({ label, element }) => h("label", h("small.muted", label), element));
  return { element: h("div.stack", top, h("search.filters", labelled), knownNames(), error, body), open };
}

/** What to offer while a name is typed. Without the report, the filters work all the same. */
function knownNames() {
  const element = h("div", { hidden: true });
  const list = (name, rows) =>
    h("datalist", { id: name }, rows.map((row) => h("option", { value: row[name] })));
  const offer = (report) =>
    fill(element, Object.entries(KNOWN).map(([name, rows]) => list(name, report[rows])));
  get("v1/report", { days: 90 }).then(offer, () => {});
  return element;
}

/** A date. The address holds it as the API takes it: Unix milliseconds, at its start or its end. */
function dayField(name, label, intoTheDay) {
  const element = h("input", { type: "date" });
  element.addEventListener("change", () => {
    const day = element.valueAsNumber;
    // A year that is still being typed reads as one long past.
    if (!(day < 0)) change({ [name]: day + intoTheDay, after: null });
  });
  function show(query) {
    const time = Number(query.get(name)) || NaN;
    if (element !== document.activeElement) element.valueAsNumber = intoTheDay ? time - 1 : time;
  }
  return { label, element, show };
}

function noMatch({ containing: id }) {
  const follow = say(`Wait for a session called “${id}”`, `等待名为“${id}”的会话`);
  return empty(say("No session matches", "没有符合条件的会话"), [
    say("Try fewer filters. ", "试试减少筛选条件。"),
    id && h("a.more", { href: addressOf("sessions", { id }) }, follow),
  ]);
}
