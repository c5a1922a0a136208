// The first page: how much happened, how much of it went badly, and with what.

import { h } from "../../common/dom.js";
import { addressOf, changed } from "../address.js";
import { get } from "../api.js";
import { howToConnect } from "../connect.js";
import { addressField, polled } from "../live.js";
import { card, figures, gauge, heading, segments, select } from "../parts.js";
import { refill } from "../redraw.js";
import { sessionTable } from "../sessions/rows.js";
import { counted, date, number, percent, say } from "../words.js";
import { columns, legend } from "./plots.js";

const DAY_MS = 86400e3;
const PERIODS = [7, 30, 90];
const ROWS = 6;

export function overviewPage(signal) {
  const [body, periods] = [h("div.stack"), h("div")];
  const agent = addressField("agent_id", select(say("Agent", "智能体"), []));
  const agents = new Set();

  async function load({ days, agent_id }) {
    const since = (Math.floor(Date.now() / DAY_MS) - days + 1) * DAY_MS;
    const [report, troubled, any] = await Promise.all([
      get("v1/report", { days, agent_id }),
      get("v1/sessions", { troubled: true, since, agent_id, limit: 5 }),
      get("v1/sessions", { limit: 1 }),
    ]);
    return { report, troubled: troubled.sessions, used: any.sessions.length > 0, since };
  }

  function draw({ report, troubled, used, since }, { agent_id }) {
    offerAgents([agent_id, ...report.agents.map((row) => row.agent_id)], agent_id);
    if (!used && !sum(report.days, "sessions")) return refill(body, howToConnect());
    const sessionsOf = (filters) => addressOf("sessions", { since, agent_id, ...filters });
    const ranked = (title, rows, field) => ranking(title, rows, field, sessionsOf);
    const all = h("a.more", { href: sessionsOf({ troubled: true }) }, say("See all", "查看全部"));
    refill(
      body,
      totals(report.days),
      h("div.side-by-side", plots(report.days, sessionsOf)),
      h(
        "div.side-by-side",
        ranked(say("Trouble by intent", "各意图的问题"), report.intents, "intent"),
        ranked(say("Trouble by skill", "各技能的问题"), report.skills, "skill"),
        !agent_id &&
          report.agents.length > 0 &&
          ranked(say("Trouble by agent", "各智能体的问题"), report.agents, "agent_id"),
      ),
      troubled.length > 0 &&
        card(say("Latest troubled sessions", "最近有问题的会话"), all, sessionTable(troubled)),
    );
  }

  /** One agent's report need not name the others, so those seen before stay on offer. */
  function offerAgents(names, chosen) {
    for (const name of names.filter(Boolean)) agents.add(name);
    const options = [...agents].sort().map((name) => h("option", { value: name }, name));
    refill(agent.element, h("option", { value: "" }, say("All agents", "全部智能体")), options);
    agent.element.value = chosen ?? "";
    agent.element.hidden = !agents.size;
  }

  offerAgents([]);
  const { error, ask } = polled({ signal, pause: 5000, body, load, draw });

  function open(query) {
    const days = Number(query.get("days")) || PERIODS[0];
    const period = (each) => [counted(each, "day", "天"), changed({ days: each }), each === days];
    refill(periods, segments(say("Period", "时间范围"), PERIODS.map(period)));
    ask({ days, agent_id: query.get("agent_id") });
  }

  const lead = say(
    "Where conversations went badly, and what was involved.",
    "哪些对话进行得不顺利，以及与什么有关。",
  );
  const top = heading(say("Overview", "概览"), lead, h("div.tags.controls", agent.element, periods));
  return { element: h("div.stack", top, error, body), open };
}

function sum(rows, field) {
  return rows.reduce((total, row) => total + row[field], 0);
}

function totals(days) {
  const [sessions, troubled] = [sum(days, "sessions"), sum(days, "troubled")];
  return figures(
    [say("Sessions", "会话"), sessions],
    [say("User turns and replies", "用户发言与回复"), sum(days, "turns")],
    [say("Troubled sessions", "有问题的会话"), troubled, null, troubled > 0 && "bad"],
    [say("Share troubled", "问题占比"), sessions ? percent(troubled / sessions) : "–"],
  );
}

function plots(days, sessionsOf) {
  function plot(label, note, scale, column) {
    const drawn = days.map((row) => {
      const since = Date.parse(row.day);
      const { filters, ...heights } = column(row);
      const text = say(
        `${date(since)}: ${counted(row.sessions, "session")}, ${number(row.troubled)} troubled`,
        `${date(since)}：${number(row.sessions)} 个会话，${number(row.troubled)} 个有问题`,
      );
      const href = sessionsOf({ since, until: since + DAY_MS, ...filters });
      return { time: since, href, text, ...heights };
    });
    return card(label, note, columns({ label, days: drawn, ...scale }));
  }
  const kinds = legend([say("troubled", "有问题"), "bad"], [say("others", "其他"), "soft"]);
  return [
    plot(say("Sessions by day", "每日会话"), kinds, { format: number, unit: 2 }, (row) => ({
      value: row.sessions,
      part: row.troubled,
    })),
    plot(
      say("Share troubled by day", "每日问题占比"),
      say("days are in UTC", "按 UTC 日期"),
      { format: percent, unit: 0.1 },
      ({ sessions, troubled }) => {
        const share = sessions && troubled / sessions;
        return { value: share, part: share, filters: { troubled: true } };
      },
    ),
  ];
}

/** By the number of troubled sessions, since one bad session of one is no finding. */
function ranking(title, rows, field, sessionsOf) {
  const worst = rows.toSorted((a, b) => b.troubled - a.troubled || a.sessions - b.sessions);
  const row = ({ [field]: name, sessions, troubled }) => {
    const href = sessionsOf({ [field]: name, troubled: troubled > 0 });
    return h(
      "a",
      { href, title: name, "data-key": href },
      h("bdi", name),
      h("small.muted", `${number(troubled)} / ${number(sessions)}`),
      gauge(troubled / (sessions || 1), "bad"),
      h("strong", percent(troubled / (sessions || 1))),
    );
  };
  const list = (some) => h("div.ranking", some.map(row));
  const rest = worst.slice(ROWS).filter(({ troubled }) => troubled);
  const more = h("summary", say(`${number(rest.length)} more`, `另外 ${number(rest.length)} 项`));
  return card(
    title,
    say("troubled / all sessions", "有问题 / 全部会话"),
    rows.length
      ? list(worst.slice(0, ROWS))
      : h("p.muted", say("None in these days.", "这段时间内没有。")),
    rest.length > 0 && h("details", { "data-key": field }, more, list(rest)),
  );
}
