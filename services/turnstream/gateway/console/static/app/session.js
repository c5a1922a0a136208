// One session, live: its moods, its figures and its timeline.

import { fill, h, setStyle } from "../common/dom.js";
import { follow } from "../common/feed.js";
import { MOODS, colourOf, scoreBars, sparkline } from "../common/moods.js";
import { gateway, signOut, token } from "./api.js";
import { card, figures, refill, tag } from "./parts.js";
import { TIMELINE_ROWS, timeline } from "./timeline.js";
import { counted, say } from "./words.js";

export function sessionPane(id, signal) {
  const [state, totals, problem] = [h("span"), h("div"), h("p.notice.bad", { role: "alert" })];
  const assistant = moodCard(say("Assistant's mood", "助手的情绪"));
  const user = moodCard(say("User's mood", "用户的情绪"));
  const records = timeline();

  function setState(text, tone, message) {
    refill(state, tag(text, tone));
    refill(problem, message);
  }
  const reconnecting = (cause) => setState(say("Reconnecting", "正在重连"), "warn", cause?.message);
  function session(view) {
    if (view) setState(say("Live", "实时"), "good");
    else setState(say("Waiting", "等待中"));
    assistant.show(view?.emotion);
    user.show(view?.user_emotion);
    refill(totals, view && totalsOf(view));
    records.settle(Boolean(view));
  }
  function refused({ message }, status) {
    if (status === 401) signOut();
    setState(say("Refused", "被拒绝"), "bad", message);
  }
  const on = { session, refused, outage: reconnecting, lost: reconnecting };
  Object.assign(on, { record: records.add, reset: records.clear });
  follow({ gateway, session: id, token, last: TIMELINE_ROWS, signal, on });

  return [
    h("div.session-head", h("h1", h("bdi", id)), state),
    problem,
    assistant.element,
    user.element,
    totals,
    card(say("Timeline", "时间线"), say("newest first", "最新的在前"), records.element),
  ];
}

function moodCard(title) {
  const [now, trend, bars] = [h("div.mood-now"), h("div.mood-trend"), scoreBars(say)];
  const element = h("section.card.mood", { hidden: true }, now, bars.element, trend);
  element.ariaLabel = title;
  function show(mood) {
    element.hidden = !mood?.turns;
    if (element.hidden) return;
    const { face, names } = MOODS[mood.dominant];
    setStyle(element, { "--mood": colourOf(mood.dominant) });
    fill(now, h("span.face", face), h("strong", say(...names)), h("small.muted", title));
    bars.show(mood.scores, mood.dominant);
    const turns = counted(mood.trend.length, "turn", "轮");
    const caption = say(`Strongest feeling, last ${turns}`, `最近 ${turns}中最强的情绪`);
    fill(trend, h("small.muted", caption), sparkline(mood.trend, say));
  }
  return { element, show };
}

function totalsOf({ emotion, user_emotion: user, skills: { totals }, intent }) {
  return figures(
    [say("Turns", "对话轮数"), emotion.turns + user.turns],
    [say("Intents", "意图"), intent.requests],
    [say("Searches", "搜索"), totals.searches],
    [say("Loads", "加载"), totals.loads],
    [say("Uses", "使用"), totals.uses],
  );
}
