// The names that the list's filters take: offering them, and finding the one that was meant.

import { get } from "../api.js";

const LISTS = {
  agent_id: "agents",
  tag: "tags",
  intent: "intents",
  skill: "skills",
  tool: "tools",
};
const DAYS = 366;
const RECENT_SESSIONS = 200;

export const NAMED = ["user_id", ...Object.keys(LISTS)];

/** `{timezone, names, reasons}`, with `names` by filter. Without them, a whole name still works. */
export async function knownNames() {
  const [report, recent] = await Promise.all([
    get("v1/report", { days: DAYS }).catch(() => ({})),
    get("v1/sessions", { limit: RECENT_SESSIONS }).catch(() => ({})),
  ]);
  const namesIn = (rows, field) => [...new Set(rows?.map((row) => row[field]))].filter(Boolean);
  const rowsOf = (field) => (field === "user_id" ? recent.sessions : report[LISTS[field]]);
  const names = Object.fromEntries(NAMED.map((field) => [field, namesIn(rowsOf(field), field)]));
  return { timezone: report.timezone, names, reasons: namesIn(report.reasons, "reason") };
}

const folded = (text) => text.normalize("NFKC").trim().toLowerCase();

/** The names that `typed` may mean: itself, else itself in another case, else those that hold it. */
export function meanings(typed, names) {
  const tests = [
    (name) => name === typed.trim(),
    (name) => folded(name) === folded(typed),
    (name) => folded(name).includes(folded(typed)),
  ];
  return tests.map((test) => names.filter(test)).find((found) => found.length) ?? [typed.trim()];
}
