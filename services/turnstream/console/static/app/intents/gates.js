// Which engine serves each path, and what the LLM did or would do there.

import { h } from "../../common/dom.js";
import { figures, gauge, table, tag } from "../parts.js";
import { counted, engineName, milliseconds, number, percent, say, skipReason } from "../words.js";

const BREAKER = {
  closed: say("allowed", "正常"),
  open: say("paused", "已暂停"),
  half_open: say("being tried again", "试探中"),
};

export function summaryOf({ paths, workers, llm_model: model, breaker }) {
  const paused = model && breaker !== "closed";
  return figures(
    [say("Requests", "请求"), paths.reduce((sum, gate) => sum + gate.requests, 0)],
    [say("Workers", "工作进程"), workers],
    ["LLM", model ?? say("off", "未开启")],
    [say("LLM calls", "LLM 调用"), model ? BREAKER[breaker] : "–", null, paused && "bad"],
  );
}

export function gatesOf(gates) {
  const row = (gate) => [
    h("strong", gate.path),
    [
      gate.engine === "llm" ? tag("LLM", "accent") : tag(say("local", "本地")),
      gate.llm_skipped && h("p.muted", skipReason(gate.llm_skipped)),
      h("p", h("code", gate.setting)),
      gate.shadow && shadowOf(gate.shadow),
    ],
    counts(gate.engines, engineName),
    counts(gate.skipped, skipReason),
    h("div.row", gauge(gate.share), percent(gate.share)),
    number(gate.requests),
  ];
  const headers = say(
    ["Path", "Served by", "Answered so far", "LLM skipped because", "Share", "#Requests"],
    ["路径", "当前引擎", "已应答", "跳过 LLM 的原因", "占比", "#请求数"],
  );
  return h("div.gates", table(headers, gates.map(row)));
}

function counts(byName, nameOf, tone) {
  const tags = Object.entries(byName).map(([name, n]) =>
    tag(`${nameOf(name)} × ${number(n)}`, tone),
  );
  return h("div.tags", tags);
}

/** A failed call agreed with nothing, so the share is of the answers alone. */
function shadowOf({ samples, failures, skipped, disagreement, added_latency_ms: latency }) {
  const [calls, failed, cost] = [
    counted(samples, "shadow call", "次影子调用"),
    number(failures),
    milliseconds(latency),
  ];
  const answers = counted(samples - failures, "answer", "个回答");
  return h(
    "div.shadow",
    h(
      "p",
      say(`${failed} of ${calls} failed. `, `${calls}中有 ${failed} 次失败。`),
      disagreement !== null &&
        say(
          `Of ${answers}, ${percent(disagreement)} differed. `,
          `${answers}中有 ${percent(disagreement)} 不一致。`,
        ),
      say(`A call took ${cost} on average.`, `每次平均用时 ${cost}。`),
    ),
    counts(skipped, skipReason, "bad"),
  );
}
