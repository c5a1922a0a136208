"""Finding sessions, at a cost that does not grow with how many there are."""

import asyncio
import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from turnstream.contract.errors import InvalidInput
from turnstream.contract.log import Stream
from turnstream.contract.session import SessionList, SessionOrder, SessionSummary
from turnstream.contract.trouble import TROUBLED
from turnstream.insight import counting, index
from turnstream.insight.days import day_of, start_of
from turnstream.insight.index import TOP_RANK, member
from turnstream.insight.summary import Summary, unpack
from turnstream.insight.views import row_of
from turnstream.insight.zone import read_zone
from turnstream.log.keys import PartitionKeys
from turnstream.log.store import Store
from turnstream.log.streams import check_limit, no_such_session

MOST_EXAMINED = 10_000
"""A page ends early, with a `next`, once this many sessions have failed the other filters."""

Place = tuple[int, bytes]
"""A session's rank, and its id."""


class Filter(NamedTuple):
    labels: Sequence[str] = ()
    """All are needed. The index of the first is read, so the rarest goes first."""
    containing: str = ""
    since: int | None = None
    until: int | None = None
    period: range | None = None
    """Only sessions that the report counts, under these labels, on one of these days."""
    order: SessionOrder = "recent"

    def passes(self, summary: Summary) -> bool:
        until = TOP_RANK if self.until is None else self.until
        missing = set(self.labels).difference(summary.labels)
        return (
            (self.since or 0) <= summary.time < until
            and not (missing and missing - index.labels_of(summary))
            and (self.period is None or _counted_in(self.period, summary, self.labels))
        )


class _Span(NamedTuple):
    """A part of the index: the sessions with a label, or all, from one rank to below another."""

    label: str | None
    bottom: int
    top: int


class Directory:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def summary(self, session_id: str) -> Summary:
        key = (await self._store.home_of(session_id)).summary(session_id)
        return unpack(await self._store.call("GET", key))

    async def completed(self, start: str) -> str:
        """The id of the session that has this id, or else of the only one whose id starts so."""
        if await self._store.call("EXISTS", (await self._store.home_of(start)).summary(start)):
            return start
        first = member(index.BY_ID, 0, start.encode())
        span = (b"[" + first, b"(" + first + b"\xff", "BYLEX", "LIMIT", 0, 3)
        reads = (self._store.call("ZRANGE", keys.index, *span) for keys in self._store.partitions)
        entries = sorted(entry for page in await asyncio.gather(*reads) for entry in page)
        ids = [index.place_of(entry)[1].decode() for entry in entries]
        if len(ids) > 1:
            raise InvalidInput(
                f"several sessions' ids start so, such as {ids[0]!r} and {ids[1]!r}; give more",
                code="ambiguous_session",
            )
        if not ids:
            raise no_such_session()
        return ids[0]

    async def find(self, wanted: Filter, after: str | None = None, limit: int = 50) -> SessionList:
        check_limit(limit)
        await self._store.connect()
        spans = await self._spans(wanted)
        before: Place | None = _place(after) if after else (TOP_RANK, b"")
        found: list[tuple[Place, SessionSummary]] = []
        # One more than the page tells whether there is a next one.
        count, examined, part = limit + 1, 0, wanted.containing.casefold()
        while before and len(found) <= limit and examined < MOST_EXAMINED:
            places, before = await self._places(spans, before, count)
            examined += len(places)
            places = [place for place in places if part in place[1].decode().casefold()]
            while places and len(found) <= limit:
                found += await self._rows(places[:count], wanted)
                places = places[count:]
            count = max(count, min(4 * count, MOST_EXAMINED // len(self._store.partitions)))
        if len(found) > limit:
            before = found[limit - 1][0]
        return SessionList([row for _, row in found[:limit]], _cursor(before) if before else None)

    async def _spans(self, wanted: Filter) -> list[_Span]:
        """Where to look, from the top down."""
        if wanted.order == "trouble":
            lowest = index.trouble_rank(TROUBLED if index.TROUBLED in wanted.labels else 0)
            return [_Span(index.BY_TROUBLE, lowest, TOP_RANK)]
        label = next(iter(wanted.labels), None)
        bottom = min(wanted.since or 0, TOP_RANK)
        top = TOP_RANK if wanted.until is None else min(wanted.until, TOP_RANK)
        if wanted.period is None:
            return [_Span(label, bottom, top)]
        zone = await read_zone(self._store)
        start, stop = (start_of(day, zone) for day in (wanted.period.start, wanted.period.stop))
        return [
            _Span(index.SEVERAL_DAYS, max(bottom, stop), top),
            _Span(label, max(bottom, start), min(top, stop)),
        ]

    async def _places(
        self, spans: list[_Span], before: Place, count: int
    ) -> tuple[list[Place], Place | None]:
        """The next sessions in order, and where to go on from if there may be more."""
        spans = [span for span in spans if (span.bottom, b"") < min(before, (span.top, b""))]
        if not spans:
            return [], None
        span, before = spans[0], min(before, (spans[0].top, b""))
        read = self._any if span.label is None else self._labelled
        pages = await asyncio.gather(
            *(read(keys, span, before, count) for keys in self._store.partitions)
        )
        # Below the end of a full page, that page's partition may hold unread sessions.
        horizon = max((page[-1] for page in pages if len(page) >= count), default=None)
        places = (place for page in pages for place in page if not horizon or place >= horizon)
        return sorted(places, reverse=True), horizon or ((span.bottom, b"") if spans[1:] else None)

    async def _labelled(
        self, keys: PartitionKeys, span: _Span, before: Place, count: int
    ) -> list[Place]:
        label = span.label or ""
        top, bottom = b"(" + member(label, *before), b"[" + member(label, span.bottom)
        entries = await self._store.call(
            "ZRANGE", keys.index, top, bottom, "BYLEX", "REV", "LIMIT", 0, count
        )
        return list(map(index.place_of, entries))

    async def _any(
        self, keys: PartitionKeys, span: _Span, before: Place, count: int
    ) -> list[Place]:
        command = ("ZRANGE", keys.sessions, before[0], span.bottom, "BYSCORE", "REV")
        places: list[Place] = []
        skipped, size = 0, count + 1
        # Scores alone bound the range, so sessions of the cursor's own millisecond come again.
        while len(places) < count:
            flat = await self._store.call(*command, "LIMIT", skipped, size, "WITHSCORES")
            page = zip((int(float(time)) for time in flat[1::2]), flat[::2], strict=True)
            places += (place for place in page if place < before)
            if len(flat) < 2 * size:
                break
            skipped, size = skipped + size, 2 * size
        return places[:count]

    async def _rows(
        self, places: Sequence[Place], wanted: Filter
    ) -> list[tuple[Place, SessionSummary]]:
        homes: dict[PartitionKeys, list[str]] = {}
        for _, name in places:
            homes.setdefault(self._store.partition_for(name.decode()), []).append(name.decode())
        stored: dict[str, Sequence[Any]] = {}

        async def read(keys: PartitionKeys, ids: list[str]) -> None:
            reads = [("XLEN", keys.records(Stream("session", id_))) for id_ in ids]
            replies = await self._store.read(reads + [("GET", keys.summary(id_)) for id_ in ids])
            stored.update({id_: replies[place :: len(ids)] for place, id_ in enumerate(ids)})

        await asyncio.gather(*(read(*home) for home in homes.items()))
        rows = []
        for rank, name in places:
            records, data = stored[name.decode()]
            summary = unpack(data)
            if wanted.order == "recent":
                # Release 923c72a stored no summaries, and listed sessions by its own clock.
                summary = replace(summary, time=rank)
            if records and wanted.passes(summary):
                row = row_of(name.decode(), records, summary, self._store.settings)
                rows.append(((rank, name), row))
        return rows


async def sessions_labelled(store: Store, keys: PartitionKeys, label: str) -> set[str]:
    """All of one partition's, for maintenance."""
    found: set[str] = set()
    start, end = b"[" + member(label, 0), b"(" + member(label, TOP_RANK)
    while page := await store.call("ZRANGE", keys.index, start, end, "BYLEX", "LIMIT", 0, 1000):
        found.update(index.place_of(entry)[1].decode() for entry in page)
        start = b"(" + page[-1]
    return found


def _counted_in(period: range, summary: Summary, labels: Sequence[str]) -> bool:
    """An agent's label picks its tables, as `agent_id` does in the report."""
    if not summary.began or day_of(summary.began, summary.zone) >= period.stop:
        return False
    if summary.settled.time and day_of(summary.settled.time, summary.zone) >= period.start:
        return True
    agent = next((label for label in labels if label.startswith("agent:")), None)
    share = counting.share_by_day(summary)
    fields = {field for day, table, field in share if day in period and table == agent}
    rows = [label for label in labels if label.startswith(counting.ROWS) and label != agent]
    blamed = [row for row in rows if not row.startswith("reason:")]
    for measure, under in ((index.TROUBLED, rows), (index.PUSHBACK, blamed)):
        if measure in labels and not fields >= {f"{measure} {x}" for x in under or [counting.ALL]}:
            return False
    named = ({row, f"requests {row}", f"calls {row}"} for row in rows)
    return bool(fields) and not any(map(fields.isdisjoint, named))


def _cursor(place: Place) -> str:
    return base64.urlsafe_b64encode(msgspec.msgpack.encode(place)).decode().rstrip("=")


def _place(cursor: str) -> Place:
    try:
        place: Place = msgspec.msgpack.decode(base64.urlsafe_b64decode(cursor + "=="), type=Place)
    except (ValueError, msgspec.DecodeError):
        raise InvalidInput("`after` must be the `next` of an earlier page of sessions") from None
    return place
