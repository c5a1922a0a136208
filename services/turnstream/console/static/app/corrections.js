// Every correction, of skills and of intents, with its state and a way to withdraw it.

import { h } from "../common/dom.js";
import { addressOf } from "./address.js";
import { call, get } from "./api.js";
import { errorLine, polled } from "./live.js";
import { PAGE, lastPage, offsetOf, offsetPager } from "./paging.js";
import { empty, heading, table, tag } from "./parts.js";
import { refill } from "./redraw.js";
import { ago, moment, say } from "./words.js";

export const NO_INTENT = say("no intent", "无意图");
export const STATES = {
  in_force: [say("in force", "生效中"), "good"],
  replaced: [say("replaced by a later one", "已被之后的纠正取代")],
  obsolete: [say("its intent or item is gone", "它的意图或条目已不存在"), "warn"],
  withdrawn: [say("withdrawn", "已撤回")],
};

/** What one feedback said. Only what is `current` is in colour. */
export function verdictTags({ intent, skill, not_skill: wrong }, current = true) {
  const said = (label, name, tone) => tag(label + say(": ", "：") + name, current && tone);
  return [
    intent !== undefined && said(say("intent", "意图"), intent ?? NO_INTENT, "good"),
    skill && said(say("right", "正确"), skill, "good"),
    wrong && said(say("wrong", "错误"), wrong, "bad"),
  ];
}

/** `error` is the line that says why it failed. */
export function withdrawButton(id, error, onwithdrawn) {
  const withdraw = () => call("DELETE", `v1/feedback/${encodeURIComponent(id)}`).then(onwithdrawn);
  const attributes = { onclick: error.action(withdraw), "data-key": `withdraw ${id}` };
  return h("button.quiet.withdraw", attributes, say("Withdraw", "撤回"));
}

export function correctionsPage(signal) {
  const [body, withdrawing] = [h("section.card"), errorLine()];

  /** Withdrawing may empty the last page. */
  async function load(offset) {
    const page = await get("v1/feedback", { offset, limit: PAGE });
    return page.corrections.length || !offset ? { ...page, offset } : load(lastPage(page.total));
  }

  function row(correction) {
    const { id, state, catalog, session_id: session, time } = correction;
    return [
      h("div.tags", verdictTags(correction, state === "in_force"), h("small.muted", catalog)),
      tag(...STATES[state]),
      session && h("a.more", { href: addressOf("sessions", { id: session }) }, h("bdi", session)),
      h("time.muted", { title: moment(time) }, ago(time)),
      withdrawButton(id, withdrawing, refresh),
    ];
  }

  function draw({ corrections, total, offset }) {
    if (!total) return refill(body, noCorrections());
    const headers = say(
      ["Correction", "State", "Session", "#Made", "#"],
      ["纠正", "状态", "会话", "#时间", "#"],
    );
    refill(body, offsetPager(body, offset, total), table(headers, corrections.map(row)));
  }

  const { error, ask, refresh } = polled({ signal, pause: 3000, body, load, draw });
  const lead = say(
    "What the routers have been taught, newest first. No text is kept.",
    "路由器学到的纠正，最新的在前。不保存任何文本。",
  );
  const top = heading(say("Corrections", "纠正"), lead);
  const element = h("div.stack", top, error, withdrawing.element, body);
  return { element, open: (query) => ask(offsetOf(query)) };
}

function noCorrections() {
  return empty(
    say("No corrections", "没有纠正"),
    say(
      "Correct a skill on a session's turn, or an intent on the Intents page.",
      "可以在会话的某一轮纠正技能，或在“意图”页纠正意图。",
    ),
  );
}
