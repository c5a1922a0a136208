// The widget as an embedding page would show it.

import { h } from "../common/dom.js";
import { follow } from "../common/feed.js";
import "../widget/monitor.js";
import { gateway, signOut, token } from "./api.js";

/**
 * Follows a session for a page, and gives a widget that shows it. The two share one stream,
 * since a browser has only six connections to the gateway for all its windows.
 */
export function followWithWidget(session, signal, page = {}) {
  const widget = h("emotion-monitor", { session, theme: document.documentElement.dataset.theme });
  if (!session) return widget;
  let own = {};
  widget.source = ({ on }) => (own = on);
  const tell = (kind) => (...data) => [page, own].forEach((on) => on[kind]?.(...data));
  const kinds = ["widget", "session", "record", "reset", "outage", "lost"];
  const on = Object.fromEntries(kinds.map((kind) => [kind, tell(kind)]));
  on.refused = (problem, status) =>
    status === 401 ? signOut({ refused: true }) : tell("refused")(problem, status);
  follow({ gateway, session, token, last: 0, signal, on });
  return widget;
}
