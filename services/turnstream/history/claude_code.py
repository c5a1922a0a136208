"""Claude Code's transcripts: `~/.claude/projects/<project>/<session>.jsonl`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from turnstream.history.conversation import (
    Conversation,
    Place,
    Row,
    Step,
    blocks,
    mapping,
    string,
    texts,
    time_of,
)

_NOT_SAID = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
# What the host itself writes under the user's name.
_INJECTED = re.compile(
    r"\s*+(?:<(?:system-reminder|local-command-|bash-|ide_|task-notification|teammate-message"
    r"|user-memory-input|user-prompt-submit-hook)|\[Request interrupted by user)"
)
_REMINDERS = re.compile(r"(?:\s*+<system-reminder>(?>.*?</system-reminder>))++\s*+", re.DOTALL)
_COMMAND = re.compile(r"<command-name>/?([^<]{1,256})</command-name>")


def folders() -> list[Path]:
    return [Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"]


def read(rows: Iterable[Row], default_session: str) -> list[Step]:
    reader = _Reader()
    for row in rows:
        time = time_of(row)
        if time and not (row.get("isSidechain") or any(map(row.get, _NOT_SAID))):
            session_id = string(row.get("sessionId")) or default_session
            row_id = string(row.get("uuid")) or f"{session_id}/{time}"
            reader.read(row, Place(session_id, time, string(row.get("cwd")), row_id))
    reader.conversation.end_turn()
    return reader.conversation.steps


class _Reader:
    def __init__(self) -> None:
        self.conversation = Conversation()
        # A `/name` is conversation only if the model answers it: `/clear` and `/model` are not.
        self._command: tuple[Place, str, str] | None = None
        self._skill_calls: dict[str, str] = {}
        # A message is written as one row for each of its blocks.
        self._message_id, self._said = "", ""

    def read(self, row: Row, place: Place) -> None:
        message, queued = mapping(row.get("message")), mapping(row.get("attachment"))
        if row.get("type") == "assistant":
            self._assistant(message, place)
        elif row.get("type") == "user":
            self._user(row, message.get("content"), place)
        elif queued.get("type") == "queued_command" and _is_typed(queued):
            # Typed while the assistant was at work.
            self.conversation.user_said(place, _typed(queued.get("prompt")))

    def _user(self, row: Row, content: object, place: Place) -> None:
        results = [block for block in blocks(content) if block.get("type") == "tool_result"]
        for result in results:
            skill = self._skill_calls.pop(string(result.get("tool_use_id")), "")
            if not result.get("is_error"):
                self.conversation.skill_used(place, skill)
        if results:
            return
        self._command = None
        self.conversation.begin_turn(string(row.get("promptId")) or place.row_id)
        text = _typed(content) if _is_typed(row) else ""
        if text.lstrip().startswith("<command-") and (name := _COMMAND.search(text)):
            arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
            self._command = place, name[1].strip(), arguments.strip()
        else:
            self.conversation.user_said(place, text)

    def _assistant(self, message: Row, place: Place) -> None:
        if message.get("model") == "<synthetic>":
            return
        if self._command:
            (typed_at, name, arguments), self._command = self._command, None
            self.conversation.user_said(typed_at, f"/{name} {arguments}".strip(), arguments)
            self.conversation.skill_used(typed_at, name)
        message_id = string(message.get("id")) or place.row_id
        earlier = [self._said] if message_id == self._message_id and self._said else []
        content = message.get("content")
        self._message_id, self._said = message_id, "\n".join([*earlier, *texts(content)])
        self.conversation.assistant_said(place, self._said)
        calls = [block for block in blocks(content) if block.get("type") == "tool_use"]
        if calls or message.get("stop_reason") == "tool_use":
            self.conversation.assistant_went_on()
        for call in (call for call in calls if call.get("name") == "Skill"):
            given = mapping(call.get("input"))
            name = string(given.get("skill") or given.get("command"))
            self._skill_calls[string(call.get("id"))] = name.strip().removeprefix("/")


def _is_typed(row: Row) -> bool:
    is_human = mapping(row.get("origin")).get("kind", "human") == "human"
    return is_human and row.get("commandMode", "prompt") == "prompt" and not row.get("isMeta")


def _typed(content: object) -> str:
    parts = (
        text[found.end() :] if (found := _REMINDERS.match(text)) else text
        for text in texts(content)
    )
    return "\n".join(part for part in parts if part and not _INJECTED.match(part))
