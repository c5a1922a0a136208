"""Codex's transcripts: `~/.codex/sessions/<date>/rollout-*.jsonl`, compressed once they are old.

Each message is written twice: as the user saw it, and as the model did, among much that nobody
typed. The second is read only from a transcript that lacks the first.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from turnstream.contract.calls import CallOutcome
from turnstream.history.conversation import Conversation
from turnstream.history.dialogue import Dialogue
from turnstream.history.messages import looks_failed
from turnstream.history.rows import Row, mapping, string, texts, time_of

FOLDERS: tuple[str, ...] = ("sessions", "archived_sessions")

_SHOWN = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_INJECTED = re.compile(r"\s*+(?:<[a-z]+_[a-z_]+[ >]|</?image\b|<skill>|# AGENTS\.md instructions)")
_REVIEW = re.compile(
    r"\s*+(?:#++ (?:Code r|R)eview [Gg]uidelines|You are acting as a reviewer for a proposed code"
    r"|Review the (?:current code changes \(staged, unstaged"
    r"|code changes (?:against the base branch '|introduced by commit [0-9a-f]{7})))"
)
_AFTER_IDE_CONTEXT = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_SELECTED_SKILL = re.compile(r"\s*+<skill>\s*+<name>([^<]{1,256})</name>")
_READS = re.compile(r"\b(?:cat|sed -n|head|nl|less|bat|Get-Content|read_file)\b")
_SKILL_FOLDER = re.compile(r"[/\\]([^/\\\"']{1,256}+)[/\\]++SKILL\.md")
_MENTION = re.compile(r"(?<![\w$])\$[\w:-]+")
_RUNS_COMMANDS = re.compile("shell|exec|stdin")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,20})", re.MULTILINE)
_EXIT_CODE_IN_JSON = re.compile(r'"metadata":\s*+\{[^{}]{0,200}?"exit_code":\s*+(-?\d{1,20})')
_REFUSED = re.compile(r"[^\n]{0,80}\b(?:rejected|aborted) by (?:the )?user")
_STATUSES: dict[str, CallOutcome] = {"failed": "error", "declined": "rejected"}


def user_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def typed(text: str) -> str:
    """What a person typed of a text that stands under the user's name."""
    *context, words = _AFTER_IDE_CONTEXT.split(text)
    if _REVIEW.match(text) or _REVIEW.match(words):
        return ""
    return words.strip() if context else text


def read(rows: Iterable[Row], default_session: str) -> list[Conversation]:
    about: Row = {}
    ancestor = ""
    as_shown, as_sent = _Reader(shown=True), _Reader(shown=False)
    for row in rows:
        payload = mapping(row.get("payload"))
        if row.get("type") == "session_meta":
            # A fork repeats its parent's after its own.
            about = about or payload
            ancestor = string(payload.get("forked_from_id") or payload.get("id"))
        elif time := time_of(row):
            item = mapping(payload.get("item")) if payload.get("type") == "item_completed" else None
            for reader in (as_shown,) if as_shown.heard else (as_shown, as_sent):
                reader.read(string(row.get("type")), item or payload, time)
    if "subagent" in mapping(about.get("source")):
        return []
    turns = (as_shown if as_shown.heard else as_sent).dialogue.finish()
    session_id = string(about.get("id")) or default_session
    for turn in turns:
        # A fork's copies get new times, but keep their turn's id. A short id is no UUID.
        turn.origin = (
            f"{ancestor or session_id}/{turn.id}" if len(turn.prompt) < 32 else str(turn.id)
        )
    return [Conversation(session_id, turns, host="codex", folder=string(about.get("cwd")))]


class _Reader:
    def __init__(self, *, shown: bool) -> None:
        self.dialogue, self.heard = Dialogue(), False
        self._shown = shown
        self._prompt, self._messages = "", 0
        # The calls that a `CommandExecution` may yet report on, and those that one has.
        self._commands: list[str] = []
        self._reported: set[str] = set()

    def read(self, row_type: str, item: Row, time: int) -> None:
        dialogue, kind = self.dialogue, string(item.get("type"))
        dialogue.time = time
        if row_type == "turn_context" or kind in ("task_started", "turn_started"):
            if (prompt := string(item.get("turn_id"))) and prompt != self._prompt:
                self._prompt, self._messages, self._commands = prompt, 0, []
                dialogue.begin(prompt, prompt=prompt)
        elif item.get("phase") == "commentary":
            return
        elif row_type == "response_item":
            self._sent(kind, item)
        elif kind in _SHOWN:
            text = string(item.get("message")) or "\n".join(texts(item.get("content")))
            if _SHOWN[kind] == "assistant":
                dialogue.assistant_said(text)
            elif self._shown:
                self.heard = True
                self._user(typed(text))
        elif kind == "turn_aborted" and item.get("reason") == "interrupted":
            dialogue.interrupted()
        elif kind == "CommandExecution" and item.get("source") != "user_shell":
            self._executed(item)

    def _sent(self, kind: str, item: Row) -> None:
        dialogue, parts = self.dialogue, texts(item.get("content"))
        call_id = string(item.get("call_id") or item.get("id"))
        if kind == "message" and item.get("role") == "assistant":
            dialogue.assistant_said("\n".join(parts))
        elif kind == "message" and item.get("role") == "user":
            if not self._shown:
                self._user(typed("\n".join(part for part in parts if not _INJECTED.match(part))))
            for selected in filter(None, map(_SELECTED_SKILL.match, parts)):
                dialogue.skill_used(selected[1].strip())
        elif kind.endswith("_output"):
            dialogue.answered(call_id, _outcome(item.get("output")))
        elif kind.endswith("_call") and call_id not in self._reported:
            tool = string(item.get("name")) or kind.removesuffix("_call")
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            dialogue.called(call_id, tool, arguments)
            if "call_id" not in item:  # The provider ran it, and no output follows.
                dialogue.answered(call_id, "ok")
            if _RUNS_COMMANDS.search(tool):
                self._commands.append(call_id)
            # Codex has no tool for skills: its model reads the file.
            command = f"{tool} {arguments}"
            if _READS.search(command) and not re.search(r"apply_patch|<<", command):
                for name in _SKILL_FOLDER.findall(command):
                    dialogue.skill_used(name)

    def _user(self, text: str) -> None:
        if not text.strip():
            return
        self._messages += 1
        if not self._prompt:
            name = f"{self.dialogue.time}-{self._messages}"
            self.dialogue.begin(name, prompt=name)
        elif self._messages > 1 or self.dialogue.turn.acted:
            name = f"{self._prompt}/{self._messages}"
            self.dialogue.begin(name)
        self.dialogue.turn.time = self.dialogue.time
        is_call = text.startswith("$")
        self.dialogue.user_said(text, _MENTION.sub("", text).strip() if is_call else None)

    def _executed(self, item: Row) -> None:
        """It reports on the call that has its id, or else on the latest that ran commands."""
        call_id = string(item.get("id"))
        if not self.dialogue.has_call(call_id):
            if self._commands:
                call_id = self._commands[-1]
            else:
                self.dialogue.called(call_id, "exec_command", item.get("command"))
                self._reported.add(call_id)
        by_code: CallOutcome = "error" if item.get("exit_code") else "ok"
        self.dialogue.answered(call_id, _STATUSES.get(string(item.get("status")), by_code))


def _outcome(output: object) -> CallOutcome:
    if isinstance(output, dict):
        return "error" if mapping(output.get("metadata")).get("exit_code") else "ok"
    text = "\n".join(texts(output))
    # What the command itself printed comes after this, and may quote an exit code.
    header = text.partition("Output:")[0]
    if found := _EXIT_CODE_IN_JSON.search(text) if text[:1] == "{" else _EXIT_CODE.search(header):
        return "error" if int(found[1]) else "ok"
    if _REFUSED.match(text):
        return "rejected"
    return "error" if looks_failed(text) or "verification failed" in header[:80] else "ok"
