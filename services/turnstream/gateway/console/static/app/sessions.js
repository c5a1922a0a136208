// The recent sessions, beside the one that is open.

import { fill, h } from "../common/dom.js";
import { MOODS } from "../common/moods.js";
import { poll } from "../common/timing.js";
import { gateway, get, sessionPath, token } from "./api.js";
import { empty, errorLine, refill } from "./parts.js";
import { previewSession } from "./preview.js";
import { sessionPane } from "./session.js";
import { ago, counted, say } from "./words.js";

const addressOf = (id) => `#sessions?${new URLSearchParams({ id })}`;

export function sessionsPage(signal) {
  const [list, pane, error] = [h("ul.session-list"), h("div.stack"), errorLine()];
  let [sessions, faces] = [null, new Map()];
  let opened, closing;

  function drawList() {
    const row = ({ session_id: id, records, last_time: time }) =>
      h(
        "a",
        { href: addressOf(id), title: id, "data-key": id, "aria-current": id === opened && "true" },
        h("span.face", { "aria-hidden": "true" }, faces.get(id)?.face),
        h("bdi", id),
        h("small.muted", `${counted(records, "record", "条记录")} · ${ago(time)}`),
      );
    refill(list, sessions?.map((session) => h("li", row(session))));
  }

  function show(id) {
    if (id !== undefined && id !== opened) {
      closing?.abort();
      closing = new AbortController();
      fill(pane, sessionPane(id, AbortSignal.any([signal, closing.signal])));
      previewSession(id);
    }
    opened = id ?? opened;
    if (opened === undefined && sessions && !pane.firstChild) fill(pane, noSessions());
    drawList();
  }

  async function refresh() {
    ({ sessions } = await get("v1/sessions"));
    if (signal.aborted) return;
    show(opened ?? sessions[0]?.session_id);
    const known = await Promise.all(sessions.map((each) => faceOf(each, faces)));
    faces = new Map(known);
    drawList();
  }
  poll(signal, 2000, () => error.during(refresh));

  const label = say("Open a session by its id", "按 ID 打开会话");
  const input = h("input", { placeholder: label, "aria-label": label, required: true });
  function onsubmit(event) {
    event.preventDefault();
    location.hash = addressOf(input.value);
    input.value = "";
  }
  const title = h("h2", say("Recent sessions", "最近的会话"));
  const aside = h("aside", title, h("form", { onsubmit }, input), error.element, list);
  return {
    element: h("div.split", aside, pane),
    open: (query) => show(query.get("id") || sessions?.[0]?.session_id),
  };
}

/** Asked for again only when the session has changed. */
async function faceOf({ session_id: id, records }, faces) {
  if (faces.get(id)?.records === records) return [id, faces.get(id)];
  const mood = (await get(sessionPath(id)).catch(() => null))?.emotion;
  return [id, { records, face: mood?.turns ? MOODS[mood.dominant].face : "💬" }];
}

function noSessions() {
  const text = say("Great news, all the tests pass!", "太好了，测试全部通过！");
  const lines = [
    `curl ${gateway}v1/turns`,
    token && `-H "Authorization: Bearer $TURNSTREAM_TOKEN"`,
    `--json '{"session_id": "demo", "text": "${text}"}'`,
  ];
  return h(
    "section.card",
    empty(
      say("No sessions yet", "还没有会话"),
      say(
        "Connect a host, or send a turn yourself. The session appears here as it happens.",
        "接入一个宿主，或者自己发送一轮对话，会话就会实时出现在这里。",
      ),
      "turnstream connect claude-code",
      lines.filter(Boolean).join(" \\\n  "),
    ),
  );
}
