// A record as a line of its turn.

import { h } from "../../common/dom.js";
import { MOODS, colourOf } from "../../common/moods.js";
import { isBadSignal, reasonName } from "../../common/trouble.js";
import { addressOf, itemAddress } from "../address.js";
import { STATES, verdictTags } from "../corrections.js";
import { linkTag, tag } from "../parts.js";
import { counted, engineName, milliseconds, number, percent, say, skipReason } from "../words.js";

const NOTABLE = 0.2;
const PARTS = {
  brief: say("brief", "摘要"),
  full: say("in full", "全文"),
  section: say("a section", "章节"),
  ref: say("a file", "附件"),
};
const NONE = say("none", "无");

// For each type of record: its icon, its title, what it found, and the small print.
const LINES = {
  turn_scored: ({ role, scores, dominant, length, signal, apology, interrupted }) => [
    isBadSignal(signal) ? "🚩" : MOODS[dominant].face,
    role === "user" ? say("User", "用户") : say("Reply", "回复"),
    [
      signal &&
        h(
          "span.tag.signal",
          { "data-tone": isBadSignal(signal) ? "bad" : "good" },
          reasonName(signal, say),
        ),
      interrupted && tag(say("interrupted", "被打断"), "bad"),
      apology && tag(say("apology", "道歉"), "warn"),
      Object.keys(MOODS)
        .filter((name) => name === dominant || (name !== "neutral" && scores[name] >= NOTABLE))
        .sort((a, b) => scores[b] - scores[a])
        .map((name) => moodTag(name, scores[name])),
    ],
    [counted(length, "character", "个字符")],
  ],
  intent_routed: ({ intent, confidence, engine, overruled, ...record }) => [
    "🧭",
    say("Intent", "意图"),
    [
      intent === null
        ? h("span.muted", NONE)
        : linkTag(`${intent} ${percent(confidence)}`, addressOf("sessions", { intent })),
      overruled &&
        h("small.muted", say(`instead of ${overruled.intent}`, `而非 ${overruled.intent}`)),
    ],
    [...howAnswered(record), engineName(engine), milliseconds(record.latency_ms)],
  ],
  intent_shadowed: ({ agreed, llm_skipped: skipped, latency_ms: latency }) => [
    "👥",
    say("Shadow", "影子"),
    skipped
      ? tag(skipReason(skipped), "warn")
      : tag(agreed ? say("LLM agreed", "LLM 一致") : say("LLM disagreed", "LLM 不一致")),
    [milliseconds(latency)],
  ],
  searched: ({ matches, suggested = [], catalog, ...record }) => {
    const others = matches.map(([key]) => key).filter((key) => !suggested.includes(key));
    return [
      "🔍",
      suggested.length ? say("Suggested", "推荐") : say("Search", "搜索"),
      [
        suggested.map((key) => itemTag(key, catalog, "accent")),
        others.length > 0 &&
          h(
            "small.muted",
            suggested.length ? say("also found:", "另找到：") : say("found:", "找到："),
          ),
        others.map((key) => h("a.also", { href: itemAddress(key, catalog) }, key)),
        !suggested.length && !others.length && h("span.muted", say("no match", "没有匹配")),
      ],
      [...howAnswered(record), record.cached && say("cached", "来自缓存")],
    ];
  },
  loaded: ({ key, catalog, part, tokens }) => [
    "📖",
    say("Load", "加载"),
    itemTag(key, catalog, "accent"),
    [PARTS[part], counted(tokens, "token", "token")],
  ],
  used: ({ key, catalog, ok }) => [
    "🔧",
    say("Use", "使用"),
    [
      itemTag(key, catalog, "accent"),
      ok ? tag(say("worked", "成功"), "good") : tag(say("failed", "失败"), "bad"),
    ],
  ],
  rated: (record) => [
    record.rating === "good" ? "👍" : "👎",
    say("Rating", "评价"),
    ratingTag(record),
  ],
  skill_corrected: corrected,
  intent_corrected: corrected,
};

/** `standing(correction)` gives its `{state, button}`. */
export function linesOf(record, standing) {
  const { id, type, tools = {} } = record;
  const calls = Object.entries(tools).map(callsOf);
  return [
    calls.length > 0 && line(`calls ${id}`, "🛠️", say("Calls", "调用"), calls),
    line(id, ...(LINES[type]?.(record, standing) ?? ["•", type])),
  ];
}

function line(key, icon, title, found, details = []) {
  return h(
    "li",
    { "data-key": key },
    h("span.face", { "aria-hidden": "true" }, icon),
    h("strong", title),
    h("span.tags", found),
    h("small.muted", details.filter(Boolean).join(" · ")),
  );
}

function callsOf([tool, { calls, errors, rejected }]) {
  const text = [
    `${tool} × ${number(calls)}`,
    errors && say(`${number(errors)} failed`, `${number(errors)} 次出错`),
    rejected && say(`${number(rejected)} refused`, `${number(rejected)} 次被拒绝`),
  ];
  const tone = errors ? "bad" : rejected ? "warn" : null;
  return linkTag(text.filter(Boolean).join(say(", ", "，")), addressOf("sessions", { tool }), tone);
}

export function ratingTag({ rating, by }) {
  const [who, good] = [
    by === "reviewer" ? say("a reviewer", "审核者") : say("the user", "用户"),
    rating === "good",
  ];
  return tag(
    say(`rated ${rating} by ${who}`, `${who}给了${good ? "好评" : "差评"}`),
    good ? "good" : "bad",
  );
}

function howAnswered({ follow_up: followUp, degraded }) {
  return [followUp && say("follow-up", "承接上文"), degraded && say("degraded", "降级应答")];
}

function corrected({ correction }, standing) {
  const { state, button } = standing(correction);
  const current = state === "in_force";
  return [
    "✏️",
    current ? say("Corrected", "已纠正") : say("Correction", "纠正"),
    [!current && tag(...STATES[state]), verdictTags(correction, current), button],
  ];
}

function itemTag(key, catalog, tone) {
  return linkTag(key, itemAddress(key, catalog), tone);
}

function moodTag(dimension, score) {
  const text = `${say(...MOODS[dimension].names)} ${score.toFixed(2)}`;
  return h("span.tag", { style: { "--tone": colourOf(dimension) } }, text);
}
