// The first page: the report. How often requests drew pushback, and what was involved.

import { h } from "../../common/dom.js";
import { addressOf, changed } from "../address.js";
import { get } from "../api.js";
import { howToConnect } from "../connect.js";
import { addressField, polled } from "../live.js";
import { card, empty, figures, heading, segments, select } from "../parts.js";
import { addDays, periodFields, periodName } from "../period.js";
import { refill } from "../redraw.js";
import { sessionTable } from "../sessions/rows.js";
import { counted, number, say } from "../words.js";
import { plots } from "./plots.js";
import { differenceTag, range, rankings, rate } from "./rankings.js";

const PERIODS = [7, 30, 90];
const WORST_SHOWN = 5;

export function overviewPage(signal) {
  const [body, periods] = [h("div.stack"), h("div")];
  const agent = addressField("agent_id", select(say("Agent", "智能体"), []));
  let shown = {};
  const dates = periodFields((name, day) => withDay(shown, name, day));

  async function load({ agent_id, ...period }) {
    const report = await get("v1/report", { ...period, agent_id });
    const worst = { period: `${report.since}/${report.until}`, agent_id, order: "trouble" };
    const [everybody, troubled, any] = await Promise.all([
      agent_id ? get("v1/report", period) : report,
      get("v1/sessions", { ...worst, troubled: true, limit: WORST_SHOWN }),
      get("v1/sessions", { limit: 1 }),
    ]);
    const agents = everybody.agents.map((row) => row.agent_id);
    return { report, agents, troubled: troubled.sessions, used: any.sessions.length > 0 };
  }

  function draw({ report, agents, troubled, used }, { agent_id }) {
    const { since, until, totals } = report;
    dates.show((shown = { since, until }));
    offerAgents(agents, agent_id);
    if (!totals.sessions && !totals.turns && !totals.requests)
      return refill(body, used ? [whichDays(report), nothingIn(report)] : howToConnect());
    const sessionsOf = (filters) =>
      addressOf("sessions", { since, until, agent_id, order: "trouble", ...filters });
    const all = h("a.more", { href: sessionsOf({ troubled: true }) }, say("See all", "查看全部"));
    refill(
      body,
      whichDays(report),
      totalsOf(report),
      h("div.side-by-side", plots(report.days, sessionsOf)),
      h("div.side-by-side.rankings", rankings(report, sessionsOf)),
      h("p.muted", HOW_TO_READ),
      troubled.length > 0 &&
        card(say("The worst sessions", "问题最严重的会话"), all, sessionTable(troubled)),
    );
  }

  function offerAgents(names, chosen) {
    const all = [...new Set([chosen, ...names])].filter(Boolean).sort();
    const options = all.map((name) => h("option", { value: name, "data-key": name }, name));
    refill(agent.element, h("option", { value: "" }, say("All agents", "全部智能体")), options);
    agent.element.value = chosen ?? "";
    agent.element.hidden = !all.length;
  }

  offerAgents([]);
  const { error, ask } = polled({ signal, pause: 5000, body, load, draw });

  function open(query) {
    const { since, until, agent_id } = Object.fromEntries(query);
    const days = since ? null : Number(query.get("days")) || PERIODS[0];
    const link = (each) => changed({ days: each, since: null, until: null });
    const period = (each) => [counted(each, "day", "天"), link(each), each === days && !until];
    refill(periods, segments(say("Period", "时间范围"), PERIODS.map(period)));
    ask({ days, since, until, agent_id });
  }

  const lead = say(
    "Pushback is the share of requests that drew a complaint, a correction or a bad rating next.",
    "不满率：紧接着引来抱怨、纠正或差评的请求所占的比例。",
  );
  const controls = h("div.period", periods, dates.elements, agent.element);
  return {
    element: h("div.stack", heading(say("Overview", "概览"), lead), controls, error, body),
    open,
  };
}

const HOW_TO_READ = say(
  "The band around a rate is its 95% interval. “Higher” and “lower” mark what chance cannot explain. " +
    "A name opens all of its sessions, and its counts open the bad ones.",
  "比例两侧的色带是 95% 区间。“偏高”和“偏低”表示差异无法用偶然解释。点名称可查看它的全部会话，点数字可查看其中不好的会话。",
);

/** The period with one end moved. It takes the other end along rather than pass it. */
function withDay(period, name, day) {
  if (!day) return {};
  const { since, until } = { ...period, [name]: day };
  if (since < until) return { days: null, since, until };
  const first = name === "since" ? day : addDays(day, -1);
  return { days: null, since: first, until: addDays(first, 1) };
}

function whichDays({ timezone, totals, previous }) {
  const before = periodName(previous);
  return h(
    "p.days",
    h("strong", periodName(totals)),
    h("span.muted", say(`in ${timezone}, beside ${before}`, `时区 ${timezone}，对比 ${before}`)),
  );
}

function totalsOf({ totals, previous }) {
  const before = (value) => say(`${value} before`, `上一期 ${value}`);
  const figure = (label, name) => [label, totals[name], before(number(previous[name]))];
  const interval = totals.requests > 0 && h("small.muted", range(totals));
  return figures(
    [
      say("Pushback", "不满率"),
      h("span.tags", rate(totals), interval, differenceTag(totals)),
      previous.requests > 0 && before(`${rate(previous)} (${range(previous)})`),
    ],
    figure(say("Requests", "请求"), "requests"),
    figure(say("Sessions", "会话"), "sessions"),
    figure(say("Troubled sessions", "有问题的会话"), "troubled"),
  );
}

function nothingIn({ earlier }) {
  const title = say("No sessions in these days", "这段时间没有会话");
  if (!earlier)
    return h("section.card", empty(title, say("Choose other days.", "请选择其他日期。")));
  const until = addDays(earlier, 1);
  const day = periodName({ since: earlier, until });
  const href = changed({ days: null, since: addDays(until, -30), until });
  const advice = [
    say(`There are older ones, up to ${day}. `, `更早的会话截至 ${day}。`),
    h("a.more", { href }, say("Show their last 30 days", "查看它们最后的 30 天")),
  ];
  return h("section.card", empty(title, advice));
}
