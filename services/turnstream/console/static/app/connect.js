// What to do when there is no session yet.

import { h } from "../common/dom.js";
import { gateway, token } from "./api.js";
import { empty } from "./parts.js";
import { say } from "./words.js";

export function howToConnect() {
  const text = say("It still does not work.", "还是不行。");
  const lines = [
    `curl ${gateway}v1/prompt`,
    token && `-H "Authorization: Bearer $(turnstream token)"`,
    `--json '{"session_id": "demo", "text": "${text}"}'`,
  ];
  return h(
    "section.card",
    empty(
      say("No sessions yet", "还没有会话"),
      say(
        "Connect a host, read its past conversations, or send a message yourself.",
        "接入一个宿主，读入它过去的对话，或者自己发送一条消息。",
      ),
      "turnstream connect claude-code --write",
      "turnstream publish --from claude-code",
      lines.filter(Boolean).join(" \\\n  "),
    ),
  );
}
