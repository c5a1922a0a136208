// The intents: a text to try and correct, and the gates.

import { h } from "../../common/dom.js";
import { addressOf } from "../address.js";
import { call, get } from "../api.js";
import { polled, tryBox } from "../live.js";
import { card, heading, select } from "../parts.js";
import { refill } from "../redraw.js";
import { say } from "../words.js";
import { correctionForm } from "./correct.js";
import { gatesOf, summaryOf } from "./gates.js";
import { verdictOf } from "./verdict.js";

export function intentsPage(signal) {
  const [summary, paths, known] = [h("div.stack"), h("div"), h("div.tags")];
  const path = select(say("Path", "路径"), []);

  const load = () => Promise.all([get("v1/intent/gates"), get("v1/intents")]);

  function draw([gates, { intents }]) {
    refill(
      summary,
      summaryOf(gates),
      gates.warnings.map((text) => h("p.notice", text)),
    );
    refill(paths, gatesOf(gates.paths));
    const option = ({ path: value }) => h("option", { value, selected: value === "stream" }, value);
    refill(path, gates.paths.map(option));
    const chip = ([intent, { description }]) =>
      h("a.tag", { href: addressOf("sessions", { intent }), title: description }, intent);
    refill(known, Object.entries(intents).map(chip));
  }

  async function answer(text) {
    const routed = await call("POST", "v1/intent", {
      text,
      path: path.value || undefined,
      explain: true,
    });
    // The rules answer even while Redis is down; only correcting has to wait for it.
    const inForce = await get("v1/intents").catch(() => null);
    const form = inForce && correctionForm(text, routed.intent, Object.keys(inForce.intents));
    return h("div.stack", verdictOf(routed), form);
  }

  const box = tryBox({
    label: say("Text", "文本"),
    placeholder: say(
      "What a user might say: fix the failing test",
      "用户会说的话，例如：修一下这个报错",
    ),
    button: say("Classify", "识别"),
    extra: path,
    answer,
  });
  const body = h(
    "div.stack",
    summary,
    card(
      say("Gates", "闸门"),
      say("who serves each path, and why", "每条路径由谁处理，以及原因"),
      paths,
    ),
    card(
      say("Intents in force", "当前的意图"),
      say("each leads to its sessions", "点击可查看相关会话"),
      known,
    ),
  );
  const { error, ask } = polled({ signal, pause: 3000, body, load, draw });
  ask();

  const lead = say(
    "Try a text, see which rules and engine decided, and correct what is wrong.",
    "试一段文本，看看由哪些规则和引擎决定，并纠正错误。",
  );
  const note = say("counts as a request on its path", "会计入所选路径的请求数");
  const trying = card(say("Try a text", "试一段文本"), note, box.elements);
  return { element: h("div.stack", heading(say("Intents", "意图"), lead), error, trying, body) };
}
