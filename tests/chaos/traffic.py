"""What the chaos run sends. Each sender returns once its event is accepted, and may be repeated."""

from collections.abc import Callable
from typing import NamedTuple

from tests.support.notes import Note
from turnstream.contract.calls import Call
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import Unavailable
from turnstream.contract.intent import IntentRequest
from turnstream.contract.ratings import Rate
from turnstream.contract.skills import Search, Use

TEXTS = [
    "I am so sorry.",
    "太好了，成功了！",
    "my postgres query is slow",
    "写周报",
    "还是不行，转人工",
]
# Requests get their longest duration, so that none is rightly dropped.
PATIENT = {"timeout_ms": 600_000}
CALLS = (
    Call("Read"),
    Call("Bash", "error", "a"),
    Call("Bash", "error", "a"),
    Call("Edit", "rejected"),
)
CHATS = "chat/"
"""Sessions whose ids start with this are sent as whole lists of messages."""


class Sender(NamedTuple):
    services: tuple[str, ...]
    """Each of these makes one record of it."""
    send: Callable


def _published(service, make):
    return Sender((service,), lambda client, text, **ids: client.publish(make(text, **ids)))


async def _prompt(client, text, session_id, **ids):
    if (await client.prompt(session_id, text, timeout=10, **ids)).missing:
        raise Unavailable("a part of the prompt was not served")


def _feedback(client, text, **ids):
    return client.feedback(text, skill="slow-query", **ids)


def _rating(text, **ids):
    by = "reviewer" if text.isascii() else "user"
    return Rate(rating="good" if TEXTS.index(text) < 2 else "bad", by=by, **ids)


def exchange(number):
    """A conversation's next messages. The checker knows each turn by its length."""
    call = {"id": f"c{number}", "function": {"name": "Bash", "arguments": "{}"}}
    return [
        {"role": "user", "content": "again"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": "Error: no"},
        {"role": "assistant", "content": "Done" + "." * number},
    ]


def _conversation(client, messages, session_id):
    return client.publish_conversation(session_id, messages)


CONVERSATION = Sender((), _conversation)

NOTES = [_published("notes", lambda text, **ids: Note(text=text, number=len(text), **ids))]

WITHOUT_A_MODEL = [
    _published("emotion", lambda _, **ids: TurnStopped(text="", **ids)),
    _published("skills", lambda _, **ids: Use(name="slow-query", **ids)),
    _published("intent", lambda _, **ids: IntentRequest(text="fix this bug", **ids, **PATIENT)),
    _published("emotion", lambda _, **ids: TurnStopped(text="", calls=CALLS, **ids)),
    _published("emotion", lambda _, **ids: TurnStopped(text="", interrupted=True, **ids)),
    _published("emotion", _rating),
    _published("emotion", lambda text, **ids: _rating(text, past=True, **ids)),
    _published("skills", lambda _, **ids: Use(name="slow-query", past=True, user_id="ann", **ids)),
]
WITH_A_MODEL = [
    *2 * [_published("emotion", lambda text, **ids: TurnStopped(text=text, **ids))],
    *2 * [_published("skills", lambda text, **ids: Search(query=text, **ids, **PATIENT))],
    *2 * [_published("intent", lambda text, **ids: IntentRequest(text=text, **ids, **PATIENT))],
    *3 * [Sender(("emotion", "skills", "intent"), _prompt)],
    Sender(("skills",), _feedback),
    _published(
        "emotion", lambda text, **ids: TurnStopped(text=text, role="user", past=True, **ids)
    ),
    _published("skills", lambda text, **ids: Search(query=text, past=True, **ids, **PATIENT)),
    CONVERSATION,
]
