"""Serving one partition for as long as its lease is held."""

import asyncio
import logging
from contextlib import suppress
from time import monotonic

from turnstream.contract.errors import Unavailable
from turnstream.log.connection import is_outage
from turnstream.log.keys import PartitionKeys
from turnstream.log.worker.context import Context
from turnstream.log.worker.handling import Handling
from turnstream.log.worker.lanes import Lanes, Stale

logger = logging.getLogger(__name__)

GRACE_SECONDS = 10.0
_RESTART_SECONDS = 0.25


class Partition:
    def __init__(self, context: Context, keys: PartitionKeys, inherited_ms: int = 0) -> None:
        """`inherited_ms` is when it was taken from a replica that died."""
        self._context, self._keys = context, keys
        self._handling = Handling(context, keys, inherited_ms)
        self._lanes = Lanes(context, keys, self._handling)
        self._task = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        while not self._lanes.closing:
            started = monotonic()
            try:
                await self._lanes.run()
            except* (Stale, Unavailable):
                pass
            except* Exception as group:
                for error in group.exceptions:
                    if not is_outage(error):
                        logger.error("partition %d starts over", self._keys.number, exc_info=error)
            if not self._lanes.closing:
                self._lanes = Lanes(self._context, self._keys, self._handling)
                await asyncio.sleep(started + _RESTART_SECONDS - monotonic())

    async def close(self) -> None:
        """Finish what is in flight, and start nothing more."""
        self._lanes.closing = True
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                while self._lanes.in_flight and not self._task.done():
                    await asyncio.sleep(0.01)
        self._task.cancel()
        await asyncio.wait([self._task])
