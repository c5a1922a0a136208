// Trying a search, and seeing why each match ranked where it did.

import { h } from "../common/dom.js";
import { colourOf } from "../common/moods.js";
import { call } from "./api.js";
import { card, empty, kindTag, tag, tryBox } from "./parts.js";
import { say } from "./words.js";

const REASONS = {
  exact_name: [say("exact name", "名称一致"), colourOf("unwell")],
  words: [say("words", "词语"), "var(--accent)"],
  bigrams: [say("letter pairs", "二元组"), "var(--accent)"],
  body: [say("body", "正文"), colourOf("sad")],
  meaning: [say("meaning", "语义"), colourOf("confused")],
  learned: [say("learned", "已学习"), colourOf("pleasant")],
  popular: [say("popular", "常用"), colourOf("anxious")],
  warm: [say("warm", "已预热"), colourOf("anxious")],
  group: [say("group", "同组常用"), colourOf("anxious")],
  failures: [say("failures", "失败记录"), colourOf("angry")],
};

export function searchCard(catalog) {
  async function answer(query) {
    const { matches } = await call("POST", "v1/search", { query, catalog: catalog(), trial: true });
    if (matches.length) {
      const scale = Math.max(...matches.map(({ why }) => gains(why)));
      return h("ol.matches", matches.map((match) => matchOf(match, scale)));
    }
    return empty(
      say("Nothing fits", "没有合适的结果"),
      say(
        "If something should, add these words to its description or to the synonyms setting.",
        "如果本该有结果，请把这些词加入它的描述，或加入 synonyms 设置。",
      ),
    );
  }
  return card(
    say("Try a search", "试一次搜索"),
    say("not recorded or counted", "不记录，也不计数"),
    tryBox({
      label: say("Query", "查询"),
      placeholder: say("What needs doing? my postgres query is slow", "要做什么？例如：帮我写周报"),
      button: say("Search", "搜索"),
      answer,
    }),
  );
}

function gains(why) {
  return Object.values(why).reduce((sum, part) => sum + Math.max(part, 0), 0);
}

function matchOf(match, scale) {
  const parts = Object.entries(match.why)
    .filter(([, value]) => Math.abs(value) >= 0.005)
    .map(([name, value]) => {
      const [label, colour] = REASONS[name] ?? [name, colourOf("neutral")];
      return { label, value, style: { "--tone": colour, "--share": Math.max(value, 0) / scale } };
    });
  const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
  return h(
    "li",
    h(
      "div",
      h(
        "div.tags",
        h("strong", match.name),
        kindTag(match),
        match.fits && tag(say("clear fit", "明确匹配"), "good"),
        match.warm && tag(say("warm", "已预热"), "warn"),
      ),
      h("p.muted", match.summary),
    ),
    h(
      "div.why",
      h("div.why-bar", parts.map(({ style }) => h("span", { style }))),
      h("strong", match.score.toFixed(2)),
      h("div.tags", parts.map((p) => h("small", { style: p.style }, `${p.label} ${signed(p.value)}`))),
    ),
  );
}
