"""Lists of chat messages, and files of them."""

import json

import pytest

from tests.support import transcripts as t
from tests.support.skill_files import write
from turnstream.contract.errors import InvalidInput
from turnstream.history import messages
from turnstream.history.sources import conversations

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "退款"}, {"type": "image_url"}]},
    *t.chat_call("c", "find", "Error: no such order"),
    *t.chat_call("c", "find", '{"error": null, "order": 7}'),
    {"role": "assistant", "content": "Refunded."},
]
RESPONSES = [
    {"role": "developer", "content": "Be brief."},
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "退款"}]},
    {"type": "reasoning", "summary": []},
    {"type": "compaction", "encrypted_content": "..."},
    {"type": "function_call", "call_id": "a", "name": "find", "arguments": "{ }"},
    {"type": "function_call_output", "call_id": "a", "output": '{"error": "no such order"}'},
    {"type": "custom_tool_call", "call_id": "b", "name": "find", "input": "{}"},
    {"type": "custom_tool_call_output", "call_id": "b", "output": "Errors: none"},
    {"role": "assistant", "content": [{"type": "output_text", "text": "Refunded."}]},
]
FIRST, SECOND = t.tool_use("find"), t.tool_use("find")
ANTHROPIC = [
    {"role": "user", "content": "退款"},
    {"role": "assistant", "content": [{"type": "text", "text": "Looking."}, FIRST, SECOND]},
    {
        "role": "user",
        "content": [
            t.result_of(SECOND, "Error log attached", is_error=False),
            t.result_of(FIRST, "no such order", is_error=True),
        ],
    },
    {"role": "assistant", "content": [{"type": "thinking"}, {"type": "text", "text": "Refunded."}]},
]


@pytest.mark.parametrize("given", [CHAT, RESPONSES, ANTHROPIC])
def test_every_format_gives_the_same_turn(given):
    (turn,) = messages.read(given)
    assert t.gist([turn]) == [("退款", "find:error", "find:ok", "Refunded.")]
    assert turn.id == 1
    assert turn.calls[0].digest == turn.calls[1].digest is not None


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hello", "must be an object"),
        ({"role": "customer", "content": "hi"}, "must have a `role`"),
        ({"role": "user", "text": "hi"}, "has no `content`"),
        ({"role": "assistant", "text": "hi"}, "has no `content`"),
        ({"role": "user", "content": [{"text": "hi"}]}, "has a part of its `content` with no"),
        ({"role": "user", "content": 7}, "must have a `content`"),
        ({"role": "assistant", "tool_calls": [{"id": "a"}]}, "has a tool call with no `name`"),
    ],
)
def test_a_malformed_message_is_named_with_its_cause(message, cause):
    with pytest.raises(InvalidInput, match=rf"`messages\[1\]` {cause}"):
        messages.read([*t.chat("hi"), message])


ROWS = [
    {"id": "a", "messages": t.chat("x" * 100_000, "Yes."), "rating": "bad", "tags": ["v1"]},
    {"id": "b", "messages": "none"},
    {"id": "c", "messages": t.chat("你好"), "occurred": 1_790_000_000_000},
]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("\n".join(map(json.dumps, ROWS)), 2),
        ("\ufeff[\r\n" + ",\r\n".join(map(json.dumps, ROWS)) + "\r\n]", 3),
        (json.dumps(ROWS, ensure_ascii=False), 1),
        (json.dumps(ROWS, indent=1), 19),
    ],
    ids=["lines", "windows", "one line", "indented"],
)
def test_a_malformed_conversation_is_named_by_its_line_and_the_rest_are_read(tmp_path, text, line):
    path, problems = write(tmp_path / "chats.json", text), []
    first, last = conversations("messages", path, problems.append)
    assert (first.id, first.rating, first.tags, last.started) == (
        "a",
        "bad",
        ("v1",),
        ROWS[2]["occurred"],
    )
    (problem,) = problems
    assert problem.startswith(f"{path}, line {line}: `messages`")


def test_a_list_that_is_cut_short_gives_what_came_before(tmp_path):
    path, problems = write(tmp_path / "chats.json", json.dumps(ROWS[::2], indent=1)[:-20]), []
    assert [each.id for each in conversations("messages", path, problems.append)] == ["a"]
    assert "the conversation at line 19 is not JSON" in problems[0]
