"""Claude Code's transcripts: `~/.claude/projects/<project>/<session>.jsonl`."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from turnstream.history.conversation import Conversation
from turnstream.history.dialogue import Dialogue
from turnstream.history.rows import Row, blocks, mapping, string, texts, time_of

FOLDERS: tuple[str, ...] = ("projects",)

_NOT_SAID = (
    "isSidechain",
    "isMeta",
    "isCompactSummary",
    "isVisibleInTranscriptOnly",
    "isApiErrorMessage",
)
_INTERRUPTION = "[Request interrupted by user"
_REFUSAL, _REFUSERS_WORDS = "The user doesn't want to ", "the user said:"
_ADVICE_AFTER_REFUSAL = "\n\nNote: The user's next message may contain"
# What the host itself writes under the user's name: whole messages, and context around the words.
_NOTICE = re.compile(
    r"\s*+(?:(?:Another Claude session sent a message[^\n<]*+\s*+)?"
    r"<(?:task-notification|(?:teammate|agent|cross-session)-message|system-reminder|ide_"
    r"|local-command-|bash-|user-memory-input|user-prompt-submit-hook)"
    r"|\[SYSTEM NOTIFICATION|\[Request interrupted by user|Stop hook feedback:|Tool loaded\.\s*+\Z"
    r"|This session is being continued from a previous conversation)"
)
_CONTEXT = re.compile(r"\s*+<(system-reminder|ide_[a-z_]++)>.*?</\1>\s*+", re.DOTALL)
_COMMAND = re.compile(r"<command-name>/?([^<]{1,256})</command-name>")


def user_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def typed(text: str) -> str:
    """What a person typed of a text that stands under the user's name."""
    start = 0
    while context := _CONTEXT.match(text, start):
        start = context.end()
    text = text[start:]
    if text.rstrip().endswith("</system-reminder>"):
        text = text.partition("<system-reminder>")[0].rstrip()
    return "" if _NOTICE.match(text) else text


def read(rows: Iterable[Row], default_session: str) -> list[Conversation]:
    readers: dict[str, _Reader] = {}
    for row in rows:
        if (time := time_of(row)) and not any(map(row.get, _NOT_SAID)):
            session_id = string(row.get("sessionId")) or default_session
            if session_id not in readers:
                readers[session_id] = _Reader(session_id)
            readers[session_id].read(row, time)
    return [
        Conversation(session_id, reader.dialogue.finish(), host="claude-code", folder=reader.folder)
        for session_id, reader in readers.items()
    ]


class _Reader:
    def __init__(self, session_id: str) -> None:
        self.dialogue, self.folder = Dialogue(), ""
        self._row_id, self._last_uuid = "", session_id
        self._ids: set[str] = set()
        self._moments: Counter[int] = Counter()
        # A `/name` is conversation only if the model answers it: `/clear` and `/model` are not.
        self._command: tuple[str, str] | None = None
        self._skill_calls: dict[str, str] = {}
        # A message is written as one row for each of its blocks.
        self._message_id, self._said = "", ""
        # What was typed in mid-turn: still waiting, and taken in but perhaps yet to get its row.
        self._queue: list[str] = []
        self._taken: list[str] = []

    def read(self, row: Row, time: int) -> None:
        if (uuid := string(row.get("uuid"))) in self._ids:
            return
        self._row_id = uuid or self._id_by_time(time)
        self._last_uuid = uuid or self._last_uuid
        self._ids.add(self._row_id)
        self.folder = self.folder or string(row.get("cwd"))
        self.dialogue.time = time
        message, attachment = mapping(row.get("message")), mapping(row.get("attachment"))
        if row.get("type") == "assistant":
            self._assistant(message)
        elif row.get("type") == "user":
            self._user(row, message.get("content"))
        elif row.get("type") == "queue-operation":
            self._queued(string(row.get("operation")), row.get("content"))
        elif attachment.get("type") == "queued_command" and _is_human(attachment):
            self._interjected(self._unheard(_words(attachment.get("prompt"))))

    def _id_by_time(self, time: int) -> str:
        """A queue's rows have no id of their own, and several may share a moment."""
        self._moments[time] += 1
        return f"{time}-{self._moments[time]}"

    def _begin(self, turn_id: str, prompt: str = "") -> None:
        self.dialogue.begin(turn_id, prompt=prompt)
        self.dialogue.turn.origin = f"{self._last_uuid}/{self._row_id}"

    def _user(self, row: Row, content: object) -> None:
        results = [block for block in blocks(content) if block.get("type") == "tool_result"]
        # Calls that were refused together each repeat the words.
        spoken = list(dict.fromkeys(map(self._result, results)))
        words = _words(content) if _is_human(row) else ""
        if stopped := any(text.lstrip().startswith(_INTERRUPTION) for text in texts(content)):
            self.dialogue.interrupted()
        if results or (stopped and not words):
            self._interjected("\n".join(filter(None, [*spoken, self._unheard(words)])))
            return
        prompt = string(row.get("promptId")) or self._row_id
        text, self._command = self._unheard(words), None
        if words and not text and not self.dialogue.turn.acted:
            self.dialogue.turn.prompt = prompt
            return
        if text:
            self._taken.clear()
        turn_id = self._row_id if prompt in self._ids else prompt
        self._ids.add(prompt)
        self._begin(turn_id, prompt)
        if text.lstrip().startswith("<command-") and (name := _COMMAND.search(text)):
            arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
            self._command = name[1].strip(), arguments.strip()
        else:
            self.dialogue.user_said(text)

    def _result(self, result: Row) -> str:
        """What the user typed while refusing the call, if anything."""
        call_id = string(result.get("tool_use_id"))
        skill = self._skill_calls.pop(call_id, "")
        text = "\n".join(texts(result.get("content"))).lstrip()
        if not result.get("is_error", text.startswith(_REFUSAL)):
            self.dialogue.answered(call_id, "ok")
            self.dialogue.skill_used(skill)
            return ""
        refused = text.startswith((_REFUSAL, _INTERRUPTION))
        self.dialogue.answered(call_id, "rejected" if refused else "error")
        if text.startswith(_INTERRUPTION):
            self.dialogue.interrupted()
        said = text.partition(_REFUSERS_WORDS)[2].partition(_ADVICE_AFTER_REFUSAL)[0]
        said = typed(said).strip() if refused else ""
        turn = self.dialogue.turn
        return "" if said == turn.user and not turn.acted else said

    def _queued(self, operation: str, content: object) -> None:
        words, queue = _words(content), self._queue
        if operation == "enqueue":
            # A notice waits its turn too, with no words. A command is run, and not said.
            queue.append("" if words.startswith("/") else words)
        elif operation == "popAll":
            queue.clear()
        elif operation in ("dequeue", "remove") and queue and (not content or words in queue):
            words = queue.pop(queue.index(words) if content else 0)
            if operation == "remove" and words:
                self._taken.append(words)
                self._interjected(words)

    def _unheard(self, words: str) -> str:
        """A queued message counts once, whichever of its rows comes first."""
        if words in self._taken:
            self._taken.remove(words)
            return ""
        if words in self._queue:
            self._queue[self._queue.index(words)] = ""
        return words

    def _interjected(self, words: str) -> None:
        if words.strip():
            self._begin(self._row_id)
            self.dialogue.user_said(words)

    def _assistant(self, message: Row) -> None:
        dialogue = self.dialogue
        if message.get("model") == "<synthetic>":
            return
        if self._command:
            (name, arguments), self._command = self._command, None
            dialogue.user_said(f"/{name} {arguments}".strip(), arguments)
            dialogue.skill_used(name)
        message_id = string(message.get("id")) or self._row_id
        earlier = [self._said] if message_id == self._message_id and self._said else []
        content = message.get("content")
        self._message_id, self._said = message_id, "\n".join([*earlier, *texts(content)])
        dialogue.assistant_said(self._said)
        if message.get("stop_reason") == "tool_use":
            dialogue.assistant_went_on()
        for call in (block for block in blocks(content) if block.get("type") == "tool_use"):
            call_id, given = string(call.get("id")), mapping(call.get("input"))
            dialogue.called(call_id, string(call.get("name")), given)
            if call.get("name") == "Skill":
                name = string(given.get("skill") or given.get("command"))
                self._skill_calls[call_id] = name.strip().removeprefix("/")


def _is_human(row: Row) -> bool:
    is_human = mapping(row.get("origin")).get("kind", "human") == "human"
    return is_human and row.get("commandMode", "prompt") == "prompt" and not row.get("isMeta")


def _words(content: object) -> str:
    return "\n".join(filter(None, map(typed, texts(content))))
