"""One partition's feed, delivered to one receiver through that receiver's consumer group.

An entry is acknowledged only once the receiver has it. Until then it is pending, and is claimed
again by whichever replica holds the partition.
"""

import asyncio
import logging
from collections.abc import Sequence
from itertools import count
from typing import Any, NoReturn

from redis.exceptions import ResponseError

from turnstream.contract.errors import Unavailable
from turnstream.log.connection import cancellable, is_outage
from turnstream.log.store import Store
from turnstream.log.streams import Entry
from turnstream.relay.messages import Record, messages_of
from turnstream.relay.receivers import NotDelivered, group_of
from turnstream.relay.sender import Sender
from turnstream.relay.subscriber import BATCH, CONSUMER, server_of, subscribed

logger = logging.getLogger(__name__)

CHECK_SECONDS = 2.0
TRIES_BEFORE_MOVING_ON = 3
_LONGEST_CLAIM_PAUSE_SECONDS = 600.0


class Delivery:
    def __init__(self, store: Store, feed: str, sender: Sender) -> None:
        self._store, self._feed, self._sender = store, feed, sender
        self._group = group_of(sender.receiver.name)
        self._busy = asyncio.Lock()

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._serve()
            except Unavailable:
                pass  # The heartbeat reports it.
            except Exception as error:
                # A group that Redis has lost is made again.
                if not (is_outage(error) or str(error).startswith("NOGROUP")):
                    logger.exception("relaying to %s failed", self._sender.receiver.name)
            await asyncio.sleep(CHECK_SECONDS / 2)

    async def _serve(self) -> None:
        """Ends when the feed has moved to another server of a cluster."""
        await self._store.guard(self._create_group())
        await self._claim_pending(only_due=False)
        server = await server_of(self._store, self._feed)
        async with subscribed(self._store.url, server, self._feed, self._group, self._take):
            while server == await server_of(self._store, self._feed):
                await asyncio.sleep(CHECK_SECONDS)
                async with self._busy:
                    await self._claim_pending(only_due=True)

    async def _create_group(self) -> None:
        """From the oldest entry kept, so that nothing depends on when the relay first started."""
        redis: Any = await self._store.connect()
        try:
            await redis.xgroup_create(self._feed, self._group, id="0", mkstream=True)
        except ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise

    async def _take(self, entries: list[Entry]) -> None:
        """If this raises, FastStream moves on, and the entries are claimed later."""
        async with self._busy:
            await self._deliver(entries)

    async def _claim_pending(self, *, only_due: bool) -> None:
        redis: Any = await self._store.connect()
        start = b"-"
        while pending := await self._store.guard(
            redis.xpending_range(self._feed, self._group, start, "+", BATCH)
        ):
            if ids := [each["message_id"] for each in pending if not only_due or _is_due(each)]:
                claiming = redis.xclaim(self._feed, self._group, CONSUMER, 0, ids)
                await self._deliver(await self._store.guard(claiming))
            start = b"(" + pending[-1]["message_id"]

    async def _deliver(self, entries: Sequence[Entry]) -> None:
        receiver, wanted, others = self._sender.receiver, [], []
        for entry_id, fields in entries:
            if records := list(filter(receiver.wants, messages_of((entry_id, fields)))):
                wanted.append((entry_id, records))
            else:
                others.append(entry_id)
        await self._acknowledge(others)
        for first in range(0, len(wanted), receiver.entries_at_once):
            await self._send(dict(wanted[first : first + receiver.entries_at_once]))

    async def _send(self, records: dict[bytes, list[Record]]) -> None:
        """An outage is waited out here, in order. What is refused stays pending, out of the way."""
        for tries in count(1):
            async with self._sender.slot():
                if not (ids := await self._still_pending(list(records))):
                    return
                try:
                    await self._sender.send([record for id_ in ids for record in records[id_]])
                except NotDelivered as failure:
                    if failure.refused and tries >= TRIES_BEFORE_MOVING_ON:
                        return
                    continue
            await self._acknowledge(ids)
            return

    async def _still_pending(self, ids: list[bytes]) -> list[bytes]:
        """Without those that were erased, or delivered by another replica, while we waited."""
        redis: Any = await self._store.connect()
        claiming = redis.xclaim(self._feed, self._group, CONSUMER, 0, ids, justid=True)
        return list(await self._store.guard(cancellable(claiming)))

    async def _acknowledge(self, ids: list[bytes]) -> None:
        if ids:
            await self._store.call("XACK", self._feed, self._group, *ids)


def _is_due(pending: dict[str, Any]) -> bool:
    pause = CHECK_SECONDS * 2 ** min(pending["times_delivered"] - 1, 20)
    return bool(pending["time_since_delivered"] >= 1000 * min(pause, _LONGEST_CLAIM_PAUSE_SECONDS))
