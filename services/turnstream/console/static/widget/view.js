// What the widget shows: a badge, or the panel that it opens into.

import { fill, h, setStyle } from "../common/dom.js";
import { speaker } from "../common/language.js";
import { colourOf, sparkline } from "../common/moods.js";
import { subjectOf } from "./subjects.js";

const STATES = {
  waiting: { face: "⏳", names: ["Waiting", "等待中"], mood: "neutral" },
  disconnected: { face: "🔌", names: ["Offline", "已断开"], mood: "neutral" },
};
const HINTS = {
  noSession: ["No session is open.", "还没有打开会话。"],
  noToken: ["This page has not given a read-only token.", "页面尚未提供只读令牌。"],
  noTurns: ["Nothing has been scored yet.", "还没有已评分的对话。"],
  lost: [
    "Reconnecting. If this lasts, check that the gateway runs and allows this page's origin.",
    "正在重连。如果一直如此，请确认网关在运行，并且允许本页面的来源。",
  ],
  outage: ["The gateway cannot reach Redis. Nothing will be missed.", "网关连不上 Redis，恢复后会补齐。"],
  refused: ["The gateway refused this session or its token.", "网关拒绝了这个会话或它的令牌。"],
};

export function createView(language, about, placement) {
  const say = speaker(language);
  const [faces, names] = ["span.face", "span.name"].map((kind) => [h(kind), h(kind)]);
  const [detail, hint, trend] = [h("span.detail"), h("p.hint"), h("div.trend")];
  const subject = subjectOf(about, say);
  const moving = say("Drag it, or move it with the arrow keys", "可拖动，或用方向键移动");
  const badge = h("button.badge", { title: moving, "aria-expanded": "false" }, faces[0], names[0]);
  const fold = h("button.fold", { "aria-label": say("Fold", "收起") }, "—");
  const header = h("header", { title: moving }, faces[1], h("span.titles", names[1], detail), fold);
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
    for (const name of names) name.textContent = say(...look.names);
    badge.setAttribute("aria-label", subject.label + say(": ", "：") + say(...look.names));
    detail.textContent = say(`${turns} ${turns === 1 ? "turn" : "turns"}`, `共 ${turns} 轮`);
    hint.textContent = state === "live" ? "" : say(...HINTS[why ?? "noTurns"]);
    fill(trend, sparkline(mood?.trend ?? [], say));
  }
  return { element, show, setOpen, isOpen: () => !panel.hidden };
}
