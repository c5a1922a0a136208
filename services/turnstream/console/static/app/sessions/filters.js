// The controls above the list of sessions. Each keeps its choice in the address.

import { fill, h } from "../../common/dom.js";
import { reasonName } from "../../common/trouble.js";
import { changed } from "../address.js";
import { addressField } from "../live.js";
import { linkTag, segments, select } from "../parts.js";
import { periodFields } from "../period.js";
import { refill } from "../redraw.js";
import { say } from "../words.js";
import { NAMED } from "./names.js";

export const FIELDS = {
  containing: say("Part of an id", "ID 的一部分"),
  user_id: say("User", "用户"),
  agent_id: say("Agent", "智能体"),
  tag: say("Tag", "标签"),
  intent: say("Intent", "意图"),
  skill: say("Skill", "技能"),
  tool: say("Tool", "工具"),
};
const KINDS = { pushback: say("With pushback", "有不满"), troubled: say("Troubled", "有问题") };
// These come only by a link from another page.
const LINKED = {
  no_intent: () => say("no intent", "无意图"),
  catalog: (name) => say(`catalogue: ${name}`, `目录：${name}`),
};
export const FILTERS = [FIELDS, KINDS, LINKED]
  .flatMap(Object.keys)
  .concat("reason", "since", "until");
const FIRST_PAGE = { after: null };

/** `known` is the promise of `knownNames`. */
export function listControls(known) {
  const [choices, lists, zone] = [h("div.tags.controls"), h("div", { hidden: true }), h("span")];
  const reason = select(null, []);
  const field = (name, label, control) => ({
    label: h("label", h("small.muted", label), control),
    ...addressField(name, control, FIRST_PAGE),
  });
  const input = (name) => h("input", { type: "search", list: NAMED.includes(name) && name });
  const fields = Object.entries(FIELDS).map(([name, label]) => field(name, label, input(name)));
  fields.push(field("reason", say("Reason", "原因"), reason));
  const dates = periodFields((name, day) => ({ ...FIRST_PAGE, [name]: day }));
  let [reasons, current] = [[], new URLSearchParams()];

  known.then((found) => {
    const options = (names) => names.map((value) => h("option", { value }));
    fill(
      lists,
      NAMED.map((id) => h("datalist", { id }, options(found.names[id]))),
    );
    fill(
      zone,
      found.timezone && say(`Days are in ${found.timezone}.`, `日期按 ${found.timezone} 时区。`),
    );
    reasons = found.reasons;
    show(current);
  });

  function show(query) {
    current = query;
    const offered = [...new Set([...reasons, query.get("reason")])].filter(Boolean);
    const option = (value) => h("option", { value, "data-key": value }, reasonName(value, say));
    refill(reason, h("option", { value: "" }, say("any", "不限")), offered.map(option));
    for (const each of fields) each.show(query);
    dates.show(Object.fromEntries(query));
    refill(choices, choicesOf(query));
  }
  const labels = fields.map(({ label }) => label);
  return { choices, zone, element: h("search.filters", labels, dates.elements, lists), show };
}

function choicesOf(query) {
  const to = (changes) => changed({ ...FIRST_PAGE, ...changes });
  const [kind, order] = [Object.keys(KINDS).find((name) => query.get(name)), query.get("order")];
  const anyKind = { pushback: null, troubled: null };
  const ofKind = ([name, text]) => [text, to({ ...anyKind, [name]: true }), name === kind];
  const removable = ([name, text]) =>
    query.get(name) && linkTag(`${text(query.get(name))} ✕`, to({ [name]: null }), "accent");
  const filtered = FILTERS.some((name) => query.get(name));
  return [
    Object.entries(LINKED).map(removable),
    filtered && h("a.more", { href: "#sessions" }, say("Clear the filters", "清除筛选")),
    segments(say("Which sessions", "哪些会话"), [
      [say("All", "全部"), to(anyKind), !kind],
      ...Object.entries(KINDS).map(ofKind),
    ]),
    segments(say("Order", "排序"), [
      [say("Latest first", "最近的在前"), to({ order: null }), order !== "trouble"],
      [say("Worst first", "最糟的在前"), to({ order: "trouble" }), order === "trouble"],
    ]),
  ];
}
