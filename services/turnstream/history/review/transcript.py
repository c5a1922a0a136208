"""A conversation as the page tells it: each turn's records, beside its words if we have them."""

from collections import Counter
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from turnstream.client import Client
from turnstream.contract.limits import MAX_PAGE
from turnstream.history.conversation import Conversation, storable
from turnstream.message import read_message

# Only this much of each text is held, so that a long history fits in memory.
_QUOTED, _GROUPED = 600, 300


class Said(NamedTuple):
    user: str = ""
    request: str = ""
    """The user's own words, without what they pasted."""
    reply: str = ""


Texts = Mapping[int | str | None, Said]
"""Of one conversation, by turn."""


@dataclass
class Exchange:
    """One message of the user's, and what followed it."""

    turn: int | str | None
    time: int
    said: Said
    signal: str | None = None
    intent: str | None = None
    failures: dict[str, Mapping[str, int]] = field(default_factory=dict)
    """The counts of each tool that had an error."""
    interrupted: bool = False
    rated_bad: bool = False
    asked: bool = False
    """False where the host began the turn."""

    @property
    def pushes_back(self) -> bool:
        return self.signal not in (None, "thanks")


def texts_of(conversation: Conversation) -> Texts:
    texts = {}
    for turn in conversation.turns:
        user = storable(turn.user).strip()
        request = read_message(user).request[:_GROUPED]
        reply = storable(turn.reply).strip()
        texts[turn.id] = Said(clipped(user, _QUOTED), request, clipped(reply, _QUOTED))
    return texts


def clipped(text: str, most: int) -> str:
    """The end is kept too, since a question often follows a paste."""
    return text if len(text) <= most else f"{text[: 2 * most // 3]} … {text[-(most // 3) :]}"


async def read_exchanges(client: Client, session_id: str, texts: Texts) -> list[Exchange]:
    """In the order in which they occurred."""
    found: dict[int | str, Exchange] = {}
    async for record in _records(client, session_id):
        kind, turn = record["type"], record.get("turn")
        if kind not in ("turn_scored", "intent_routed", "rated") or (kind, turn) == ("rated", None):
            continue
        time = record.get("occurred") or record["time"]
        exchange = Exchange(turn, time, texts.get(turn, Said()))
        exchange = found.setdefault(record["event_id"] if turn is None else turn, exchange)
        exchange.time = min(exchange.time, time)
        exchange.signal = record.get("signal") or exchange.signal
        exchange.intent = record.get("intent") or exchange.intent
        exchange.asked |= kind == "intent_routed" or record.get("role") == "user"
        exchange.interrupted |= record.get("interrupted", False)
        exchange.rated_bad |= record.get("rating") == "bad"
        tools = record.get("tools", {})
        exchange.failures |= {tool: counts for tool, counts in tools.items() if "errors" in counts}
    places = {turn: place for place, turn in enumerate(texts)}
    return _joined(sorted(found.values(), key=lambda each: (places.get(each.turn, 0), each.time)))


def _joined(exchanges: list[Exchange]) -> list[Exchange]:
    """A turn that the host began goes on with the work that the user last asked for."""
    joined = exchanges[:1]
    for each in exchanges[1:]:
        last = joined[-1]
        if each.asked or not last.asked:
            joined.append(each)
            continue
        last.said = last.said._replace(reply=each.said.reply or last.said.reply)
        last.interrupted |= each.interrupted
        last.rated_bad |= each.rated_bad
        for tool, counts in each.failures.items():
            last.failures[tool] = Counter(last.failures.get(tool)) + Counter(counts)
    return joined


async def _records(client: Client, session_id: str) -> AsyncIterator[dict[str, Any]]:
    after = None
    while True:
        page = await client.records(session_id, after=after, limit=MAX_PAGE)
        for record in page.records:
            yield record
        if (after := page.next) is None:
            return
