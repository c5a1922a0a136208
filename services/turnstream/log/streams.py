"""Reading the records of a stream."""

import re
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.limits import MAX_PAGE
from turnstream.contract.log import RecordPage, Stream
from turnstream.contract.privacy import without_vectors
from turnstream.log.connection import cancellable
from turnstream.log.script import Key, script
from turnstream.log.service import Spec
from turnstream.log.store import CALL_SECONDS, Store

Entry = tuple[bytes, dict[bytes, bytes]]

FORKED = b"forked"
"""The field that marks a copied record, which moves no counter."""
COUNTED_BEFORE = b"2"
"""In that field, in place of a fork's time: it was imported, and retention had counted it."""
START = "0"
"""The position before a stream's first record."""
_RECORD_ID = re.compile(r"[0-9]{1,18}(-[0-9]{1,18})?")
_FOLLOW_MS = 2000


@script
def _can_resume(*, records: Key, position: str) -> int: ...


def position(entry_id: bytes) -> tuple[int, int]:
    time, _, sequence = entry_id.partition(b"-")
    return int(time), int(sequence)


def time_of(entry_id: bytes) -> int:
    return int(entry_id.partition(b"-")[0])


def fields_of(flat: list[bytes]) -> dict[bytes, bytes]:
    """A hash, or an entry's fields, as a script returns them."""
    return dict(zip(flat[::2], flat[1::2], strict=True))


def entries_in(page: list[Any]) -> list[Entry]:
    """A page of a stream, as a script returns it."""
    return [(entry_id, fields_of(flat)) for entry_id, flat in page]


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
    return {"id": entry[0].decode(), **without_vectors(msgspec.json.decode(entry[1][b"data"]))}


class Streams:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def _key(self, stream: Stream) -> str:
        return (await self._store.home_of(stream.id)).records(stream)

    async def length(self, stream: Stream) -> int:
        return int(await self._store.call("XLEN", await self._key(stream)))

    async def can_resume(self, stream: Stream, after: str) -> bool:
        """False after an erase, or when Redis has lost writes. Trimming changes nothing."""
        if after == START:
            return True
        asking = _can_resume(records=await self._key(stream), position=after)
        return bool(await self._store.eval(asking))

    async def committed_since(self, since: int) -> AsyncIterator[dict[str, Any]]:
        """Session by session, each record with its `session_id`. A fork's copies are left out."""
        for keys in await self._store.every_partition():
            # In one call: paging by activity would miss a session that moves meanwhile.
            for name in await self._store.call("ZRANGE", keys.sessions, since, "+inf", "BYSCORE"):
                session = Stream("session", name.decode())
                async for page in pages(self._store, keys.records(session), b"%d" % since):
                    for entry in page:
                        if entry[1].get(FORKED, COUNTED_BEFORE) == COUNTED_BEFORE:
                            yield {"id": "", "session_id": session.id} | _shown(entry)

    async def page(
        self,
        stream: Stream,
        after: str | None = None,
        limit: int = 100,
        *,
        before: str | None = None,
        newest_first: bool = False,
    ) -> RecordPage:
        check_limit(limit)
        for name, record_id in (("after", after), ("before", before)):
            if record_id:
                check_record_id(name, record_id)
        if before and not before.strip("0-"):
            return RecordPage([], None)
        key = await self._key(stream)
        start, end = f"({after}" if after else "-", f"({before}" if before else "+"
        span = ("XREVRANGE", key, end, start) if newest_first else ("XRANGE", key, start, end)
        entries = await self._store.call(*span, "COUNT", limit + 1)
        records = [_shown(entry) for entry in entries[:limit]]
        return RecordPage(records, records[-1]["id"] if len(entries) > limit else None)

    async def latest(self, stream: Stream, limit: int = 100) -> list[dict[str, Any]]:
        """The last records, oldest first."""
        return (await self.page(stream, limit=limit, newest_first=True)).records[::-1]

    async def follow(
        self, stream: Stream, after: str = START
    ) -> AsyncIterator[list[dict[str, Any]]]:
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


class Attachments:
    """Bytes that a commit keeps beside an event's records for a while, such as a vector."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, spec: Spec, stream: Stream, event_id: str) -> bytes | None:
        """None once it has expired."""
        key = (await self._store.home_of(stream.id)).attachment(spec.name, stream, event_id)
        attachment: bytes | None = await self._store.call("GET", key)
        return attachment


def check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_PAGE:
        raise InvalidInput(f"`limit` must be from 1 to {MAX_PAGE}")
