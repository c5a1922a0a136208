"""Codex's transcripts: `~/.codex/sessions/<date>/rollout-*.jsonl`, compressed once they are old.

Each message is written twice: as the user saw it, and as the model did, among much that nobody
typed. The second is read only from a transcript that lacks the first.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from turnstream.history.conversation import (
    Conversation,
    Place,
    Row,
    Step,
    mapping,
    string,
    texts,
    time_of,
)

_SHOWN = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_INJECTED = re.compile(r"\s*+(?:<[a-z]+_[a-z_]+[ >]|</?image\b|<skill>|# AGENTS\.md instructions)")
_SELECTED_SKILL = re.compile(r"\s*+<skill>\s*+<name>([^<]{1,256})</name>")
_READS = re.compile(r"\b(?:cat|sed -n|head|nl|less|bat|Get-Content|read_file)\b")
_SKILL_FOLDER = re.compile(r"[/\\]([^/\\\"']{1,256}+)[/\\]++SKILL\.md")
_MENTION = re.compile(r"(?<![\w$])\$[\w:-]+")
_AFTER_IDE_CONTEXT = "## My request for Codex:"


class _Entry(NamedTuple):
    # turn, user, assistant, skill or tool.
    kind: str
    time: int
    text: str = ""
    shown: bool = False


def folders() -> list[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]


def read(rows: Iterable[Row], default_session: str) -> list[Step]:
    about: Row = {}
    entries: list[_Entry] = []
    for row in rows:
        payload = mapping(row.get("payload"))
        if row.get("type") == "session_meta":
            # A fork repeats its parent's after its own.
            about = about or payload
        elif time := time_of(row):
            entries += _entries(string(row.get("type")), payload, time)
    if "subagent" in mapping(about.get("source")):
        return []
    return _steps(entries, string(about.get("id")) or default_session, string(about.get("cwd")))


def _entries(row_type: str, payload: Row, time: int) -> Iterator[_Entry]:
    item = mapping(payload.get("item")) if payload.get("type") == "item_completed" else payload
    kind = string(item.get("type"))
    if row_type == "turn_context" or kind in ("task_started", "turn_started"):
        yield _Entry("turn", time, string(item.get("turn_id")))
    elif item.get("phase") == "commentary":
        return
    elif row_type == "event_msg" and kind in _SHOWN:
        text = string(item.get("message")) or "\n".join(texts(item.get("content")))
        yield _Entry(_SHOWN[kind], time, text, shown=True)
    elif row_type == "response_item" and kind == "message":
        parts = texts(item.get("content"))
        if item.get("role") == "assistant":
            yield _Entry("assistant", time, "\n".join(parts))
        elif item.get("role") == "user":
            if typed := [part for part in parts if not _INJECTED.match(part)]:
                yield _Entry("user", time, "\n".join(typed))
            for selected in filter(None, map(_SELECTED_SKILL.match, parts)):
                yield _Entry("skill", time, selected[1].strip())
    elif row_type == "response_item" and kind.endswith("_call"):
        yield _Entry("tool", time)
        # Codex has no tool for skills: its model reads the file.
        command = (
            f"{item.get('name')} {item.get('arguments') or item.get('input') or item.get('action')}"
        )
        if _READS.search(command) and not re.search(r"apply_patch|<<", command):
            yield from (_Entry("skill", time, name) for name in _SKILL_FOLDER.findall(command))


def _steps(entries: list[_Entry], session_id: str, cwd: str) -> list[Step]:
    shown = {entry.kind for entry in entries if entry.shown}
    conversation, turn, said = Conversation(), "", 0
    for entry in entries:
        if entry.kind in shown and not entry.shown:
            continue
        said += entry.kind == "user"
        # A fork's copies get new times, but keep their turn's id.
        row_id = f"{turn}/{said}" if turn else f"{session_id}/{entry.time}"
        place = Place(session_id, entry.time, cwd, row_id)
        if entry.kind == "turn" and entry.text != turn:
            turn, said = entry.text, 0
            conversation.begin_turn(turn)
        elif entry.kind == "user":
            conversation.begin_turn(turn or str(entry.time))
            text = entry.text
            if text.startswith("# ") and _AFTER_IDE_CONTEXT in text:
                text = text.partition(_AFTER_IDE_CONTEXT)[2].strip()
            is_call = text.startswith("$")
            conversation.user_said(place, text, _MENTION.sub("", text).strip() if is_call else None)
        elif entry.kind == "assistant":
            conversation.assistant_said(place, entry.text)
        elif entry.kind == "skill":
            conversation.skill_used(place, entry.text)
        elif entry.kind == "tool":
            conversation.assistant_went_on()
    conversation.end_turn()
    return conversation.steps
