"""Reading records across sessions: a range of time, and the feed as it grows."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

from turnstream.client.sessions import SessionsClient
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.contract.limits import MAX_PAGE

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
        log = self.log
        for records in (log.streams.committed_since(since), log.feed.sessionless_since(since)):
            async for record in records:
                if since <= time_of(record) and (until is None or time_of(record) < until):
                    yield record

    async def feed_streams(self) -> FeedStreams:
        """Where the feed is, for a subscriber of your own."""
        await self.log.store.connect()
        return FeedStreams(self.log.store.url, [keys.feed for keys in self.log.store.partitions])

    async def tail(self, last: int = 0) -> AsyncIterator[Record]:
        """The feed's `last` few records, then each new one, for ever. Outages are waited out."""
        if not 0 <= last <= MAX_PAGE:
            raise InvalidInput(f"`last` must be from 0 to {MAX_PAGE}")
        cursor = await self.log.feed.end()
        latest = await self.log.feed.latest(last) if last else []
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
