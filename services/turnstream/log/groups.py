"""Reading one partition's feed through a consumer group, which keeps its reader's place."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from redis.exceptions import ResponseError

from turnstream.log.connection import cancellable
from turnstream.log.store import Store
from turnstream.log.streams import Entry
from turnstream.log.subscriber import BATCH, subscribe

# A lease gives each partition to one replica, so they share a name and leave no dead consumers.
_CONSUMER = "relay"


class Pending(NamedTuple):
    id: bytes
    idle_seconds: float
    tries: int


class Group:
    """An entry that was read stays pending until it is acknowledged."""

    def __init__(self, store: Store, feed: str, name: str) -> None:
        self._store, self._feed, self._name = store, feed, name

    async def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        command = getattr(await self._store.connect(), method)
        reply = command(self._feed, self._name, *arguments, **options)
        return await self._store.guard(cancellable(reply))

    async def create(self) -> None:
        """From the oldest entry kept, so that nothing depends on when its reader first started."""
        try:
            await self._call("xgroup_create", id="0", mkstream=True)
        except ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise

    async def read(self, take: Callable[[list[Entry]], Awaitable[None]]) -> None:
        """New entries, until the first error. It never makes the group, which would skip some."""
        await subscribe(
            self._store, self._feed, take, group=self._name, consumer=_CONSUMER, declare=False
        )

    async def pending(self) -> AsyncIterator[list[Pending]]:
        start = b"-"
        while page := await self._call("xpending_range", start, "+", BATCH):
            yield [
                Pending(e["message_id"], e["time_since_delivered"] / 1000, e["times_delivered"])
                for e in page
            ]
            start = b"(" + page[-1]["message_id"]

    async def claim(self, ids: Sequence[bytes]) -> list[Entry]:
        return list(await self._call("xclaim", _CONSUMER, 0, ids)) if ids else []

    async def still_pending(self, ids: Sequence[bytes]) -> list[bytes]:
        """Without those that were erased, or that another replica has acknowledged."""
        return list(await self._call("xclaim", _CONSUMER, 0, ids, justid=True))

    async def acknowledge(self, ids: Sequence[bytes]) -> None:
        if ids:
            await self._call("xack", *ids)
