"""How far each session has been published, and what its stream already holds.

A stream alone cannot say: erasing and retention take records away, and they must stay away.
"""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from turnstream.client import Client
from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import NotFound
from turnstream.contract.limits import MAX_PAGE
from turnstream.history.conversation import Step
from turnstream.log.shared import ABSENT
from turnstream.skills.catalog.entries import content_hash

TAG = "transcript"

_MOST_SESSIONS = 100_000
# How far a hook's record may lie from the transcript's time of the same message.
_NEAR_MS = 60_000


class Mark(Struct, frozen=True, array_like=True):
    # The time of the session's last step that was read.
    time: int = 0
    # Digests of the skills that were used before it, and that no catalogue had then.
    unknown_skills: frozenset[str] = frozenset()


def digest(*parts: object) -> str:
    return content_hash(encode(parts))[:20]


class Marks:
    """One shared document a host. It holds no text, and names sessions only by digest."""

    def __init__(self, client: Client, host: str) -> None:
        self._shared, self._name = client.log.shared, f"transcripts/{host}"
        self._before: dict[str, Mark] = {}
        self._moved: dict[str, Mark] = {}

    async def read(self) -> None:
        _, self._before = await self._stored()

    def before(self, session_id: str) -> Mark:
        """As it was when this run began."""
        return self._before.get(digest(session_id), Mark())

    def move(self, session_id: str, time: int, unknown_skills: Iterable[str]) -> None:
        moved = self._moved.get(key := digest(session_id), Mark())
        latest = max(time, moved.time, self.before(session_id).time)
        self._moved[key] = Mark(latest, moved.unknown_skills.union(map(digest, unknown_skills)))

    async def save(self) -> None:
        while self._moved:
            version, marks = await self._stored()
            newest = sorted((marks | self._moved).items(), key=lambda item: -item[1].time)
            data = encode(dict(newest[:_MOST_SESSIONS]))
            if await self._shared.put(self._name, data, if_version=version):
                return

    async def _stored(self) -> tuple[str, dict[str, Mark]]:
        document = await self._shared.get(self._name)
        if document is None:
            return ABSENT, {}
        return document.version, decode(document.data, dict[str, Mark])


class Recorded:
    """What a session's stream holds: from its hooks, or from a run that was interrupted."""

    def __init__(self, records: list[dict[str, Any]]) -> None:
        self.exists = bool(records)
        self._event_ids = {record.get("event_id") for record in records}
        self._by_turn: set[tuple[object, ...]] = set()
        self._times: dict[tuple[object, ...], list[int]] = {}
        for record in (record for record in records if TAG not in record.get("tags", ())):
            if record["type"] == "turn_scored":
                what = record.get("role", "assistant"), record["length"]
            elif record["type"] in ("used", "loaded"):
                what = "skill", record["key"]
            else:
                continue
            self._by_turn.add((record.get("turn"), *_within_turn(*what)))
            self._times.setdefault(what, []).append(record.get("occurred") or record["time"])

    @classmethod
    async def read(cls, client: Client, session_id: str) -> "Recorded":
        records: list[dict[str, Any]] = []
        after = None
        try:
            while True:
                page = await client.records(session_id, after=after, limit=MAX_PAGE)
                records += page.records
                if (after := page.next) is None:
                    return cls(records)
        except NotFound:
            return cls(records)

    def holds(self, step: Step, event_id: str | None, key: str) -> bool:
        """`key` is that of a skill's item. Older hosts give their hooks no id for a turn."""
        what = step.kind, key or len(step.text)
        return (
            event_id in self._event_ids
            or (step.turn, *_within_turn(*what)) in self._by_turn
            or any(abs(time - step.place.time) < _NEAR_MS for time in self._times.get(what, ()))
        )


def _within_turn(kind: object, detail: object) -> tuple[object, ...]:
    """A turn has one reply, but may have several messages of the user's, and several skills."""
    return (kind,) if kind == "assistant" else (kind, detail)
