// Following a session's server-sent events. This uses fetch, because EventSource can send no
// token in a header, cannot tell a refusal from an outage, and gives up after one 503.

import { sleep } from "./timing.js";

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 8000;
// The gateway sends a heartbeat every five seconds.
const SILENCE_MS = 12000;
const REFUSALS = [400, 401, 403, 404];

/**
 * Calls `on[kind](data)` for each event, `on.lost(problem)` whenever the connection drops, and
 * `on.refused(problem, status)` once trying again would not help. Runs until `signal` aborts,
 * or until the token has expired.
 */
export async function follow({ gateway, session, token, last, signal, on }) {
  const url = new URL(`v1/sessions/${encodeURIComponent(session)}/events?last=${last}`, gateway);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let pause = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    // A browser opens six connections to one server at most, so a hidden tab gives its own up.
    if (document.hidden) {
      await sleep(FIRST_PAUSE_MS);
      continue;
    }
    let expired = false;
    const { problem, status } = await listen(url, headers, signal, ({ event, id, data }) => {
      if (signal.aborted) return;
      pause = FIRST_PAUSE_MS;
      expired = event === "expired";
      if (id) headers["Last-Event-ID"] = id;
      on[event]?.(JSON.parse(data));
    });
    if (signal.aborted || expired) return;
    if (REFUSALS.includes(status)) return on.refused(problem, status);
    if (document.hidden) continue;
    on.lost(problem);
    await sleep(pause * (0.75 + Math.random() / 2));
    pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
  }
}

/** One connection, to its end. Gives the `problem` that ended it, if one is known. */
async function listen(url, headers, outer, deliver) {
  const connection = new AbortController();
  const signal = AbortSignal.any([outer, connection.signal]);
  const hangUp = () => connection.abort();
  document.addEventListener("visibilitychange", hangUp, { signal });
  let watchdog = setTimeout(hangUp, SILENCE_MS);
  let response;
  try {
    response = await fetch(url, { headers, signal, cache: "no-store" });
    if (!response.ok) return { problem: (await response.json()).error, status: response.status };
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk; !(chunk = await reader.read()).done && !signal.aborted; ) {
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MS);
      const blocks = (unfinished + chunk.value).split("\n\n");
      unfinished = blocks.pop();
      blocks.map(fieldsOf).filter((fields) => fields.event).forEach(deliver);
    }
  } catch {
    // A browser does not say whether nobody answered, or the answer was not for this origin.
    if (!response && !signal.aborted) return { problem: { code: "unreadable" } };
  } finally {
    clearTimeout(watchdog);
    hangUp();
  }
  return {};
}

function fieldsOf(block) {
  return Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
}
