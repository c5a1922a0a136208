"""Changing a partition outside a commit: under a lock, and only if no commit has come between.

A lock lapses by itself if its owner dies.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any, Literal, Self

from turnstream.contract.errors import Unavailable
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import Key, KeyList, MoreKeys, script
from turnstream.log.service import Tally
from turnstream.log.store import Store

LAPSE_MS = 5000
WAIT_SECONDS = 300.0
_RETRY_SECONDS = 0.02

Word = str | bytes | int
Action = Literal["take", "renew", "release"]


@script
def _change(*, keys: MoreKeys, checks: list[Any], commands: list[Any]) -> int: ...


@script
def _lock(*, lock: Key, journal: Key, action: Action, owner: str, lapse_ms: int) -> int:
    """Returns 1 to its owner. The journal lasts only as long as the lock."""


class Change:
    """Commands that run together, and only if all is as expected. Each starts with its key."""

    def __init__(self) -> None:
        self._keys = KeyList()
        self._checks: list[Any] = []
        self._commands: list[Any] = []

    def __len__(self) -> int:
        return len(self._commands)

    def expect(self, reply: Word | None, command: str, key: str) -> Self:
        self._checks.append(("" if reply is None else _word(reply), self._packed(command, key, ())))
        return self

    def add(self, command: str, key: str, *words: Word) -> Self:
        self._commands.append(self._packed(command, key, words))
        return self

    def unlink(self, *keys: str) -> Self:
        self._commands += (self._packed("UNLINK", key, ()) for key in keys)
        return self

    def count(self, key_of: Callable[[str], str], tally: Tally, sign: int = 1) -> Self:
        for (table, field), by in tally.items():
            if by:
                self.add("HINCRBY", key_of(table), field, sign * by)
        return self

    def rename(self, key: str, new_key: str) -> None:
        self._commands.append(["RENAME", self._keys.place(key), self._keys.place(new_key)])

    async def run(self, store: Store) -> bool:
        change = _change(keys=self._keys, checks=self._checks, commands=self._commands)
        return bool(await store.eval(change))

    def _packed(self, command: str, key: str, words: Iterable[Word]) -> list[Any]:
        return [command, self._keys.place(key), *map(_word, words)]


def _word(word: Word) -> str | bytes:
    return str(word) if isinstance(word, int) else word


class Busy(Unavailable):
    code = "maintenance_busy"


class Lock:
    """Every write goes through `apply`, so an owner that was paused too long can do no harm."""

    def __init__(self, store: Store, keys: PartitionKeys) -> None:
        self.store, self.keys, self.owner = store, keys, secrets.token_hex(8)

    async def apply(self, change: Change) -> bool:
        """False when a commit got in between, and the change must be worked out again."""
        if await change.expect(self.owner, "GET", self.keys.lock).run(self.store):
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
        lock, journal = self.keys.lock, self.keys.journal
        ask = _lock(lock=lock, journal=journal, action=action, owner=self.owner, lapse_ms=LAPSE_MS)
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
