"""One maintainer of a partition at a time. A lock lapses by itself if its owner dies."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Literal

from turnstream.contract.errors import Unavailable
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change
from turnstream.log.script import Key, script
from turnstream.log.store import Store

LAPSE_MS = 5000
WAIT_SECONDS = 300.0
_RETRY_SECONDS = 0.02

Action = Literal["take", "renew", "release"]


@script
def _lock(*, lock: Key, journal: Key, action: Action, owner: str, lapse_ms: int) -> int:
    """Returns 1 to its owner. The journal lasts only as long as the lock."""


class Busy(Unavailable):
    code = "maintenance_busy"


class Lock:
    """Every write goes through `apply`, so an owner that was paused too long can do no harm."""

    def __init__(self, store: Store, keys: PartitionKeys) -> None:
        self.store, self.keys = store, keys
        self.key, self.owner = admin_keys.lock(keys), secrets.token_hex(8)

    async def apply(self, change: Change) -> bool:
        """False when a commit got in between, and the change must be worked out again."""
        change.expect(self.owner, "GET", self.key)
        if await change.run(self.store) is not None:
            return True
        await self.confirm()
        return False

    async def confirm(self) -> None:
        """Raises unless it has been held without a break."""
        if not await self.ask("renew"):
            raise Unavailable(
                f"the maintenance lock of partition {self.keys.number} lapsed; try again"
            )

    async def ask(self, action: Action) -> bool:
        journal, owner = self.keys.journal, self.owner
        ask = _lock(lock=self.key, journal=journal, action=action, owner=owner, lapse_ms=LAPSE_MS)
        return bool(await self.store.eval(ask))


@asynccontextmanager
async def locked(
    store: Store, keys: PartitionKeys, seconds: float = WAIT_SECONDS
) -> AsyncIterator[Lock]:
    """Raises `Busy` if another still holds it after `seconds`."""
    lock, deadline = Lock(store, keys), monotonic() + seconds

    async def keep_renewing() -> None:
        while True:
            await asyncio.sleep(LAPSE_MS / 5000)
            with suppress(Unavailable):
                await lock.ask("renew")

    while not await lock.ask("take"):
        if monotonic() >= deadline:
            raise Busy(f"a rebuild or an erase holds partition {keys.number}; try again later")
        await asyncio.sleep(_RETRY_SECONDS)
    renewing = asyncio.create_task(keep_renewing())
    try:
        yield lock
    finally:
        renewing.cancel()
        with suppress(Unavailable):
            await lock.ask("release")
