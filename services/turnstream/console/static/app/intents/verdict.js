// What a text was classified as, and why.

import { h } from "../../common/dom.js";
import { gauge, tag } from "../parts.js";
import { engineName, milliseconds, percent, say, skipReason } from "../words.js";

const KINDS = {
  keyword: [say("keyword", "关键词"), "accent"],
  pattern: [say("pattern", "正则"), "accent"],
  hint: [say("hint", "辅助词"), null],
  exclude: [say("exclude", "排除词"), "bad"],
};
const NOTES = {
  negated: say("negated, so it does not count", "被否定，因此不计"),
  typo: say("with a typo, so it counts for less", "有拼写错误，因此权重较低"),
  weak: say(
    "in a URL, a path or a log, so it counts for little or nothing",
    "位于网址、路径或日志中，因此几乎不计",
  ),
};

export function verdictOf(routed) {
  const { intent, engine, overruled, fired = [], llm_skipped: skipped } = routed;
  const how = [engineName(engine), milliseconds(routed.latency_ms), skipped && skipReason(skipped)];
  const candidate = ({ intent, confidence }) =>
    h("li", h("span", intent), gauge(confidence), h("span", percent(confidence)));
  const inOrder = fired.toSorted(
    (a, b) => (b.intent === intent) - (a.intent === intent) || a.intent.localeCompare(b.intent),
  );
  const listed = (label, content) => h("div.part", h("small.muted", label), content);
  return [
    intent === null
      ? h(
          "h3",
          engine === "llm"
            ? say("The LLM chose no intent", "LLM 认为没有意图")
            : say("No intent fits", "没有匹配的意图"),
        )
      : h("ol.candidates", [routed, ...routed.runners_up].map(candidate)),
    overruled && h("p.notice.overruled", overruling(routed)),
    adviceOn(routed, fired).map((text) => h("p.advice", text)),
    fired.length > 0 &&
      listed(say("Rules that fired", "命中的规则"), h("ul.rules", inOrder.map(ruleOf))),
    routed.capabilities.length > 0 &&
      listed(
        say("Capabilities", "关联的能力"),
        h(
          "div.tags",
          routed.capabilities.map((name) => tag(name)),
        ),
      ),
    h("small.muted", how.filter(Boolean).join(" · ")),
  ];
}

function ruleOf({ intent, kind, phrase, note }) {
  return h(
    "li",
    tag(...KINDS[kind]),
    h(
      "p",
      `${intent}: `,
      h(kind === "pattern" ? "code" : "strong", phrase),
      note && h("small.muted", NOTES[note]),
    ),
  );
}

function overruling({ engine, intent, overruled }) {
  const local = `${overruled.intent} (${percent(overruled.confidence)})`;
  const [who, chosen] = [engineName(engine), intent ?? say("no intent", "无意图")];
  return say(
    `The rules and examples said ${local}; ${engine === "llm" ? "the LLM" : who} overruled them with ${chosen}.`,
    `规则和示例的判断是 ${local}，${who} 将其改为${chosen}。`,
  );
}

/** Only advice that can work: no example outweighs an exclude, the LLM or a correction. */
function adviceOn({ intent, engine }, fired) {
  const live = fired.filter(({ note }) => note !== "negated");
  const excludes = live.filter(({ kind }) => kind === "exclude");
  const excluded = excludes.map(({ intent: name, phrase }) =>
    say(
      `“${phrase}” rules out ${name}. If it should not, take it out of that intent's exclude list.`,
      `“${phrase}”排除了 ${name}。如果不该排除，请把它从该意图的 exclude 中删去。`,
    ),
  );
  if (excluded.length || engine === "llm" || engine === "correction") return excluded;
  if (intent !== null) {
    const own = live.filter((rule) => rule.intent === intent);
    if (engine !== "rules" || !own.length || own.some(({ kind }) => kind !== "hint")) return [];
    return [
      say(
        "Only a hint speaks for this, so the answer is unsure. To be sure of such a word, make it a keyword.",
        "这个判断只有辅助词支持，因此并不确定。要让它单独生效，请把它改为 keywords。",
      ),
    ];
  }
  return [
    say(
      "If one should, correct it below, or add this text to its examples in your intents file.",
      "如果本该匹配，请在下方纠正，或把这句话加入意图文件中对应的 examples。",
    ),
  ];
}
