// Sessions as a table, with the trouble first.

import { h } from "../../common/dom.js";
import { MOODS } from "../../common/moods.js";
import { reasonName, troubleLook } from "../../common/trouble.js";
import { addressOf } from "../address.js";
import { linkTag, table, tag } from "../parts.js";
import { ago, moment, number, say } from "../words.js";

/** `addressFor(id)` is where a row leads. */
export function sessionTable(sessions, addressFor = (id) => addressOf("sessions", { id })) {
  const row = (session) => {
    const { session_id: id, last_time: time, user_emotion: mood } = session;
    return [
      h("a.session-link", { href: addressFor(id), title: id, "data-key": id }, h("bdi", id)),
      session.trouble > 0 ? troubleOf(session) : h("span.muted.calm", "–"),
      h("div.tags", ownerTags(session)),
      `${number(session.pushback)} / ${number(session.requests)}`,
      h("span.muted", mood ? say(...MOODS[mood].names) : "–"),
      h("time.muted", { title: moment(time) }, ago(time)),
    ];
  };
  const headers = say(
    ["Session", "Trouble", "User, agent and tags", "#Pushback", "#User's mood", "#Active"],
    ["会话", "问题程度", "用户、智能体与标签", "#不满", "#用户情绪", "#最近活动"],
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
