// What the widget shows: a badge, or the panel that it opens into.

import { fill, h, setStyle } from "../common/dom.js";
import { speaker } from "../common/language.js";
import { colourOf, moodTitle, sparkline } from "../common/moods.js";
import { subjectOf } from "./subjects.js";

const STATES = {
  waiting: { face: "⏳", names: ["Waiting", "等待中"], mood: "neutral" },
  disconnected: { face: "🔌", names: ["Offline", "已断开"], mood: "neutral" },
};
const HINTS = {
  noSession: ["No session is open.", "还没有打开会话。"],
  noToken: ["This page has not given a read-only token.", "页面尚未提供只读令牌。"],
  noTurns: ["Nothing has been scored yet.", "还没有已评分的对话。"],
  connecting: ["Connecting…", "正在连接…"],
  lost: ["The gateway does not answer. Reconnecting…", "网关没有响应，正在重连…"],
  origin: [
    "The gateway does not allow this page's origin. Add it to allowed_origins.",
    "网关不允许本页面的来源，请把它加入 allowed_origins。",
  ],
  crowded: [
    "Too many pages are following. Close one, and this one goes on.",
    "同时跟踪的页面太多。关掉一个，这里就会继续。",
  ],
  outage: [
    "The gateway cannot reach Redis. Nothing will be missed.",
    "网关连不上 Redis，恢复后会补齐。",
  ],
  refused: ["The gateway refused this session or its token.", "网关拒绝了这个会话或它的令牌。"],
};

export function createView(language, about, placement) {
  const say = speaker(language);
  const [faces, name, title] = [[h("span.face"), h("span.face")], h("span.name"), h("span.name")];
  const [detail, hint, trend] = [h("span.detail"), h("p.hint"), h("div.trend")];
  const subject = subjectOf(about, say);
  const moving = say("Drag it, or move it with the arrow keys", "可拖动，或用方向键移动");
  const whose = h("span.whose", subject.whose);
  const badge = h(
    "button.badge",
    { title: moving, "aria-expanded": "false" },
    whose,
    faces[0],
    name,
  );
  const fold = h("button.fold", { "aria-label": say("Fold", "收起") }, "—");
  const titles = h("span.titles", h("span.caption", subject.label), title, detail);
  const header = h("header", { title: moving }, faces[1], titles, fold);
  const caption = h("span.caption", say("Last 30 turns", "最近 30 轮"));
  const panel = h(
    "section.panel",
    { hidden: true, "aria-label": subject.label },
    header,
    hint,
    h("div.body", subject.element, caption, trend),
  );
  const element = h("div.frame", { lang: say("en", "zh-CN") }, badge, panel);

  function setOpen(open, focus = true) {
    [badge.hidden, panel.hidden] = [open, !open];
    if (focus) (open ? fold : badge).focus({ preventScroll: true });
  }
  placement.grip(badge);
  placement.grip(header);
  badge.addEventListener("click", () => setOpen(true));
  fold.addEventListener("click", () => setOpen(false));
  panel.addEventListener("keydown", (event) => event.key === "Escape" && setOpen(false));

  function show({ visible, offline, why, view }) {
    const { look: known, mood } = subject.show(view);
    const state = offline ? "disconnected" : known ? "live" : "waiting";
    const look = STATES[state] ?? known;
    const turns = mood?.turns ?? 0;
    element.hidden = !visible;
    element.dataset.state = state;
    setStyle(element, { "--mood": colourOf(look.mood) });
    for (const face of faces) face.textContent = look.face;
    name.textContent = say(...look.names);
    title.textContent = state === "live" && look.ofMood ? moodTitle(mood, say) : name.textContent;
    badge.setAttribute("aria-label", subject.label + say(": ", "：") + say(...look.names));
    const count = say(`${turns} ${turns === 1 ? "turn" : "turns"}`, `共 ${turns} 轮`);
    // Until the gateway has spoken, nothing is known of the turns.
    detail.textContent = view || !why ? count : "";
    hint.textContent = state === "live" ? "" : say(...HINTS[why ?? "noTurns"]);
    fill(trend, sparkline(mood?.trend ?? [], say));
  }
  return { element, show, setOpen, isOpen: () => !panel.hidden };
}
