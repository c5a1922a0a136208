// The widget as an embedding page would show it, following the session last opened here.

import { h } from "../common/dom.js";
import { call, sessionPath, token } from "./api.js";

let wanted;

export const preview = h("emotion-monitor", { "ontoken-needed": () => previewSession(wanted) });

export async function previewSession(id) {
  wanted = id;
  try {
    const minted = token && (await call("POST", `${sessionPath(id)}/token`, {}));
    if (wanted !== id) return;
    if (minted) preview.setAttribute("token", minted.token);
    preview.setAttribute("session", id);
  } catch {
    // The line of health says what is down. Better no mood than another session's.
    preview.removeAttribute("session");
  }
}
