// A session's turns, newest first. The stream brings new records, and pages bring earlier ones.

import { h } from "../../common/dom.js";
import { errorLine } from "../live.js";
import { card, empty, tag } from "../parts.js";
import { refill, released } from "../redraw.js";
import { clock, moment, say, turnName } from "../words.js";
import { correctionDialog } from "./correct.js";
import { History } from "./history.js";
import { linesOf } from "./lines.js";
import { ownerTags } from "./rows.js";
import { standings } from "./standings.js";
import { isReaction, requestOf, turnsOf } from "./turns.js";

const PAGE = 200;
const LARGEST_PAGE = 1000;
const MOST_TAGS = 10;

export function timeline(session, owners, signal) {
  const [list, nothing, error] = [h("ol.timeline"), h("div"), errorLine()];
  const more = { hidden: true, onclick: () => loadEarlier(PAGE) };
  const earlier = h("button", more, say("Load earlier turns", "加载更早的轮次"));
  const correction = correctionDialog(session);
  const corrections = standings(session, signal, error, draw);
  let [view, history] = [null, new History(session)];

  /** The oldest turn is left out while part of it may be on the page before. */
  function turns() {
    const all = turnsOf(history.all().filter(belongsToATurn), view, history.complete);
    return history.complete || all.length < 2 ? all : all.slice(1);
  }

  function isWorst(turn) {
    const { turn: id, event_id: event } = view.trouble;
    if (id !== null) return String(turn.id) === String(id);
    return turn.records.some((record) => record.event_id === event);
  }

  function draw() {
    const failed = error.element.hasChildNodes();
    const shown = view && history.started ? turns().reverse() : [];
    const standing = corrections.of(history.all());
    refill(
      list,
      shown.map((turn) => turnOf(turn, isWorst(turn), correct, standing)),
    );
    earlier.hidden = !view || history.complete || !(history.started || failed);
    refill(nothing, !view && nothingYet());
    refill(owners, ownerTags(ownersIn(history.all())));
  }

  async function loadEarlier(limit, until = () => true) {
    await error.during(async () => {
      do await history.loadEarlier(limit);
      while (view && !history.complete && list.isConnected && !until());
    });
    await released();
    draw();
  }

  async function correct(turn) {
    const request = () => requestOf(turn, turns());
    if (!request()) await loadEarlier(LARGEST_PAGE, request);
    correction.open(request() ?? turn, turn);
  }

  async function jumpToWorst() {
    const found = () => turns().some(isWorst);
    if (!found()) await loadEarlier(LARGEST_PAGE, found);
    const worst = list.querySelector("[data-worst]");
    worst?.focus({ preventScroll: true });
    worst?.scrollIntoView({ block: "center" });
    if (!worst && history.complete) {
      error.show(
        new Error(say("That turn's records are no longer kept.", "那一轮的记录已不再保留。")),
      );
    }
  }

  function settle(latest) {
    view = latest;
    if (view && !history.started) loadEarlier(PAGE);
    else draw();
  }

  const content = [error.element, list, nothing, earlier, correction.element];
  return {
    element: card(say("Turns", "轮次"), say("newest first", "最新的在前"), content),
    add: (record) => history.add(record),
    clear: () => (history = new History(session)),
    settle,
    jumpToWorst,
  };
}

/** A rating of the whole session shows above the turns, and a withdrawal on its correction. */
function belongsToATurn({ type, turn = null }) {
  return !type.endsWith("_correction_withdrawn") && !(type === "rated" && turn === null);
}

function ownersIn(records) {
  const latest = (field) => records.findLast((record) => record[field])?.[field];
  const tags = new Set(records.flatMap((record) => record.tags ?? []));
  return {
    user_id: latest("user_id"),
    agent_id: latest("agent_id"),
    tags: [...tags].slice(-MOST_TAGS),
  };
}

function turnOf(turn, worst, correct, standing) {
  const { id, key, time, records } = turn;
  const title = turnName(turn.number);
  const routed = records.some(({ type }) => type === "searched" || type === "loaded");
  const action = isReaction(turn)
    ? say("Correct the skill of its request", "纠正原请求的技能")
    : say("Correct the skill", "纠正技能");
  return h(
    "li.turn",
    { tabindex: -1, "data-key": key, "data-worst": worst, "aria-label": title },
    h(
      "header",
      h("h3", { title: id }, title),
      h("time.muted", { title: moment(time) }, clock(time)),
      worst && tag(say("worst turn", "最糟的一轮"), "bad"),
      routed && h("button.quiet", { onclick: () => correct(turn) }, action),
    ),
    h("ol.lines", records.map((record) => linesOf(record, standing))),
  );
}

function nothingYet() {
  return empty(
    say("This session has no record", "这个会话没有记录"),
    say(
      "It has not begun, or it was erased. Publish a turn under this id, and it shows here.",
      "它还没有开始，或者已被清除。用这个 ID 发布一轮对话，就会显示在这里。",
    ),
  );
}
