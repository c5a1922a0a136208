// Items that are taken for each other.

import { h } from "../../common/dom.js";
import { changed } from "../address.js";
import { offsetPager } from "../paging.js";
import { count, empty, gauge, segments, table } from "../parts.js";
import { counted, percent, say } from "../words.js";
import { itemLink } from "./items.js";

const KINDS = [
  [undefined, say("All", "全部")],
  ["skill", say("Skills", "技能")],
  ["mcp", say("Tools", "工具")],
  ["mixed", say("A skill and a tool", "技能与工具")],
];
const ADVICE = say(
  "“Loaded instead” counts the searches in which the item came first and the other was loaded, " +
    "and “Corrected” the corrections from the item to the other. " +
    "To tell two items apart, say in each description when to use it.",
  "“改为加载”是该条目排第一、却加载了另一个的搜索次数，“被纠正”是从该条目纠正为另一个的次数。要区分两个条目，请在各自的描述里写明何时使用。",
);

export function confusionsOf({ pairs, total, offset, uncompared }, chosen, list) {
  const choice = ([kind, text]) => [text, changed({ kind, offset: null }), kind === chosen];
  const kinds = segments(say("Which pairs", "哪些条目对"), KINDS.map(choice));
  return h(
    "div.stack",
    h("div.tags.controls", kinds, h("strong", counted(total, "pair", "对"))),
    uncompared > 0 && h("p.notice", unknownLikeness(uncompared)),
    total > 0 && [h("p.muted", ADVICE), offsetPager(list, offset, total), pairTable(pairs)],
    !total && !uncompared && nothingConfused(),
  );
}

function unknownLikeness(items) {
  return say(
    `Likeness is not known for ${counted(items, "item")}. A running skills worker compares up to ` +
      "4,000 items, once it has embedded them.",
    `${counted(items, "", "个条目")}的相似度还不知道。技能工作进程在完成向量化之后，最多比较 4,000 个条目。`,
  );
}

function nothingConfused() {
  return empty(
    say("Nothing is confused so far", "目前没有混淆"),
    say(
      "No two are much alike, and none has been loaded or corrected in place of another.",
      "没有非常相似的条目，也没有哪个条目被改为加载或纠正为另一个。",
    ),
  );
}

export function pairTable(pairs) {
  const row = ({ key, other, likeness, loaded_instead: instead, corrected }) => [
    itemLink(key, key, other),
    itemLink(other, other, key),
    likeness !== null && h("div.row", gauge(likeness), percent(likeness)),
    count(instead, "bad"),
    count(corrected, "bad"),
  ];
  const headers = say(
    ["Item", "Other item", "Likeness", "#Loaded instead", "#Corrected"],
    ["条目", "另一个条目", "相似度", "#改为加载", "#被纠正"],
  );
  return h("div.pairs", table(headers, pairs.map(row)));
}
