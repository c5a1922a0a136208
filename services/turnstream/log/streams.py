"""Reading the records of a stream, and the list of sessions."""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.log import RecordPage, SessionSummary, Stream
from turnstream.log.connection import cancellable
from turnstream.log.keys import PartitionKeys
from turnstream.log.shared import EACH_KEY
from turnstream.log.store import CALL_SECONDS, Store

Entry = tuple[bytes, dict[bytes, bytes]]

FORKED = b"forked"
"""The field that marks a copied record, which moves no counter."""
MAX_PAGE = 1000
EVENT_PAGE = 50
"""Events may be a thousand times the size of records."""
_RECORD_ID = re.compile(r"[0-9]{1,18}(-[0-9]{1,18})?")
_FOLLOW_MS = 2000


def time_of(entry_id: bytes) -> int:
    return int(entry_id.partition(b"-")[0])


def check_record_id(name: str, record_id: str) -> None:
    if not _RECORD_ID.fullmatch(record_id):
        raise InvalidInput(f"`{name}` must be a record's id, such as 1766690000000-0")


def no_such_session() -> NotFound:
    advice = "`turnstream session list` shows the recent ones"
    return NotFound(
        f"no session has that id, or it has no record yet; {advice}", code="unknown_session"
    )


async def pages(
    store: Store, key: str, start: bytes = b"-", end: bytes = b"+", size: int = 500
) -> AsyncIterator[list[Entry]]:
    """A Redis stream in pieces, so that neither side is ever held up for long."""
    while page := await store.call("XRANGE", key, start, end, "COUNT", size):
        yield page
        if len(page) < size:
            return
        start = b"(" + page[-1][0]


def _shown(entry: Entry) -> dict[str, Any]:
    return {"id": entry[0].decode(), **msgspec.json.decode(entry[1][b"data"])}


class Streams:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def _key(self, stream: Stream) -> str:
        await self._store.connect()
        return self._store.partition_for(stream.id).records(stream)

    async def length(self, stream: Stream) -> int:
        return int(await self._store.call("XLEN", await self._key(stream)))

    async def holds(self, stream: Stream, record_id: str) -> bool:
        key = await self._key(stream)
        return bool(await self._store.call("XRANGE", key, record_id, record_id, "COUNT", 1))

    async def page(self, stream: Stream, after: str | None = None, limit: int = 100) -> RecordPage:
        _check_limit(limit)
        if after:
            check_record_id("after", after)
        start = f"({after}" if after else "-"
        key = await self._key(stream)
        entries = await self._store.call("XRANGE", key, start, "+", "COUNT", limit + 1)
        records = [_shown(entry) for entry in entries[:limit]]
        return RecordPage(records, records[-1]["id"] if len(entries) > limit else None)

    async def latest(self, stream: Stream, limit: int = 100) -> list[dict[str, Any]]:
        """The last records, oldest first."""
        _check_limit(limit)
        key = await self._key(stream)
        entries = await self._store.call("XREVRANGE", key, "+", "-", "COUNT", limit)
        return [_shown(entry) for entry in reversed(entries)]

    async def follow(self, stream: Stream, after: str = "0") -> AsyncIterator[list[dict[str, Any]]]:
        """Batches of records as they are appended, and an empty one every two quiet seconds."""
        check_record_id("after", after)
        key, redis = await self._key(stream), await self._store.connect()
        while True:
            reading = redis.xread({key: after}, count=200, block=_FOLLOW_MS)
            found: Any = await self._store.guard(
                cancellable(reading), CALL_SECONDS + _FOLLOW_MS / 1000
            )
            records = [_shown(entry) for _, entries in found for entry in entries]
            after = records[-1]["id"] if records else after
            yield records

    async def sessions(self, limit: int = 50) -> list[SessionSummary]:
        """The most recently active first."""
        _check_limit(limit)
        await self._store.connect()
        found = await asyncio.gather(*(self._recent(k, limit) for k in self._store.partitions))
        everything = (summary for summaries in found for summary in summaries)
        return sorted(everything, key=lambda summary: -summary.last_time)[:limit]

    async def _recent(self, keys: PartitionKeys, limit: int) -> list[SessionSummary]:
        flat = await self._store.call("ZRANGE", keys.sessions, 0, limit - 1, "REV", "WITHSCORES")
        if not flat:
            return []
        ids = [session_id.decode() for session_id in flat[::2]]
        streams = [keys.records(Stream("session", session_id)) for session_id in ids]
        lengths = await self._store.run(EACH_KEY, streams, "XLEN")
        return list(map(SessionSummary, ids, lengths, (int(float(time)) for time in flat[1::2])))


def _check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_PAGE:
        raise InvalidInput(f"`limit` must be from 1 to {MAX_PAGE}")
