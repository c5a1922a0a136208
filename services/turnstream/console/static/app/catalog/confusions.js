// Items that are taken for each other.

import { h } from "../../common/dom.js";
import { count, empty, gauge, table } from "../parts.js";
import { percent, say } from "../words.js";
import { itemLink } from "./items.js";

export function confusionsOf(pairs) {
  if (!pairs.length) {
    return empty(
      say("Nothing is confused so far", "目前没有混淆"),
      say(
        "No two items are much alike, and no search has led to another item than its first.",
        "没有非常相似的条目，也没有哪次搜索加载了排第一之外的条目。",
      ),
    );
  }
  const advice = say(
    "“Loaded instead” counts the searches in which the item came first and the other was loaded. " +
      "Likeness is given for the most alike pairs. " +
      "To tell two items apart, say in each description when to use it.",
    "“改为加载”是该条目排第一、却加载了另一个的搜索次数。相似度只对最相似的那些条目给出。要区分两个条目，请在各自的描述里写明何时使用。",
  );
  return h("div.stack", h("p.muted", advice), pairTable(pairs));
}

export function pairTable(pairs) {
  const row = ({ key, other, likeness, loaded_instead: instead }) => [
    itemLink(key),
    itemLink(other),
    likeness !== null && h("div.row", gauge(likeness), percent(likeness)),
    count(instead, "bad"),
  ];
  const headers = say(
    ["Item", "Other item", "Likeness", "#Loaded instead"],
    ["条目", "另一个条目", "相似度", "#改为加载"],
  );
  return h("div.pairs", table(headers, pairs.map(row)));
}
