// One session, live: its trouble, the way to the conversation itself, its moods and its turns.

import { fill, h, setStyle } from "../../common/dom.js";
import { colourOf, moodTitle, scoreBars, sparkline } from "../../common/moods.js";
import { poll } from "../../common/timing.js";
import { changed } from "../address.js";
import { figures, tag } from "../parts.js";
import { followWithWidget } from "../preview.js";
import { holdingStill, refill, released } from "../redraw.js";
import { ago, counted, say } from "../words.js";
import { timeline } from "./timeline.js";
import { verdictCard } from "./verdict.js";

const LIVE_MS = 10 * 60e3;
const AGEING_MS = 30e3;

export function sessionPage(signal, id) {
  const [state, owners, source, totals] = [h("span"), h("span.tags"), h("div.source"), h("div")];
  const problem = h("p.notice.bad", { role: "alert" });
  const user = moodCard(say("User's mood", "用户的情绪"));
  const assistant = moodCard(say("Assistant's mood", "助手的情绪"));
  const turns = timeline(id, owners, signal);
  const verdict = verdictCard(id, turns.jumpToWorst);
  let [view, following] = [null, false];

  function setState(text, tone, message) {
    refill(state, tag(text, tone));
    refill(problem, message);
  }
  async function session(latest) {
    [view, following] = [latest, true];
    await released();
    holdingStill(turns.element.querySelectorAll(".turn"), draw);
  }
  function draw() {
    showActivity();
    verdict.show(view?.trouble);
    refill(source, view && sourceOf(view));
    user.show(view?.user_emotion);
    assistant.show(view?.emotion);
    refill(totals, view && totalsOf(view));
    turns.settle(view);
  }
  const showActivity = () => following && setState(...activityOf(view));
  const interrupted = (text, tone) => (cause) => {
    following = false;
    setState(text, tone, cause?.message);
  };
  const reconnecting = interrupted(say("Reconnecting", "正在重连"), "warn");
  setState(say("Connecting", "正在连接"));
  poll(signal, AGEING_MS, showActivity);
  const widget = followWithWidget(id, signal, {
    session,
    record: turns.add,
    reset: turns.clear,
    outage: reconnecting,
    lost: reconnecting,
    refused: interrupted(say("Refused", "被拒绝"), "bad"),
  });
  widget.setAttribute("show", "trouble");

  const back = h("a.more", { href: changed({ id: null }) }, say("← Sessions", "← 会话"));
  const head = h("div", back, h("div.session-head", h("h1", h("bdi", id)), state, owners));
  const side = h("aside.stack", user.element, assistant.element);
  const columns = h("div.session", side, turns.element);
  const parts = [head, problem, verdict.elements, source, totals, columns, widget];
  return { element: h("div.stack.session-page", parts) };
}

function activityOf(view) {
  if (!view) return [say("Waiting", "等待中")];
  if (Date.now() - view.last_time < LIVE_MS) return [say("Live", "实时"), "good"];
  return [say(`Last active ${ago(view.last_time)}`, `最近活动：${ago(view.last_time)}`)];
}

/** No text is kept, so these lead to where it is. */
function sourceOf({ url, project, resume }) {
  const named = (label, value) => value && h("span.tags", h("span.muted", label), value);
  const link = { href: url, target: "_blank", rel: "noreferrer" };
  return [
    url && h("a.more", link, say("Open the conversation ↗", "打开对话 ↗")),
    named(say("Project", "项目"), project && h("bdi", project)),
    named(say("Resume it with", "继续这个会话"), resume && h("code", resume)),
  ];
}

function moodCard(title) {
  const [now, trend, bars] = [h("div.mood-now"), h("div.mood-trend"), scoreBars(say)];
  const element = h("section.card.mood", { hidden: true }, now, bars.element, trend);
  element.ariaLabel = title;
  function show(mood) {
    element.hidden = !mood?.turns;
    if (element.hidden) return;
    setStyle(element, { "--mood": colourOf(mood.dominant) });
    refill(now, h("small.muted", title), h("strong", moodTitle(mood, say)));
    bars.show(mood.scores, mood.dominant);
    const turns = counted(mood.trend.length, "turn", "轮");
    const caption = say(`Strongest feeling, last ${turns}`, `最近 ${turns}中最强的情绪`);
    fill(trend, h("small.muted", caption), sparkline(mood.trend, say));
  }
  return { element, show };
}

function totalsOf({ emotion, user_emotion: user, skills: { totals } }) {
  return figures(
    [say("User turns", "用户发言"), user.turns],
    [say("Replies", "回复"), emotion.turns],
    [say("Searches", "搜索"), totals.searches],
    [say("Loads", "加载"), totals.loads],
    [say("Successful uses", "使用成功"), totals.uses],
    [say("Failed uses", "使用失败"), totals.failures, null, totals.failures > 0 && "bad"],
  );
}
