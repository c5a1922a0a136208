// The sessions, filtered and paged as the address says.

import { h } from "../../common/dom.js";
import { addressOf, changed } from "../address.js";
import { get } from "../api.js";
import { howToConnect } from "../connect.js";
import { polled } from "../live.js";
import { empty, heading, linkTag, pager } from "../parts.js";
import { addDays, dayOf } from "../period.js";
import { refill } from "../redraw.js";
import { counted, number, say } from "../words.js";
import { FIELDS, FILTERS, listControls } from "./filters.js";
import { NAMED, knownNames, meanings } from "./names.js";
import { sessionTable } from "./rows.js";

const PAGE = 50;
const LONGEST_PERIOD_DAYS = 3660;
const MOST_MEANINGS = 12;

export function listPage(signal) {
  const [body, known] = [h("div.stack"), knownNames()];
  const controls = listControls(known);

  /** The gateway takes whole names. If those find nothing, look for the ones that were meant. */
  async function load({ filters: { since, until, ...filters }, order, cursors }) {
    // A cursor leads only forward, so the address keeps that of each earlier page too.
    const rest = { period: periodOf(since, until), order, after: cursors.at(-1), limit: PAGE };
    const find = (names) =>
      get("v1/sessions", { ...filters, containing: filters.containing?.trim(), ...names, ...rest });
    const exact = await find({});
    if (exact.sessions.length) return { ...exact, guesses: [] };
    const { names } = await known;
    const guesses = NAMED.filter((field) => filters[field])
      .map((field) => [field, meanings(filters[field], names[field])])
      .filter(([field, [best]]) => best !== filters[field]);
    const meant = Object.fromEntries(guesses.map(([field, [best]]) => [field, best]));
    return { ...(guesses.length ? await find(meant) : exact), guesses };
  }

  function draw({ sessions, next, guesses }, { filters, cursors }) {
    const notes = guesses.map(guessOf);
    if (!sessions.length && !next && !cursors.length) {
      const filtered = Object.values(filters).some(Boolean);
      return refill(body, notes, filtered ? h("section.card", noMatch(filters)) : howToConnect());
    }
    const place = [
      say(`Page ${number(cursors.length + 1)}`, `第 ${number(cursors.length + 1)} 页`),
      counted(sessions.length, "session", "个会话"),
      next ? say("more follow", "后面还有") : say("no more", "没有更多了"),
    ].join(" · ");
    const previous = cursors.length > 0 && changed({ after: cursors.slice(0, -1) });
    const following = next && changed({ after: [...cursors, next] });
    const steps =
      previous || following ? pager(body, place, previous, following) : h("small.muted", place);
    refill(
      body,
      notes,
      h(
        "section.card",
        steps,
        sessionTable(sessions, (id) => changed({ id })),
      ),
    );
  }

  const { error, ask } = polled({ signal, pause: 3000, body, load, draw });

  function open(query) {
    const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name)]));
    controls.show(query);
    ask({ filters, order: query.get("order"), cursors: query.getAll("after") });
  }

  const top = heading(say("Sessions", "会话"), controls.zone, controls.choices);
  return { element: h("div.stack", top, controls.element, error, body), open };
}

/** The gateway's period has both ends. No zone is more than a day ahead of UTC. */
function periodOf(since, until) {
  if (!since && !until) return null;
  const end = until || addDays(dayOf(Date.now()), 2);
  return `${since || addDays(end, -LONGEST_PERIOD_DAYS)}/${end}`;
}

function guessOf([field, [best, ...others]]) {
  const other = (name) => linkTag(name, changed({ [field]: name, after: null }), "accent");
  return h(
    "p.tags.guess",
    h("span.muted", FIELDS[field] + say(": showing", "：正在显示")),
    h("strong", best),
    others.length > 0 && h("span.muted", say("or did you mean", "或者你要找的是")),
    others.slice(0, MOST_MEANINGS).map(other),
    others.length > MOST_MEANINGS && "…",
  );
}

function noMatch({ containing }) {
  const id = containing?.trim();
  const follow = say(`Wait for a session called “${id}”`, `等待名为“${id}”的会话`);
  return empty(say("No session matches", "没有符合条件的会话"), [
    say("Try fewer filters. ", "试试减少筛选条件。"),
    id && h("a.more", { href: addressOf("sessions", { id }) }, follow),
  ]);
}
