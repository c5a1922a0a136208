// One line on whether the pipeline is well.

import { h } from "../common/dom.js";
import { poll } from "../common/timing.js";
import { get } from "./api.js";
import { refill } from "./parts.js";
import { counted, number, say } from "./words.js";

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

export function healthLine() {
  const element = h("p.health", { role: "status" });
  poll(new AbortController().signal, 3000, async () => {
    const [tone, verdict, ...facts] = await get("v1/status").then(describe, (error) => [
      "bad",
      say("Down", "不可用"),
      error.message,
    ]);
    element.dataset.tone = tone;
    element.title = facts.join("\n");
    refill(element, h("strong", verdict), h("span.muted", facts.join(" · ")));
  });
  return element;
}

function describe(status) {
  const [waiting, dead] = [total(status.backlog), total(status.dead_letters)];
  return [
    status.ready && !dead ? "good" : "warn",
    status.ready ? say("Ready", "就绪") : say("Not ready", "未就绪"),
    ...status.waiting_for,
    counted(status.replicas.length, "worker", "个工作进程"),
    say(`${number(waiting)} waiting`, `${number(waiting)} 条待处理`),
    ...(dead ? [`${counted(dead, "dead letter", "条死信")} (turnstream dead list)`] : []),
  ];
}
