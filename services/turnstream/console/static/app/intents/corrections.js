// Correcting a text's intent, and the list of corrections in force.

import { fill, h } from "../../common/dom.js";
import { addressOf } from "../address.js";
import { call } from "../api.js";
import { errorLine } from "../live.js";
import { card, select, table, tag } from "../parts.js";
import { ago, moment, number, say } from "../words.js";

const NONE = say("no intent", "无意图");
const KINDS = {
  intent: [say("right intent", "正确的意图"), "good"],
  skill: [say("right skill", "正确的技能"), "good"],
  not_skill: [say("wrong skill", "错误的技能"), "bad"],
};

export function correctionForm(text, answered, intents, onsent) {
  const label = say("The right intent", "正确的意图");
  const choice = select(label, [["", NONE], ...intents.map((name) => [name, name])]);
  choice.value = answered ?? "";
  const [done, error] = [h("span"), errorLine()];

  async function send() {
    const intent = choice.value || null;
    fill(done);
    await call("POST", "v1/feedback", { text, intent });
    fill(done, tag(say(`Corrected to ${intent ?? NONE}`, `已纠正为 ${intent ?? NONE}`), "good"));
    onsent();
  }
  const onsubmit = (event) => (event.preventDefault(), error.during(send));
  const question = h("span.muted", say("Wrong? It should be", "不对？应该是"));
  const button = h("button", say("Correct", "纠正"));
  return [h("form.tags.correction", { onsubmit }, question, choice, button, done), error.element];
}

export function correctionsOf({ corrections, total }, withdraw) {
  const row = ({ id, kind, name, session_id: session, time }) => [
    h("div.tags", tag(...KINDS[kind]), name ?? NONE),
    session && h("a.more", { href: addressOf("sessions", { id: session }) }, h("bdi", session)),
    h("time.muted", { title: moment(time) }, ago(time)),
    h(
      "button",
      { onclick: () => withdraw(id), "data-key": `${id} ${kind}` },
      say("Withdraw", "撤回"),
    ),
  ];
  const [some, all] = [number(corrections.length), number(total)];
  const note =
    total > corrections.length &&
    say(
      `the latest ${some} of ${all}; turnstream feedback list shows all`,
      `共 ${all} 条，显示最近 ${some} 条；turnstream feedback list 可列出全部`,
    );
  const headers = say(["Correction", "Session", "#Made", "#"], ["纠正", "会话", "#时间", "#"]);
  return card(
    say("Corrections in force", "生效中的纠正"),
    note,
    table(headers, corrections.map(row)),
  );
}
