// Calling the gateway. The token lives in this tab only, and travels only in a header.

import { recall, remember } from "../common/memory.js";
import { say } from "./words.js";

export const gateway = new URL(".", location.href);
export let token = recall("token", "sessionStorage");

export function setToken(given) {
  token = given;
  remember("token", given, "sessionStorage");
}

export function signOut() {
  setToken(null);
  location.reload();
}

export async function call(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  let response, answer;
  try {
    response = await fetch(new URL(path, gateway), { method, headers, body: JSON.stringify(body) });
    answer = await response.json();
  } catch {
    throw new Error(
      say("The gateway does not answer. Is it running?", "网关没有响应，请确认它在运行。"),
    );
  }
  if (response.status === 401) signOut();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

export function get(path, query) {
  return call("GET", query ? `${path}?${new URLSearchParams(query)}` : path);
}

export function sessionPath(id) {
  return `v1/sessions/${encodeURIComponent(id)}`;
}
