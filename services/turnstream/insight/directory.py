"""Finding sessions, newest first, at a cost that does not grow with how many there are."""

import asyncio
import base64
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from turnstream.contract.errors import InvalidInput
from turnstream.contract.log import Stream
from turnstream.contract.session import SessionList, SessionSummary
from turnstream.insight.summary import Summary, index_prefix, unpack
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import lua
from turnstream.log.store import Store
from turnstream.log.streams import check_limit

MOST_EXAMINED = 10_000
"""A page ends early, with a `next`, once this many sessions have failed the other filters."""
_END_OF_TIME = 10**14 - 1
_READ_SUMMARIES = lua("read_summaries")

Place = tuple[int, bytes]
"""When a session was last active, and its id."""


class Filter(NamedTuple):
    labels: Sequence[str] = ()
    """All are needed. The index of the first is read, so the rarest goes first."""
    containing: str = ""
    since: int | None = None
    until: int | None = None


class Directory:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def summary(self, session_id: str) -> Summary:
        await self._store.connect()
        key = self._store.partition_for(session_id).summary(session_id)
        return unpack(await self._store.call("GET", key))

    async def find(self, wanted: Filter, after: str | None = None, limit: int = 50) -> SessionList:
        check_limit(limit)
        await self._store.connect()
        until = _END_OF_TIME if wanted.until is None else min(wanted.until, _END_OF_TIME)
        before: Place | None = min((until, b""), _place(after)) if after else (until, b"")
        found: list[SessionSummary] = []
        # One more than the page tells whether there is a next one.
        count, examined, part = limit + 1, 0, wanted.containing.casefold()
        while before and len(found) <= limit and examined < MOST_EXAMINED:
            places, before = await self._places(wanted, before, count)
            examined += len(places)
            places = [place for place in places if part in place[1].decode().casefold()]
            while places and len(found) <= limit:
                found += await self._rows(places[:count], wanted.labels)
                places = places[count:]
            count = max(count, min(4 * count, MOST_EXAMINED // len(self._store.partitions)))
        if len(found) > limit:
            before = (found[limit - 1].last_time, found[limit - 1].session_id.encode())
        return SessionList(found[:limit], _cursor(before) if before else None)

    async def _places(
        self, wanted: Filter, before: Place, count: int
    ) -> tuple[list[Place], Place | None]:
        """The next sessions in order, and where to go on from if there may be more."""
        read = self._labelled if wanted.labels else self._any
        pages = await asyncio.gather(
            *(read(keys, wanted, before, count) for keys in self._store.partitions)
        )
        # Below the end of a full page, that page's partition may hold unread sessions.
        horizon = max((page[-1] for page in pages if len(page) >= count), default=None)
        places = (place for page in pages for place in page if not horizon or place >= horizon)
        return sorted(places, reverse=True), horizon

    async def _labelled(
        self, keys: PartitionKeys, wanted: Filter, before: Place, count: int
    ) -> list[Place]:
        start = index_prefix(wanted.labels[0])
        top = b"(%s%014d%s" % (start, *before)
        bottom = b"[%s%014d" % (start, min(wanted.since or 0, _END_OF_TIME))
        members = await self._store.call(
            "ZRANGE", keys.index, top, bottom, "BYLEX", "REV", "LIMIT", 0, count
        )
        places = (member.removeprefix(start) for member in members)
        return [(int(place[:14]), place[14:]) for place in places]

    async def _any(
        self, keys: PartitionKeys, wanted: Filter, before: Place, count: int
    ) -> list[Place]:
        span = ("ZRANGE", keys.sessions, before[0], wanted.since or 0, "BYSCORE", "REV")
        places: list[Place] = []
        skipped, size = 0, count + 1
        # Scores alone bound the range, so sessions of the cursor's own millisecond come again.
        while len(places) < count:
            flat = await self._store.call(*span, "LIMIT", skipped, size, "WITHSCORES")
            page = zip((int(float(time)) for time in flat[1::2]), flat[::2], strict=True)
            places += (place for place in page if place < before)
            if len(flat) < 2 * size:
                break
            skipped, size = skipped + size, 2 * size
        return places[:count]

    async def _rows(self, places: Sequence[Place], labels: Sequence[str]) -> list[SessionSummary]:
        homes: dict[PartitionKeys, list[str]] = {}
        for _, name in places:
            homes.setdefault(self._store.partition_for(name.decode()), []).append(name.decode())
        stored: dict[str, tuple[int, bytes | None]] = {}

        async def read(keys: PartitionKeys, ids: list[str]) -> None:
            names = [
                *(keys.records(Stream("session", id_)) for id_ in ids),
                *map(keys.summary, ids),
            ]
            stored.update(zip(ids, await self._store.run(_READ_SUMMARIES, names), strict=True))

        await asyncio.gather(*(read(*home) for home in homes.items()))
        rows = []
        for time, name in places:
            records, data = stored[name.decode()]
            summary = unpack(data)
            if records and all(label in summary.indexed for label in labels):
                rows.append(_row(name.decode(), records, time, summary))
        return rows


def _row(session_id: str, records: int, time: int, summary: Summary) -> SessionSummary:
    trouble = summary.trouble.view()
    return SessionSummary(
        session_id,
        records,
        time,
        trouble=trouble.score,
        reasons=trouble.reasons,
        resolved=trouble.resolved,
        emotion=summary.facts.get("assistant"),
        user_emotion=summary.facts.get("user"),
        user_id=next(iter(summary.named("user")), None),
        agent_id=next(iter(summary.named("agent")), None),
        tags=tuple(summary.named("tag")),
    )


def _cursor(place: Place) -> str:
    return base64.urlsafe_b64encode(msgspec.msgpack.encode(place)).decode().rstrip("=")


def _place(cursor: str) -> Place:
    try:
        place: Place = msgspec.msgpack.decode(base64.urlsafe_b64decode(cursor + "=="), type=Place)
    except (ValueError, msgspec.DecodeError):
        raise InvalidInput("`after` must be the `next` of an earlier page of sessions") from None
    return place
