"""Reading records across sessions: a range of time, and the feed as it grows."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from turnstream.client.sessions import SessionsClient
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.contract.limits import MAX_PAGE
from turnstream.contract.log import FeedPage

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
        feeds = [keys.feed for keys in await self.log.store.every_partition()]
        return FeedStreams(self.log.store.url, feeds)

    async def tail(self, last: int = 0) -> AsyncIterator[Record]:
        """The feed's `last` few records, then each new one, for ever. Outages are waited out."""
        if not 0 <= last <= MAX_PAGE:
            raise InvalidInput(f"`last` must be from 0 to {MAX_PAGE}")
        page = await self.log.feed.latest(last)
        while True:
            for record in page.records:
                yield record
            try:
                page = await self.feed(page.next, limit=MAX_PAGE, wait=_WAIT_SECONDS)
            except Unavailable:
                page = FeedPage([], page.next)
                await asyncio.sleep(_RETRY_SECONDS)
