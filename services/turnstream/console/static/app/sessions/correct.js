// Telling the router which skill was right for a turn, or which was wrong.

import { fill, h } from "../../common/dom.js";
import { call, get } from "../api.js";
import { errorLine } from "../live.js";
import { dialog, select } from "../parts.js";
import { say, turnName } from "../words.js";

const OFFERED = 20;

export function correctionDialog(session) {
  const { element, body } = dialog(".small", say("Correct the skill", "纠正技能"));

  /** `request` is the turn that was routed, and `pressed` the same one or a reaction to it. */
  function open(request, pressed) {
    const own = say(
      `Correct ${turnName(pressed.number)} itself`,
      `改为纠正${turnName(pressed.number)}本身`,
    );
    const earlier = h(
      "p.notice",
      say(
        `${turnName(pressed.number)} reacts to this request, which is where the skill came from. `,
        `${turnName(pressed.number)}是对这条请求的反应，技能来自这条请求。`,
      ),
      h("button.link", { onclick: () => open(pressed, pressed) }, own),
    );
    const form = formFor(session, request, pressed, () => element.close());
    fill(body, h("h2", turnName(request.number)), request.key !== pressed.key && earlier, form);
    element.showModal();
    body.querySelector("input").focus();
  }
  return { element, open };
}

function formFor(session, { id: turn, records }, pressed, close) {
  const both = [...records, ...pressed.records];
  const { catalog } = both.find((record) => record.catalog);
  const keys = [...new Set(both.flatMap((r) => r.key ?? r.matches?.map(([key]) => key) ?? []))];
  const [right, names] = [h("input", { list: "skill-names", autocomplete: "off" }), h("datalist")];
  const wrong = select(null, [["", say("none", "无")], ...keys.map((key) => [key, key])]);
  const [text, error] = [h("input"), errorLine()];
  const request = field(say("What the user asked", "用户的请求"), text);
  // A turn's search keeps its vector for a while. Without one, the request has to be typed again.
  const needText = (needed) => (request.hidden = !(text.required = needed));
  needText(turn === null || !records.some(({ type }) => type === "searched"));

  async function offer() {
    const containing = right.value;
    const page = await get("v1/catalog", { catalog, containing, limit: OFFERED }).catch(() => null);
    if (right.value !== containing) return;
    const all = new Set([...keys, ...(page?.items.map(({ key }) => key) ?? [])]);
    fill(
      names,
      [...all].map((value) => h("option", { value })),
    );
  }
  names.id = "skill-names";
  right.addEventListener("input", offer);
  offer();

  async function send() {
    const verdict = { skill: right.value.trim() || null, not_skill: wrong.value || null };
    if (!verdict.skill && !verdict.not_skill) {
      throw new Error(
        say(
          "Name the right skill, or choose the wrong one.",
          "请填写正确的技能，或选出错误的技能。",
        ),
      );
    }
    const about = { session_id: session, turn, catalog, text: text.value.trim() || null };
    await call("POST", "v1/feedback", { ...about, ...verdict }).catch((failure) => {
      if (failure.code === "text_needed") needText(true);
      throw failure;
    });
    close();
  }
  const advice = say(
    "The router learns this for the request and its close rewordings. It keeps no text.",
    "路由器会为这条请求及其相近说法记住这次纠正，不保存任何文本。",
  );
  return h(
    "form.stack",
    { onsubmit: error.action(send) },
    h("p.muted", advice),
    field(say("The right skill or tool", "正确的技能或工具"), right),
    names,
    field(say("The wrong one", "错误的那个"), wrong),
    request,
    error.element,
    h("button.primary", say("Send the correction", "提交纠正")),
  );
}

function field(label, control) {
  return h("label.field", h("small.muted", label), control);
}
