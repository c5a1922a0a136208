// The intent gates, and a text to try.

import { h } from "../common/dom.js";
import { poll } from "../common/timing.js";
import { call, get } from "./api.js";
import { card, empty, errorLine, figures, gauge, heading, refill, table, tag, tryBox } from "./parts.js";
import { counted, engineName, milliseconds, number, percent, say } from "./words.js";

const SKIPPED = {
  mode_off: say("the LLM is off", "LLM 未开启"),
  path_closed: say("this path is closed to the LLM", "此路径不允许调用 LLM"),
  breaker_open: say("the breaker is open", "熔断器已断开"),
  busy: say("the LLM was busy", "LLM 繁忙"),
  timeout: say("the LLM timed out", "LLM 超时"),
  error: say("the LLM failed", "LLM 出错"),
  unparsable: say("the LLM's answer was unusable", "LLM 的回答无法解析"),
  no_worker: say("no worker answered", "没有工作进程应答"),
};
const BREAKER = {
  closed: say("closed", "正常"),
  open: say("open", "已断开"),
  half_open: say("half open", "试探中"),
};

export function intentsPage(signal) {
  const [summary, paths, known, error] = [h("div.stack"), h("div"), h("div.tags"), errorLine()];
  const path = h("select", { "aria-label": say("Path", "路径") });
  let intents = {};

  async function refresh() {
    const [gates, inForce] = await Promise.all([get("v1/intent/gates"), get("v1/intents")]);
    ({ intents } = inForce);
    refill(summary, summaryOf(gates), gates.warnings.map((text) => h("p.notice", text)));
    refill(paths, gatesOf(gates.paths));
    const option = ({ path: value }) => h("option", { value, selected: value === "stream" }, value);
    refill(path, gates.paths.map(option));
    const chip = ([name, { description }]) => h("span.tag", { title: description }, name);
    refill(known, Object.entries(intents).map(chip));
  }
  poll(signal, 3000, () => error.during(refresh));

  const box = tryBox({
    label: say("Text", "文本"),
    placeholder: say("What a user might say: fix the failing test", "用户会说的话，例如：修一下这个报错"),
    button: say("Classify", "识别"),
    extra: path,
    answer: async (text) =>
      verdictOf(await call("POST", "v1/intent", { text, path: path.value || undefined }), intents),
  });
  const lead = say(
    "Which engine serves each path, and the setting that decides it.",
    "每条路径由哪个引擎处理，以及由哪项设置决定。",
  );
  const element = h(
    "div.stack.page",
    heading(say("Intents", "意图"), lead),
    error.element,
    summary,
    card(say("Try a text", "试一段文本"), say("counts as a request on its path", "会计入所选路径的请求数"), box),
    card(say("Gates", "闸门"), null, paths),
    card(say("Intents in force", "当前的意图"), "turnstream intent sync FILE", known),
  );
  return { element };
}

function summaryOf({ paths, workers, llm_model: model, breaker }) {
  return figures(
    [say("Requests", "请求"), paths.reduce((sum, gate) => sum + gate.requests, 0)],
    [say("Workers", "工作进程"), workers],
    ["LLM", model ?? say("off", "未开启")],
    [say("Breaker", "熔断器"), BREAKER[breaker]],
  );
}

function gatesOf(gates) {
  const row = (gate) => [
    h("strong", gate.path),
    [
      gate.engine === "llm" ? tag("LLM", "accent") : tag(say("local", "本地")),
      gate.llm_skipped && h("p.muted", SKIPPED[gate.llm_skipped]),
      gate.shadow && h("p.muted", shadowOf(gate.shadow)),
    ],
    h("code", gate.setting),
    h("div.tags", Object.entries(gate.engines).map(([e, n]) => tag(`${engineName(e)} ${number(n)}`))),
    h("div.row", gauge(gate.share), percent(gate.share)),
    number(gate.requests),
  ];
  const headers = say(
    ["Path", "Served by", "Decided by", "Answered so far", "Share", "#Requests"],
    ["路径", "当前引擎", "决定它的设置", "已应答", "占比", "#请求数"],
  );
  return table(headers, gates.map(row));
}

function shadowOf({ samples, disagreement, added_latency_ms: latency }) {
  const [differs, cost] = [disagreement === null ? "–" : percent(disagreement), milliseconds(latency)];
  const sampled = counted(samples, "sample", "个样本");
  return say(
    `In ${sampled}, the LLM differed on ${differs} and added ${cost}.`,
    `在 ${sampled}中，LLM 有 ${differs} 不一致，多用 ${cost}。`,
  );
}

/** An answer names a rule only by its place, such as `mail.keywords[2]`. */
function wordingOf(rule, intents) {
  const [, intent, field, place] = rule.match(/^(.*)\.(\w+)\[(\d+)\]$/s) ?? [];
  const wording = intents[intent]?.[field]?.[place];
  return wording ? `${intent}: ${wording}` : rule;
}

function verdictOf(routed, intents) {
  const how = [engineName(routed.engine), milliseconds(routed.latency_ms)];
  if (routed.llm_skipped) how.push(SKIPPED[routed.llm_skipped]);
  const candidate = ({ intent, confidence }) =>
    h("li", h("span", intent), gauge(confidence), h("span", percent(confidence)));
  const listed = (label, names) =>
    names.length > 0 && h("div.tags", h("small.muted", label), names.map((name) => tag(name)));
  const none = empty(
    say("No intent fits", "没有匹配的意图"),
    say(
      "If one should, add this text to its examples in your intents file.",
      "如果本该匹配，请把这句话加入意图文件中对应的 examples。",
    ),
  );
  return h(
    "div.stack",
    routed.intent === null ? none : h("ol.candidates", [routed, ...routed.runners_up].map(candidate)),
    h("small.muted", how.join(" · ")),
    listed(say("Rules that fired", "命中的规则"), routed.rules.map((id) => wordingOf(id, intents))),
    listed(say("Capabilities", "关联的能力"), routed.capabilities),
  );
}
