"""Reading records across sessions: a range of time, and the feed as it grows."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from turnstream.client.sessions import SessionsClient
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.contract.limits import MAX_PAGE
from turnstream.contract.log import Stream
from turnstream.log.feed import shown
from turnstream.log.keys import PartitionKeys
from turnstream.log.streams import FORKED, pages

_WAIT_SECONDS = 10
_RETRY_SECONDS = 0.5

Record = dict[str, Any]


class FeedStreams(NamedTuple):
    redis_url: str
    keys: list[str]
    """One Redis stream for each partition."""


def time_of(record: Record) -> int:
    """When it happened, as the report counts it. A host's clock may run ahead."""
    return int(min(record.get("occurred") or record["time"], record["time"]))


class RecordsClient(SessionsClient):
    async def records_between(self, since: int, until: int | None = None) -> AsyncIterator[Record]:
        """What happened from `since` and before `until`, in Unix milliseconds, session by session.

        A fork's copies are left out. Records with no session last as long as the feed keeps them.
        """
        if since < 0 or (until is not None and until <= since):
            raise InvalidInput("`since` must be a time before `until`")
        await self.log.store.connect()
        for keys in self.log.store.partitions:
            async for record in self._committed_since(keys, since):
                if since <= time_of(record) and (until is None or time_of(record) < until):
                    yield record

    async def _committed_since(self, keys: PartitionKeys, since: int) -> AsyncIterator[Record]:
        store, start = self.log.store, b"%d" % since
        # In one call: paging by activity would miss a session that moves meanwhile.
        for name in await store.call("ZRANGE", keys.sessions, since, "+inf", "BYSCORE"):
            session = Stream("session", name.decode())
            async for page in pages(store, keys.records(session), start):
                for entry_id, fields in page:
                    if FORKED not in fields:
                        record = msgspec.json.decode(fields[b"data"])
                        yield {"id": entry_id.decode(), "session_id": session.id, **record}
        async for page in pages(store, keys.feed, start):
            for entry in page:
                if not entry[1][b"session_id"]:
                    yield shown(entry)

    async def feed_streams(self) -> FeedStreams:
        """Where the feed is, for a subscriber of your own."""
        await self.log.store.connect()
        return FeedStreams(self.log.store.url, [keys.feed for keys in self.log.store.partitions])

    async def tail(self, last: int = 0) -> AsyncIterator[Record]:
        """The feed's `last` few records, then each new one, for ever. Outages are waited out."""
        if not 0 <= last <= MAX_PAGE:
            raise InvalidInput(f"`last` must be from 0 to {MAX_PAGE}")
        cursor = await self.log.feed.end()
        latest = await self._latest(last) if last else []
        for record in latest:
            yield record
        # The newest of them may have been committed after the cursor was taken.
        told = {(record["id"], record["event_id"]) for record in latest}
        while True:
            with suppress(Unavailable):
                page = await self.feed(cursor, limit=MAX_PAGE, wait=_WAIT_SECONDS)
                cursor = page.next
                for record in page.records:
                    if (record["id"], record["event_id"]) not in told:
                        yield record
                continue
            await asyncio.sleep(_RETRY_SECONDS)

    async def _latest(self, count: int) -> list[Record]:
        store = self.log.store
        found = await asyncio.gather(
            *(store.call("XREVRANGE", k.feed, "+", "-", "COUNT", count) for k in store.partitions)
        )
        entries = [entry for page in found for entry in page]
        entries.sort(key=lambda entry: tuple(map(int, entry[0].split(b"-"))))
        return list(map(shown, entries[-count:]))
