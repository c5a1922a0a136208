"""One partition's feed, delivered to one receiver through that receiver's consumer group.

An entry is acknowledged only once the receiver has it. Until then it is pending, and is claimed
again by whichever replica holds the partition.
"""

import asyncio
import logging
from collections.abc import Sequence
from itertools import count
from typing import NoReturn

from turnstream.contract.errors import Unavailable
from turnstream.log.connection import is_outage
from turnstream.log.groups import Group, Pending
from turnstream.log.streams import Entry
from turnstream.relay.http import NotDelivered
from turnstream.relay.messages import Record, messages_of
from turnstream.relay.sender import Sender

logger = logging.getLogger(__name__)

CHECK_SECONDS = 2.0
TRIES_BEFORE_MOVING_ON = 3
_LONGEST_CLAIM_PAUSE_SECONDS = 600.0


class Delivery:
    def __init__(self, group: Group, sender: Sender) -> None:
        self._group, self._sender = group, sender
        self._busy = asyncio.Lock()

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._serve()
            except* Unavailable:
                pass  # The heartbeat reports it.
            except* Exception as errors:
                for error in errors.exceptions:
                    # A group that Redis has lost is made again.
                    if not (is_outage(error) or "NOGROUP" in f"{error} {error.__cause__}"):
                        logger.error("relaying to %s failed", self._sender.name, exc_info=error)
            await asyncio.sleep(CHECK_SECONDS / 2)

    async def _serve(self) -> None:
        await self._group.create()
        await self._claim_pending(only_due=False)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._group.read(self._take))
            while True:
                await asyncio.sleep(CHECK_SECONDS)
                async with self._busy:
                    await self._claim_pending(only_due=True)

    async def _take(self, entries: list[Entry]) -> None:
        async with self._busy:
            await self._deliver(entries)

    async def _claim_pending(self, *, only_due: bool) -> None:
        async for page in self._group.pending():
            ids = [each.id for each in page if not only_due or _is_due(each)]
            await self._deliver(await self._group.claim(ids))

    async def _deliver(self, entries: Sequence[Entry]) -> None:
        sender, wanted, others = self._sender, [], []
        for entry_id, fields in entries:
            if records := list(filter(sender.wants, messages_of((entry_id, fields)))):
                wanted.append((entry_id, records))
            else:
                others.append(entry_id)
        await self._group.acknowledge(others)
        for first in range(0, len(wanted), sender.entries_at_once):
            await self._send(dict(wanted[first : first + sender.entries_at_once]))

    async def _send(self, records: dict[bytes, list[Record]]) -> None:
        """An outage is waited out here, in order. What is refused stays pending, out of the way."""
        for tries in count(1):
            async with self._sender.slot():
                if not (ids := await self._group.still_pending(list(records))):
                    return
                try:
                    await self._sender.send([record for id_ in ids for record in records[id_]])
                except NotDelivered as failure:
                    if failure.then == "set_aside" and tries >= TRIES_BEFORE_MOVING_ON:
                        return
                    if failure.then != "drop":
                        continue
            await self._group.acknowledge(ids)
            return


def _is_due(pending: Pending) -> bool:
    pause = CHECK_SECONDS * 2.0 ** min(pending.tries - 1, 20)
    return pending.idle_seconds >= min(pause, _LONGEST_CLAIM_PAUSE_SECONDS)
