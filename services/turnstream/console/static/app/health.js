// Whether the pipeline is well: a word in the bar, and beneath it every reason, in full.

import { h } from "../common/dom.js";
import { poll } from "../common/timing.js";
import { get } from "./api.js";
import { refill, released } from "./redraw.js";
import { counted, number, say } from "./words.js";

const PAUSE_MS = 3000;
const PATIENCE_MS = 6000;

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

export function healthLine() {
  const element = h("div.health", { role: "status" });
  let wasReady = true;
  poll(new AbortController().signal, PAUSE_MS, async () => {
    const health = await get("v1/status", {}, PATIENCE_MS).then(describe, down);
    await released();
    const { ready, tone, verdict, facts, reasons } = health;
    element.dataset.tone = tone;
    refill(
      element,
      h("p.verdict", h("strong", verdict), h("span.muted", facts)),
      reasons.length > 0 &&
        h(
          "ul.reasons",
          { tabindex: 0, "data-key": "reasons" },
          reasons.map((r) => h("li", r)),
        ),
    );
    if (ready && !wasReady) dispatchEvent(new Event("recovered"));
    wasReady = ready;
  });
  return element;
}

function down(error) {
  return { tone: "bad", verdict: say("Down", "不可用"), reasons: [error.message] };
}

function describe(status) {
  const { ready, starting, warnings } = status;
  const [waiting, dead] = [number(total(status.backlog)), total(status.dead_letters)];
  const workers = counted(status.replicas.length, "worker", "个工作进程");
  const facts = `${workers} · ${say(`${waiting} waiting`, `${waiting} 条待处理`)}`;
  const reasons = [...status.waiting_for, ...warnings, ...(dead ? [deadLetters(dead)] : [])];
  if (ready) {
    return {
      ready,
      tone: reasons.length ? "warn" : "good",
      verdict: say("Ready", "就绪"),
      facts,
      reasons,
    };
  }
  if (starting) return { tone: "accent", verdict: say("Starting", "正在启动"), facts, reasons };
  return { tone: "warn", verdict: say("Not ready", "未就绪"), facts, reasons };
}

function deadLetters(count) {
  return (
    counted(count, "dead letter", "条死信") +
    say(
      ": events that no worker could handle. To see why, run turnstream dead list",
      "：工作进程无法处理的事件。运行 turnstream dead list 查看原因",
    )
  );
}
