// Calling the gateway. The token lives in this tab only, and travels only in a header.

import { remember, remembered } from "../common/memory.js";
import { say } from "./words.js";

const READ_MS = 10000;
// Choosing a model may take half a minute.
const WRITE_MS = 40000;

export const gateway = new URL(".", location.href);
export let token = remembered("token", "sessionStorage");
let unreachable = false;

export function setToken(given) {
  token = given;
  remember("token", given, "sessionStorage");
}

/** `refused` says that it was not the user's wish, so that the sign-in form can say why. */
export function signOut({ refused = false } = {}) {
  setToken(null);
  remember("refused", refused, "sessionStorage");
  location.reload();
}

// Back can bring a page out of the browser's cache as it was, token and all.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted || token === remembered("token", "sessionStorage")) return;
  token = null;
  document.body.replaceChildren();
  location.reload();
});

/** An error has `outage` when nothing was wrong with the request itself. */
export async function call(method, path, body, patience = WRITE_MS) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const signal = AbortSignal.timeout(patience);
  let response, answer;
  try {
    // Never from the cache, whose lock would also queue one window's request behind another's.
    const request = { method, headers, body: JSON.stringify(body), signal, cache: "no-store" };
    response = await fetch(new URL(path, gateway), request);
    answer = await response.json();
  } catch {
    unreachable = true;
    throw Object.assign(new Error(silence(signal.aborted)), { outage: true });
  }
  if (unreachable) dispatchEvent(new Event("recovered"));
  unreachable = false;
  if (response.status === 401) signOut({ refused: true });
  if (response.ok) return answer;
  const message = answer?.error?.message ?? `HTTP ${response.status}`;
  throw Object.assign(new Error(message), {
    code: answer?.error?.code,
    outage: response.status >= 500,
  });
}

function silence(timedOut) {
  return timedOut
    ? say(
        "The gateway does not answer in time. It may hang, or too many console windows may be open.",
        "网关没有及时响应。它可能卡住了，也可能是打开的控制台窗口太多。",
      )
    : say("The gateway does not answer. Is it running?", "网关没有响应，请确认它在运行。");
}

export function get(path, query = {}, patience = READ_MS) {
  return call("GET", withQuery(path, query), undefined, patience);
}

/** Leaves out what is empty, and repeats the name of a list. */
export function withQuery(path, query) {
  const pairs = Object.entries(query)
    .flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
    .filter(([, value]) => value || value === 0);
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export function sessionPath(id) {
  return `v1/sessions/${encodeURIComponent(id)}`;
}
