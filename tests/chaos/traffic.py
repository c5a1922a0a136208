"""What the chaos run sends. Each sender returns once its event is accepted, and may be repeated."""

from collections.abc import Callable
from typing import NamedTuple

from tests.support.notes import Note
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import Unavailable
from turnstream.contract.intent import IntentRequest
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


NOTES = [_published("notes", lambda text, **ids: Note(text=text, number=len(text), **ids))]

WITHOUT_A_MODEL = [
    _published("emotion", lambda _, **ids: TurnStopped(text="", **ids)),
    _published("skills", lambda _, **ids: Use(name="slow-query", **ids)),
    _published("intent", lambda _, **ids: IntentRequest(text="fix this bug", **ids, **PATIENT)),
]
WITH_A_MODEL = [
    *2 * [_published("emotion", lambda text, **ids: TurnStopped(text=text, **ids))],
    *2 * [_published("skills", lambda text, **ids: Search(query=text, **ids, **PATIENT))],
    *2 * [_published("intent", lambda text, **ids: IntentRequest(text=text, **ids, **PATIENT))],
    *3 * [Sender(("emotion", "skills", "intent"), _prompt)],
    Sender(("skills",), _feedback),
]
