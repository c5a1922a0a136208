"""A list of messages, as OpenAI's Chat Completions or Responses, or Anthropic's Messages, has it.

Turns are numbered from 1 by the user's messages. What comes before the first is turn 0.
"""

import json
import re
from collections.abc import Sequence

from turnstream.contract.errors import InvalidInput
from turnstream.history.conversation import Turn
from turnstream.history.dialogue import Dialogue
from turnstream.history.rows import Row, blocks, mapping, string, texts

_ROLES = ("user", "assistant", "tool", "function", "system", "developer")
_UNSPOKEN = ("reasoning", "compaction")
# Where other formats keep the words. An assistant's message may rightly have none.
_WORDS = {"content", "text", "parts", "message"}
_FAILURE = re.compile(
    r"\s*+(?:error\b|An error occurred|Traceback \(most|错误[:：])", re.IGNORECASE
)


def looks_failed(output: object) -> bool:
    """For a result that has no flag for an error."""
    if isinstance(output, dict):
        return bool(output.get("error") or output.get("isError"))
    text = "\n".join(texts(output))
    if not text.lstrip().startswith("{"):
        return _FAILURE.match(text) is not None
    try:
        return looks_failed(json.loads(text))
    except (ValueError, RecursionError):
        return False


def read(messages: Sequence[object], occurred: int | None = None) -> list[Turn]:
    reader = _Reader(occurred)
    for place, message in enumerate(messages):
        try:
            reader.read(message)
        except InvalidInput as error:
            raise InvalidInput(f"`messages[{place}]` {error.message}") from None
    return reader.dialogue.finish()


class _Reader:
    def __init__(self, occurred: int | None) -> None:
        self.dialogue, self._number = Dialogue(), 0
        self.dialogue.time = occurred
        self.dialogue.begin(0)
        self._tools: dict[str, str] = {}

    def read(self, message: object) -> None:
        if not isinstance(message, dict):
            raise InvalidInput("must be an object with a `role`")
        kind, role = string(message.get("type")), string(message.get("role")).strip().lower()
        content = message.get("content")
        if kind not in ("", "message") and not role and (kind in _UNSPOKEN or "_" in kind):
            self._item(kind, message)
        elif role not in _ROLES:
            raise InvalidInput(f"must have a `role`, one of {', '.join(_ROLES)}")
        elif role in ("tool", "function"):
            self._result(message.get("tool_call_id") or message.get("name"), content)
        elif not isinstance(content, str | list | None):
            raise InvalidInput("must have a `content` that is a string, a list of parts or null")
        elif "content" not in message and (role == "user" or _WORDS & {*map(str.lower, message)}):
            raise InvalidInput("has no `content`")
        elif role == "user":
            self._user(message)
        elif role == "assistant":
            self._assistant(message)

    def _user(self, message: Row) -> None:
        parts = _parts(message)
        results = [part for part in parts if part.get("type") == "tool_result"]
        for result in results:
            self._result(result.get("tool_use_id"), result.get("content"), result.get("is_error"))
        if (text := "\n".join(texts(parts))).strip() or not results:
            self._number += 1
            self.dialogue.begin(self._number)
            self.dialogue.user_said(text)

    def _assistant(self, message: Row) -> None:
        said = [string(message.get("refusal"))]
        for part in _parts(message):
            kind = string(part.get("type"))
            if kind.endswith("tool_use"):
                said = []
                self._call(part.get("id"), part.get("name"), part.get("input"))
            elif kind.endswith("tool_result"):
                content = part.get("content")
                failed = part.get("is_error") or "error_code" in mapping(content)
                self._result(part.get("tool_use_id"), content, failed)
            else:
                said += [*texts([part]), string(part.get("refusal"))]
        self.dialogue.assistant_said("\n".join(filter(None, said)))
        for call in blocks(message.get("tool_calls")):
            given = mapping(call.get("function") or call.get("custom")) or call
            self._call(
                call.get("id"), given.get("name"), given.get("arguments", given.get("input"))
            )
        if call := mapping(message.get("function_call")):
            self._call(call.get("name"), call.get("name"), call.get("arguments"))

    def _item(self, kind: str, item: Row) -> None:
        call_id = item.get("call_id") or item.get("id")
        if kind.endswith("_call_output"):
            self._result(call_id, item.get("output"))
        elif kind.endswith("_call"):
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            self._call(call_id, item.get("name") or kind.removesuffix("_call"), arguments)
            if "call_id" not in item:  # The provider ran it, and no output follows.
                self._result(
                    call_id, None, bool(item.get("error")) or item.get("status") == "failed"
                )

    def _call(self, call_id: object, tool: object, arguments: object) -> None:
        if not string(tool).strip():
            raise InvalidInput("has a tool call with no `name`")
        self._tools[str(call_id)] = string(tool)
        self.dialogue.called(str(call_id), string(tool), arguments)

    def _result(self, call_id: object, output: object, flag: object = None) -> None:
        failed = looks_failed(output) if flag is None else flag
        self.dialogue.answered(str(call_id), "error" if failed else "ok")
        self.dialogue.skill_used(self._tools.get(str(call_id), ""), ok=not failed)


def _parts(message: Row) -> list[Row]:
    """Some libraries give a part as a bare string."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    found = [part for given in parts for part in blocks(given if string(given) else [given])]
    if any(part and "type" not in part for part in found):
        raise InvalidInput("has a part of its `content` with no `type`")
    return found
