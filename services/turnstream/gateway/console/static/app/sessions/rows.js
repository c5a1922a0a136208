// Sessions as a table, with the user's state first.

import { h } from "../../common/dom.js";
import { MOODS } from "../../common/moods.js";
import { isTroubled, reasonName, troubleLook } from "../../common/trouble.js";
import { addressOf } from "../address.js";
import { linkTag, table, tag } from "../parts.js";
import { ago, moment, number, say } from "../words.js";

/** `addressFor(id)` is where a row leads. */
export function sessionTable(sessions, addressFor = (id) => addressOf("sessions", { id })) {
  const row = (session) => {
    const { session_id: id, trouble: score, resolved, reasons = [], last_time: time } = session;
    return [
      h(
        "a.session-link",
        { href: addressFor(id), title: id, "data-key": id },
        face(session.user_emotion, say("User", "用户")),
        h("bdi", id),
      ),
      h(
        "div.tags",
        isTroubled(score)
          ? troubleTag({ score, resolved })
          : h("span.muted.calm", score.toFixed(2)),
        isTroubled(score) &&
          h("small.muted", reasons.map((reason) => reasonName(reason, say)).join(say(", ", "、"))),
      ),
      h("div.tags", ownerTags(session)),
      face(session.emotion, say("Assistant", "助手")),
      number(session.records),
      h("time.muted", { title: moment(time) }, ago(time)),
    ];
  };
  const headers = say(
    [
      "User's mood and session",
      "Trouble",
      "User, agent and tags",
      "#Assistant",
      "#Records",
      "#Last active",
    ],
    ["用户情绪与会话", "问题程度", "用户、智能体与标签", "#助手", "#记录", "#最近活动"],
  );
  return h("div.session-list", table(headers, sessions.map(row)));
}

export function troubleTag(trouble) {
  const { names, tone } = troubleLook(trouble);
  return tag(`${say(...names)} ${trouble.score.toFixed(2)}`, tone);
}

/** Each leads to the other sessions that have it. */
export function ownerTags({ user_id, agent_id, tags = [] }) {
  const link = (text, filter, tone) => linkTag(text, addressOf("sessions", filter), tone);
  return [
    user_id && link(user_id, { user_id }),
    agent_id && link(agent_id, { agent_id }, "accent"),
    tags.map((name) => link(`#${name}`, { tag: name })),
  ];
}

function face(dominant, whose) {
  const name = dominant ? say(...MOODS[dominant].names) : say("not scored", "未评分");
  const label = whose + say(": ", "：") + name;
  return h(
    "span.face",
    { role: "img", "aria-label": label, title: label },
    MOODS[dominant]?.face ?? "–",
  );
}
