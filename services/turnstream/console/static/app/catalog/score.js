// The parts that add up to a match's score, and what each means.

import { h } from "../../common/dom.js";
import { colourOf } from "../../common/moods.js";
import { say } from "../words.js";

const SMALLEST = 0.005;
// For each part: the mood whose colour it takes, its name, and its meaning.
const PARTS = {
  exact_name: [
    "unwell",
    say("exact name", "名称一致"),
    say("The query names this item.", "查询点名了这个条目。"),
  ],
  named: [
    "unwell",
    say("named", "被点名"),
    say("The query mentions it by name.", "查询中提到了它的名称。"),
  ],
  words: [
    null,
    say("words", "词语"),
    say(
      "Words of the query stand in its name, trigger or description.",
      "查询中的词出现在它的名称、触发条件或描述里。",
    ),
  ],
  bigrams: [
    null,
    say("letter pairs", "二元组"),
    say("Pairs of letters that it shares with the query.", "它与查询共有的字符对。"),
  ],
  body: [
    "sad",
    say("body", "正文"),
    say(
      "Words of the query stand in its body or its arguments.",
      "查询中的词出现在它的正文或参数里。",
    ),
  ],
  meaning: [
    "confused",
    say("meaning", "语义"),
    say(
      "Its description means something like the query, in any language.",
      "它的描述与查询意思相近，不论语言。",
    ),
  ],
  learned: [
    "pleasant",
    say("learned", "已学习"),
    say("Similar queries have led to loading it.", "相似的查询曾经加载过它。"),
  ],
  corrected: [
    "unwell",
    say("corrected", "已纠正"),
    say(
      "Somebody said that it was right, or wrong, for a similar request.",
      "有人指出过它对相似请求是正确的或错误的。",
    ),
  ],
  context: [
    "neutral",
    say("context", "上下文"),
    say("It matched in an earlier turn of the session.", "它在会话的前几轮中匹配过。"),
  ],
  popular: [
    "anxious",
    say("popular", "常用"),
    say("It is often loaded and used.", "它经常被加载和使用。"),
  ],
  warm: [
    "anxious",
    say("warm", "已预热"),
    say("The agent already has it mounted.", "智能体已经挂载了它。"),
  ],
  group: [
    "anxious",
    say("group", "同组常用"),
    say("Agents of the same group often use it.", "同组的智能体经常使用它。"),
  ],
  writes: [
    "angry",
    say("writes", "会写入"),
    say("It changes things, while the query only reads.", "它会做出修改，而查询只需要读取。"),
  ],
  failures: [
    "angry",
    say("failures", "失败记录"),
    say("Its uses have failed, which lowers the score.", "它有失败的使用记录，因此扣分。"),
  ],
};

function partsOf(why) {
  return Object.entries(why)
    .filter(([, value]) => Math.abs(value) >= SMALLEST)
    .map(([name, value]) => {
      const [mood, label, meaning] = PARTS[name] ?? ["neutral", name, ""];
      return { label, meaning, value, tone: mood ? colourOf(mood) : "var(--accent)" };
    });
}

export function gains(why) {
  return Object.values(why).reduce((sum, part) => sum + Math.max(part, 0), 0);
}

/** `scale` is the sum of gains that fills the bar. */
export function scoreOf({ why, score }, scale) {
  const parts = partsOf(why);
  const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
  const piece = ({ tone, value }) =>
    h("span", { style: { "--tone": tone, "--share": Math.max(value, 0) / scale } });
  const named = ({ tone, label, value }) =>
    h("small.key", { style: { "--tone": tone } }, `${label} ${signed(value)}`);
  return h(
    "div.why",
    h("div.why-bar", parts.map(piece)),
    h("strong", score.toFixed(2)),
    h("div.tags", parts.map(named)),
  );
}

/** Explains the parts that these matches have. */
export function explanation(matches) {
  const parts = new Map(
    matches.flatMap(({ why }) => partsOf(why)).map((part) => [part.label, part]),
  );
  const entry = ({ tone, label, meaning }) => [
    h("dt.key", { style: { "--tone": tone } }, label),
    h("dd.muted", meaning),
  ];
  const sum = say(
    "A score is the sum of its parts. Only a clear fit is suggested unasked.",
    "得分是各部分之和。只有明确匹配的条目才会被主动推荐。",
  );
  return h("div.explanation", h("p", sum), h("dl", [...parts.values()].map(entry)));
}
