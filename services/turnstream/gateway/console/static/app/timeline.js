// A session's records, a line each.

import { fill, h } from "../common/dom.js";
import { MOODS, colourOf } from "../common/moods.js";
import { empty, tag } from "./parts.js";
import { clock, counted, engineName, milliseconds, moment, percent, say } from "./words.js";

export const TIMELINE_ROWS = 200;
const NOTABLE = 0.2;
const PARTS = {
  brief: say("brief", "摘要"),
  full: say("in full", "全文"),
  section: say("a section", "章节"),
  ref: say("a file", "附件"),
};

// For each type of record: its icon, its title, what it found, and the small print.
const LINES = {
  turn_scored: ({ role, scores, dominant, length }) => [
    MOODS[dominant].face,
    role === "user" ? say("User", "用户") : say("Reply", "回复"),
    Object.keys(MOODS)
      .filter((name) => name === dominant || (name !== "neutral" && scores[name] >= NOTABLE))
      .sort((a, b) => scores[b] - scores[a])
      .map((name) => moodTag(name, scores[name])),
    counted(length, "character", "个字符"),
  ],
  searched: ({ matches, cached, indexed }) => [
    "🔍",
    say("Search", "搜索"),
    matches.length
      ? matches.map(([key, , fits]) => tag(key, fits && "accent"))
      : h("span.muted", say("no match", "没有匹配")),
    cached ? say("cached", "来自缓存") : say("of ", "共 ") + counted(indexed, "item", "项"),
  ],
  loaded: ({ key, part, tokens }) => [
    "📖",
    say("Load", "加载"),
    tag(key, "accent"),
    `${PARTS[part]} · ${counted(tokens, "token", "token")}`,
  ],
  used: ({ key, ok }) => [
    "🔧",
    say("Use", "使用"),
    [tag(key, "accent"), ok ? tag(say("worked", "成功"), "good") : tag(say("failed", "失败"), "bad")],
  ],
  intent_routed: ({ intent, confidence, engine, latency_ms: latency }) => [
    "🧭",
    say("Intent", "意图"),
    intent === null ? h("span.muted", say("none", "无")) : tag(`${intent} ${percent(confidence)}`),
    `${engineName(engine)} · ${milliseconds(latency)}`,
  ],
  intent_shadowed: ({ agreed, llm_skipped: skipped, latency_ms: latency }) => [
    "👥",
    say("Shadow", "影子"),
    tag(skipped ?? (agreed ? say("LLM agreed", "LLM 一致") : say("LLM disagreed", "LLM 不一致"))),
    milliseconds(latency),
  ],
};

export function timeline() {
  const [list, foot] = [h("ol.timeline"), h("div")];
  function add(record) {
    list.prepend(lineOf(record));
    if (list.children.length > TIMELINE_ROWS) list.lastChild.remove();
  }
  function settle(exists) {
    const full = list.children.length === TIMELINE_ROWS;
    const earlier = say("For earlier records, run turnstream session log.", "更早的记录请用 turnstream session log 查看。");
    fill(foot, exists ? full && h("p.muted", earlier) : nothingYet());
  }
  return { element: [list, foot], add, settle, clear: () => fill(list) };
}

function lineOf(record) {
  const [icon, title, found, detail] = LINES[record.type]?.(record) ?? ["•", record.type];
  return h(
    "li",
    { "data-id": record.id },
    h("time.muted", { title: moment(record.time) }, clock(record.time)),
    h("span.face", { "aria-hidden": "true" }, icon),
    h("strong", title),
    h("span.tags", found),
    h("small.muted", detail),
  );
}

function moodTag(dimension, score) {
  const text = `${say(...MOODS[dimension].names)} ${score.toFixed(2)}`;
  return h("span.tag", { style: { "--tone": colourOf(dimension) } }, text);
}

function nothingYet() {
  return empty(
    say("This session has no record", "这个会话没有记录"),
    say(
      "It has not begun, or it was erased. Publish a turn under this id, and it shows here.",
      "它还没有开始，或者已被清除。用这个 ID 发布一轮对话，就会显示在这里。",
    ),
  );
}
