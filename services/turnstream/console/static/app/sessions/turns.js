// Grouping a session's records into numbered turns.

import { isBadSignal } from "../../common/trouble.js";

// A turn reads in this order, whichever worker finished first.
const ORDER = ["user", "intent_routed", "intent_shadowed", "searched", "work", "assistant"];
const OPENING = ["user", "intent_routed", "searched"];

const timeOf = (record) => record.occurred ?? record.time;

function kindOf({ type, role }) {
  if (type === "turn_scored") return role;
  return type === "loaded" || type === "used" ? "work" : type;
}

function placeOf(record) {
  const kind = kindOf(record);
  return ORDER.includes(kind) ? ORDER.indexOf(kind) : ORDER.length;
}

/** `[{id, key, number, time, records}]`, oldest first. `id` is the host's `turn`, or null. */
export function turnsOf(records, view, complete) {
  const [turns, byId] = [[], new Map()];
  for (const record of records.toSorted((a, b) => timeOf(a) - timeOf(b))) {
    const id = record.turn ?? null;
    let turn = id === null ? continued(turns.at(-1), record) : byId.get(String(id));
    const key = `turn ${id ?? record.id}`;
    if (!turn) turns.push((turn = { id, key, time: timeOf(record), records: [] }));
    if (id !== null) byId.set(String(id), turn);
    turn.records.push(record);
  }
  for (const turn of turns) turn.records.sort((a, b) => placeOf(a) - placeOf(b));
  return numbered(turns, view, complete);
}

/** A complaint or a follow-up asks for nothing of its own: its skills are an earlier request's. */
export function isReaction({ records }) {
  return records.some(
    ({ type, signal, follow_up: followUp }) =>
      isBadSignal(signal) || (type === "searched" && followUp),
  );
}

/** The request that `turn` reacts to, or else `turn`. Undefined if that is not among `turns`. */
export function requestOf(turn, turns) {
  const upToIt = turns.slice(0, turns.findIndex(({ key }) => key === turn.key) + 1);
  const asks = (each) => !isReaction(each) && each.records.some((r) => OPENING.includes(kindOf(r)));
  return isReaction(turn) ? upToIt.findLast(asks) : turn;
}

/** A record with no `turn` joins the latest turn, unless it plainly starts another. */
function continued(turn, record) {
  if (!turn) return null;
  const kind = kindOf(record);
  const has = (wanted) => turn.records.some((each) => kindOf(each) === wanted);
  if (OPENING.includes(kind) && has("assistant")) return null;
  if (kind === "user" || kind === "intent_routed") return has(kind) ? null : turn;
  return kind === "assistant" && has(kind) && !has("user") ? null : turn;
}

/** The host's own number, or else counted back from the total, so that loading more changes none. */
function numbered(turns, view, complete) {
  const [role, mood] = view.user_emotion.turns
    ? ["user", view.user_emotion]
    : ["assistant", view.emotion];
  let left = mood.turns;
  for (const [at, turn] of [...turns.entries()].reverse()) {
    const own = turn.records.filter((record) => kindOf(record) === role).length;
    const counted = mood.turns ? own > 0 && left - own + 1 : complete && at + 1;
    turn.number = Number.isInteger(turn.id) ? turn.id : counted || null;
    left -= own;
  }
  return turns;
}
