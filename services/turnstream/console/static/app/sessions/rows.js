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
    const { session_id: id, trouble: score, last_time: time } = session;
    return [
      h("div.row", face(session.user_emotion, say("User", "用户")), moodName(session.user_emotion)),
      h("a.session-link", { href: addressFor(id), title: id, "data-key": id }, h("bdi", id)),
      isTroubled(score) ? troubleOf(session) : h("span.muted.calm", score ? score.toFixed(2) : "–"),
      h("div.tags", ownerTags(session)),
      face(session.emotion, say("Assistant", "助手")),
      number(session.records),
      h("time.muted", { title: moment(time) }, ago(time)),
    ];
  };
  const headers = say(
    ["User's mood", "Session", "Trouble", "User, agent and tags", "#Assistant", "#Records", "#Active"],
    ["用户情绪", "会话", "问题程度", "用户、智能体与标签", "#助手", "#记录", "#最近活动"],
  );
  return h("div.session-list", table(headers, sessions.map(row)));
}

function troubleOf({ trouble: score, resolved, reasons = [] }) {
  const { names, tone } = troubleLook({ score, resolved });
  const why = reasons.map((reason) => reasonName(reason, say)).join(say(", ", "、"));
  return h("div.tags", tag(`${say(...names)} ${score.toFixed(2)}`, tone), h("small.muted", why));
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

function moodName(dominant) {
  return dominant ? say(...MOODS[dominant].names) : say("Not scored", "未评分");
}

function face(dominant, whose) {
  const label = whose + say(": ", "：") + moodName(dominant);
  return h(
    "span.face",
    { role: "img", "aria-label": label, title: label },
    MOODS[dominant]?.face ?? "–",
  );
}
