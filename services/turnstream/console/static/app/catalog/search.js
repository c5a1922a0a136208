// Trying a search, and seeing why each match ranked where it did.

import { h } from "../../common/dom.js";
import { call } from "../api.js";
import { tryBox } from "../live.js";
import { card, empty, kindTag, tag } from "../parts.js";
import { say } from "../words.js";
import { itemLink } from "./items.js";
import { explanation, gains, scoreOf } from "./score.js";

export function searchCard(catalog) {
  const { elements, clear } = tryBox({
    label: say("Query", "查询"),
    placeholder: say("What needs doing? my postgres query is slow", "要做什么？例如：帮我写周报"),
    button: say("Search", "搜索"),
    answer: async (query) =>
      resultOf(await call("POST", "v1/search", { query, catalog: catalog(), trial: true })),
  });
  const note = say("not recorded or counted", "不记录，也不计数");
  return { element: card(say("Try a search", "试一次搜索"), note, elements), clear };
}

function resultOf({ matches, degraded }) {
  const scale = Math.max(...matches.map(({ why }) => gains(why)));
  const hurried = say(
    "The workers were short of time, so this search went by words alone.",
    "工作进程时间不够，这次搜索只按词语匹配。",
  );
  return [
    degraded && h("p.notice", hurried),
    matches.length
      ? [h("ol.matches", matches.map((match) => matchOf(match, scale))), explanation(matches)]
      : empty(
          say("Nothing fits", "没有合适的结果"),
          say(
            "If something should, add these words to its description or to the synonyms setting.",
            "如果本该有结果，请把这些词加入它的描述，或加入 synonyms 设置。",
          ),
        ),
  ];
}

function matchOf(match, scale) {
  const tags = h(
    "div.tags",
    itemLink(match.key, match.name),
    kindTag(match),
    match.fits && tag(say("clear fit", "明确匹配"), "good"),
    match.warm && tag(say("warm", "已预热"), "warn"),
  );
  return h("li", h("div", tags, h("p.muted", match.summary)), scoreOf(match, scale));
}
