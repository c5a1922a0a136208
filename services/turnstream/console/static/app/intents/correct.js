// Correcting a text's intent.

import { fill, h } from "../../common/dom.js";
import { call } from "../api.js";
import { NO_INTENT, withdrawButton } from "../corrections.js";
import { errorLine } from "../live.js";
import { select, tag } from "../parts.js";
import { say } from "../words.js";

export function correctionForm(text, answered, intents) {
  const label = say("The right intent", "正确的意图");
  const choice = select(label, [["", NO_INTENT], ...intents.map((name) => [name, name])]);
  choice.value = answered ?? "";
  const [done, error] = [h("span.tags"), errorLine()];
  choice.addEventListener("change", () => fill(done));

  async function send() {
    if (done.querySelector(".withdraw")) return;
    const intent = choice.value || null;
    const { event_id: id } = await call("POST", "v1/feedback", { text, intent });
    const name = intent ?? NO_INTENT;
    const withdrawn = () => fill(done, tag(say("Withdrawn", "已撤回")));
    const corrected = tag(say(`Corrected to ${name}`, `已纠正为 ${name}`), "good");
    fill(done, corrected, withdrawButton(id, error, withdrawn));
  }
  const question = h("span.muted", say("Wrong? It should be", "不对？应该是"));
  const button = h("button", say("Correct", "纠正"));
  const form = h(
    "form.tags.correction",
    { onsubmit: error.action(send) },
    question,
    choice,
    button,
    done,
  );
  return [form, error.element];
}
