// How a mood looks: its faces, names and colours, its seven bars and its sparkline.

import { fill, h, setStyle, styleSheet, svg } from "./dom.js";

export const MOODS = {
  pleasant: { face: "😊", names: ["Pleasant", "愉悦"], colours: ["#12a150", "#3ecf8e"] },
  sad: { face: "😢", names: ["Sad", "悲伤"], colours: ["#3b74f0", "#6ea2ff"] },
  angry: { face: "😠", names: ["Angry", "愤怒"], colours: ["#e5484d", "#ff7a7f"] },
  anxious: { face: "😰", names: ["Anxious", "焦虑"], colours: ["#dd8a00", "#f7b955"] },
  unwell: { face: "🤢", names: ["Unwell", "不适"], colours: ["#a24bd8", "#c990f5"] },
  confused: { face: "😕", names: ["Confused", "困惑"], colours: ["#0a9db5", "#45cbe0"] },
  neutral: { face: "😐", names: ["Neutral", "平静"], colours: ["#8a93a3", "#8590a2"] },
};
const FEELINGS = Object.keys(MOODS).filter((name) => name !== "neutral");
// Below this, a turn's strongest feeling is drawn as no feeling.
const FAINT = 0.2;
// So that the first few turns do not stretch over the whole width.
const FEWEST_SLOTS = 8;

export function colourOf(dimension) {
  return `light-dark(${MOODS[dimension].colours})`;
}

/** A mood is named for its strongest feeling, which must not seem to deny a longer neutral bar. */
export function moodTitle({ dominant, scores }, say) {
  const name = say(...MOODS[dominant].names);
  if (scores[dominant] >= scores.neutral || dominant === "neutral") return name;
  return say(`Mostly neutral, partly ${name.toLowerCase()}`, `大多平静，有些${name}`);
}

/** A labelled bar from 0 to 1, to go inside `div.scores`. */
export function scoreBar(label, colour) {
  const value = h("span.score-value");
  const attributes = {
    role: "meter",
    "aria-label": label,
    "aria-valuemin": 0,
    "aria-valuemax": 1,
    style: { "--mood": colour },
  };
  const element = h("div.score", attributes, h("span", label), h("span.score-bar"), value);
  function show(score, dominant) {
    value.textContent = score.toFixed(2);
    element.setAttribute("aria-valuenow", value.textContent);
    element.classList.toggle("dominant", dominant);
    setStyle(element, { "--score": Math.min(score, 1) });
  }
  return { element, show };
}

/** Seven bars. `show(scores)` moves them, so that a change can be seen happening. */
export function scoreBars(say) {
  const bars = Object.entries(MOODS).map(([dimension, { names }]) => ({
    dimension,
    ...scoreBar(say(...names), colourOf(dimension)),
  }));
  function show(scores, dominant) {
    for (const bar of bars) bar.show(scores?.[bar.dimension] ?? 0, bar.dimension === dominant);
  }
  show();
  return { element: h("div.scores", bars.map((bar) => bar.element)), show };
}

/** A dot for each turn: its height and colour are those of the turn's strongest feeling. */
export function sparkline(trend, say) {
  const step = 100 / (Math.max(trend.length, FEWEST_SLOTS) - 1);
  const points = trend.map(({ scores }, place) => {
    const strongest = FEELINGS.reduce((a, b) => (scores[b] > scores[a] ? b : a));
    const score = scores[strongest];
    const dimension = score < FAINT ? "neutral" : strongest;
    return { x: place * step, y: 100 - 100 * score, dimension, score: scores[dimension] };
  });
  const line = points.map(({ x, y }) => `${x},${y}`).join(" ");
  const label = say(`The last ${trend.length} turns`, `最近 ${trend.length} 轮`);
  return fill(
    svg("svg.sparkline", { role: "img", "aria-label": label }),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path.rule", { d: "M0 0H100M0 50H100M0 100H100" }),
      points.length > 1 && svg("polygon", { points: `0,100 ${line} ${points.at(-1).x},100` }),
      svg("polyline", { points: line }),
    ),
    points.map(({ x, y, dimension, score }) =>
      svg(
        "circle",
        { cx: `${x}%`, cy: `${y}%`, style: { fill: colourOf(dimension) } },
        svg("title", `${say(...MOODS[dimension].names)} ${score.toFixed(2)}`),
      ),
    ),
  );
}

/** It takes --text, --muted, --line, --track and --surface from wherever it is used. */
export const moodStyle = styleSheet(`
  .face { font-family: "Apple Color Emoji", "Segoe UI Emoji", "Noto Color Emoji", sans-serif; }
  .scores { display: grid; grid-template-columns: auto 1fr auto; gap: 7px 10px; }
  .score {
    display: grid; grid-column: 1 / -1; grid-template-columns: subgrid; align-items: center;
    color: var(--muted); font-size: 12.5px; line-height: 17px;
  }
  .score.dominant { color: var(--text); font-weight: 600; }
  .score > :first-child { min-width: 2.4em; }
  .score-value { font-variant-numeric: tabular-nums; text-align: end; min-width: 2.1em; }
  .score-bar { height: 7px; border-radius: 4px; background: var(--track); overflow: hidden; }
  .score-bar::before {
    content: ""; display: block; height: 100%; width: calc(var(--score) * 100%);
    border-radius: inherit; background: var(--mood); transition: width .45s ease;
  }
  .sparkline { display: block; width: 100%; }
  .sparkline, .sparkline svg { overflow: visible; }
  .sparkline :is(.rule, polyline) { fill: none; vector-effect: non-scaling-stroke; }
  .sparkline .rule { stroke: var(--line); stroke-dasharray: 2 4; }
  .sparkline polyline { stroke: var(--muted); stroke-width: 1.25; opacity: .55; }
  .sparkline polygon { fill: var(--muted); opacity: .08; }
  .sparkline circle { r: var(--dot, 3.25px); stroke: var(--surface); stroke-width: 1.25; }
  @media (prefers-reduced-motion) { .score-bar::before { transition: none; } }
`);
