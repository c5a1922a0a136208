"""Reading the feed: every committed record, in one stream for each partition."""

import asyncio
import base64
import zlib
from collections.abc import AsyncIterator
from time import monotonic
from typing import Any

import msgspec

from turnstream.contract.errors import Gone, InvalidInput
from turnstream.contract.limits import MAX_WAIT_SECONDS
from turnstream.contract.log import FeedPage
from turnstream.contract.privacy import without_vectors
from turnstream.log.script import Key, script
from turnstream.log.store import Store
from turnstream.log.streams import Entry, check_limit, entries_in, pages, position

_POLL_SECONDS = 0.1
_LONGEST_CURSOR_BYTES = 32 * 1024

Position = tuple[int, int]


@script
def _trim_feed(*, feed: Key, trimmed: Key, kept_ms: int) -> None: ...


@script
def _group_lags(*, feed: Key, groups: list[str]) -> list[int]: ...


def shown(entry: Entry) -> dict[str, Any]:
    """A feed entry as users get it: the record, with its id, its session and any notice."""
    entry_id, fields = entry
    notices = fields.keys() - {b"session_id", b"service", b"data"}
    return {
        "id": entry_id.decode(),
        "session_id": fields[b"session_id"].decode() or None,
        **without_vectors(msgspec.json.decode(fields[b"data"])),
        **{name.decode(): msgspec.json.decode(fields[name]) for name in notices},
    }


class Feed:
    def __init__(self, store: Store, hours: float) -> None:
        self._store = store
        self.kept_ms = int(hours * 3600 * 1000)

    async def read(self, after: str | None, limit: int, wait: float) -> FeedPage:
        check_limit(limit)
        if not 0 <= wait <= MAX_WAIT_SECONDS:
            raise InvalidInput(f"`wait` must be from 0 to {MAX_WAIT_SECONDS} seconds")
        count, deadline = len(await self._store.every_partition()), monotonic() + wait
        positions = _positions(after, count)
        # Partitions lie in different Cluster slots, so no one blocking read could cover them.
        while not (entries := await self._next(positions, limit)) and monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return FeedPage(list(map(shown, entries)), _cursor(positions))

    async def latest(self, count: int) -> FeedPage:
        """The last few records, oldest first, and the cursor for those that follow them."""
        entries, ends = list[Entry](), list[Position | None]()
        for keys in await self._store.every_partition():
            newest = ("XREVRANGE", keys.feed, "+", "-", "COUNT", max(count, 1))
            trimmed, page = await self._store.read([("GET", keys.feed_trimmed), newest])
            entries += entries_in(page)
            ends.append(position(page[0][0] if page else trimmed or b"0-0"))
        entries.sort(key=lambda entry: position(entry[0]))
        return FeedPage(list(map(shown, entries[-count:] if count else ())), _cursor(ends))

    async def trim(self) -> None:
        for keys in await self._store.every_partition():
            trim = _trim_feed(feed=keys.feed, trimmed=keys.feed_trimmed, kept_ms=self.kept_ms)
            await self._store.eval(trim)

    async def sessionless_since(self, since: int) -> AsyncIterator[dict[str, Any]]:
        for keys in await self._store.every_partition():
            async for page in pages(self._store, keys.feed, b"%d" % since):
                for entry in page:
                    if not entry[1][b"session_id"]:
                        yield shown(entry)

    async def lags(self, groups: list[str]) -> list[float]:
        """For each consumer group: the age in seconds of its oldest unacknowledged entry."""
        partitions = await self._store.every_partition()
        reads = (_group_lags(feed=keys.feed, groups=groups) for keys in partitions)
        by_partition = await asyncio.gather(*map(self._store.eval, reads))
        return [max(ages) / 1000 for ages in zip(*by_partition, strict=True)]

    async def _next(self, positions: list[Position | None], limit: int) -> list[Entry]:
        """Moves `positions` past what it returns."""
        taken: list[Entry] = []
        unread = list(range(len(positions)))
        while unread and (room := limit - len(taken)):
            count = room // len(unread) + 1
            pages = await asyncio.gather(*(self._page(positions, n, count) for n in unread))
            found = [
                (position(entry[0]), number, entry)
                for number, page in zip(unread, pages, strict=True)
                for entry in page
            ]
            for place, number, entry in sorted(found)[:room]:
                positions[number] = place
                taken.append(entry)
            unread = [n for n, page in zip(unread, pages, strict=True) if len(page) == count]
        return sorted(taken, key=lambda entry: position(entry[0]))

    async def _page(self, positions: list[Position | None], number: int, count: int) -> list[Entry]:
        keys, after = self._store.partitions[number], positions[number]
        start = "({}-{}".format(*after) if after else "-"
        reads = [("GET", keys.feed_trimmed), ("XRANGE", keys.feed, start, "+", "COUNT", count)]
        trimmed, page = await self._store.read(reads)
        if after is None:
            positions[number] = position(trimmed or b"0-0")
        elif trimmed and after < position(trimmed):
            raise Gone(
                "`after` has fallen off the end of the feed, so records were missed; read again "
                "without it, and get older ones with `turnstream records`",
                code="cursor_expired",
            )
        return entries_in(page)


def _cursor(positions: list[Position | None]) -> str:
    packed = zlib.compress(msgspec.msgpack.encode(positions))
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def _positions(cursor: str | None, partitions: int) -> list[Position | None]:
    if not cursor:
        return [None] * partitions
    try:
        packed = base64.urlsafe_b64decode(cursor + "==")
        data = zlib.decompressobj().decompress(packed, _LONGEST_CURSOR_BYTES)
        positions = msgspec.msgpack.decode(data, type=list[Position])
    except (ValueError, zlib.error, msgspec.DecodeError):
        positions = []
    if len(positions) != partitions or not all(0 <= n < 2**63 for each in positions for n in each):
        raise InvalidInput("`after` must be the `next` of an earlier page of this feed")
    return [*positions]
