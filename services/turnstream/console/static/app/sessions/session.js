// One session, live: its trouble, its moods, its figures and its turns.

import { fill, h, setStyle } from "../../common/dom.js";
import { MOODS, colourOf, scoreBars, sparkline } from "../../common/moods.js";
import { isTroubled, reasonName, troubleLook } from "../../common/trouble.js";
import { changed } from "../address.js";
import { figures, tag } from "../parts.js";
import { followWithWidget } from "../preview.js";
import { refill } from "../redraw.js";
import { counted, say } from "../words.js";
import { timeline } from "./timeline.js";

export function sessionPage(signal, id) {
  const [state, owners, trouble, totals] = [h("span"), h("span.tags"), h("div"), h("div")];
  const problem = h("p.notice.bad", { role: "alert" });
  const user = moodCard(say("User's mood", "用户的情绪"));
  const assistant = moodCard(say("Assistant's mood", "助手的情绪"));
  const turns = timeline(id, owners);

  function setState(text, tone, message) {
    refill(state, tag(text, tone));
    refill(problem, message);
  }
  function session(view) {
    if (view) setState(say("Live", "实时"), "good");
    else setState(say("Waiting", "等待中"));
    user.show(view?.user_emotion);
    assistant.show(view?.emotion);
    refill(trouble, view?.trouble.score > 0 && troubleOf(view.trouble, turns.jumpToWorst));
    refill(totals, view && totalsOf(view));
    turns.settle(view);
  }
  const reconnecting = (cause) => setState(say("Reconnecting", "正在重连"), "warn", cause?.message);
  setState(say("Connecting", "正在连接"));
  const widget = followWithWidget(id, signal, {
    session,
    record: turns.add,
    reset: turns.clear,
    outage: reconnecting,
    lost: reconnecting,
    refused: ({ message }) => setState(say("Refused", "被拒绝"), "bad", message),
  });

  const back = h("a.more", { href: changed({ id: null }) }, say("← Sessions", "← 会话"));
  const head = h("div", back, h("div.session-head", h("h1", h("bdi", id)), state, owners));
  const side = h("aside.stack", user.element, assistant.element);
  const columns = h("div.session", turns.element, side);
  return { element: h("div.stack", head, problem, trouble, totals, columns, widget) };
}

function troubleOf(trouble, jump) {
  const { face, names, tone } = troubleLook(trouble);
  const title = isTroubled(trouble.score) ? say(...names) : say("Slight trouble", "略有问题");
  return h(
    "section.trouble",
    { "data-tone": isTroubled(trouble.score) && tone, "aria-label": say("Trouble", "问题程度") },
    h("span.face", { "aria-hidden": "true" }, face),
    h("strong", `${title} ${trouble.score.toFixed(2)}`),
    h("div.tags", trouble.reasons.map((reason) => tag(reasonName(reason, say)))),
    h("button", { onclick: jump, "data-key": "worst" }, say("Jump to the worst turn", "跳到最糟的一轮")),
  );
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
    fill(now, h("span.face", face), h("small.muted", title), h("strong", say(...names)));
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
