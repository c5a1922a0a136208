// What the pushback goes with, which tools fail, and why sessions are troubled.

import { h } from "../../common/dom.js";
import { reasonName } from "../../common/trouble.js";
import { card, gauge, tag } from "../parts.js";
import { number, percent, say } from "../words.js";

const SHOWN = 6;
const DIFFERENCES = {
  higher: [say("higher", "偏高"), "bad"],
  lower: [say("lower", "偏低"), "good"],
};
// The report's list, the field that names a row and filters the sessions, and the title.
const BLAMED = [
  ["intents", "intent", say("Pushback by intent", "各意图的不满率")],
  ["skills", "skill", say("Pushback by skill", "各技能的不满率")],
  ["tags", "tag", say("Pushback by tag", "各标签的不满率")],
  ["agents", "agent_id", say("Pushback by agent", "各智能体的不满率")],
  ["tools", "tool", say("Pushback by tool", "各工具的不满率")],
];

export const rate = ({ pushback, requests }) => (requests ? percent(pushback / requests) : "–");
export const range = ({ interval }) => interval.map(percent).join("–");
export const differenceTag = ({ differs }) => differs && tag(...DIFFERENCES[differs]);

/** A card for each list that has rows. `sessionsOf(filters)` gives the address of a list. */
export function rankings(report, sessionsOf) {
  const blamed = ([list, field, title]) =>
    ranking(
      title,
      say("drew pushback / requests", "引起不满 / 请求数"),
      report[list].map((row) => blamedRow(row, field, sessionsOf)),
    );
  const failed = ({ errors, rejected }) => errors + rejected;
  const tools = report.tools.toSorted((a, b) => failed(b) - failed(a) || b.calls - a.calls);
  return [
    BLAMED.map(blamed),
    ranking(
      say("Tool errors", "工具出错"),
      say("errors / calls", "出错 / 调用数"),
      tools.map((row) => toolRow(row, sessionsOf)),
    ),
    ranking(
      say("Signs of trouble", "问题的迹象"),
      say("troubled / sessions that showed it", "有问题 / 出现该迹象的会话"),
      report.reasons.map((row) => reasonRow(row, sessionsOf)),
    ),
  ];
}

function ranking(title, note, rows) {
  const [first, rest] = [rows.slice(0, SHOWN), rows.slice(SHOWN)];
  const more = h("summary", say(`${number(rest.length)} more`, `另外 ${number(rest.length)} 项`));
  const folded = rest.length > 0 && h("details", more, h("ol.ranking", rest));
  return rows.length > 0 && card(title, note, h("ol.ranking", first), folded);
}

function blamedRow(row, field, sessionsOf) {
  const { [field]: name, pushback, requests, interval } = row;
  const filter = name === null ? { no_intent: true } : { [field]: name };
  const [low, high] = interval;
  const bar = h("span.interval", {
    title: say(`95% interval: ${range(row)}`, `95% 区间：${range(row)}`),
    style: { "--low": low, "--high": high, "--share": requests && pushback / requests },
  });
  return rowOf({
    name: name ?? h("em", say("no intent", "无意图")),
    href: sessionsOf(filter),
    mark: differenceTag(row),
    counts: [pushback, requests],
    partHref: pushback > 0 && sessionsOf({ ...filter, pushback: true }),
    bar,
    note: requests > 0 && range(row),
  });
}

function toolRow({ tool, calls, errors, rejected }, sessionsOf) {
  const refused = say(`${number(rejected)} refused`, `${number(rejected)} 次被拒绝`);
  const mark = rejected > 0 && tag(refused, "warn");
  return rowOf({ name: tool, href: sessionsOf({ tool }), mark, counts: [errors, calls] });
}

function reasonRow({ reason, sessions, troubled }, sessionsOf) {
  return rowOf({
    name: reasonName(reason, say),
    href: sessionsOf({ reason }),
    counts: [troubled, sessions],
    partHref: troubled > 0 && sessionsOf({ reason, troubled: true }),
  });
}

/** The name leads to all the sessions that the row counted, and the counts to the bad ones. */
function rowOf({ name, href, mark, counts: [part, whole], partHref, bar, note }) {
  const counts = `${number(part)} / ${number(whole)}`;
  return h(
    "li",
    { "data-key": `row ${href}` },
    h("span.row", h("a", { href, "data-key": href }, h("bdi", name)), mark),
    partHref
      ? h("a.more", { href: partHref, "data-key": partHref }, counts)
      : h("small.muted", counts),
    bar ?? gauge(whole && part / whole, "bad"),
    h("strong", whole ? percent(part / whole) : "–"),
    h("small.muted", note),
  );
}
