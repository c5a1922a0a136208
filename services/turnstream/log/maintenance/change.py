"""Several commands on one partition, run together and only if nothing has changed meanwhile."""

from collections.abc import Iterable
from typing import Any

from turnstream.log.script import KeyList, MoreKeys, script
from turnstream.log.store import Store

Word = str | bytes | int


@script
def _change(*, keys: MoreKeys, checks: list[Any], commands: list[Any]) -> list[Any] | None: ...


class Change:
    """Every command's first argument is a key. Replies are raw: a hash comes as a flat list."""

    def __init__(self) -> None:
        self._keys = KeyList()
        self._checks: list[Any] = []
        self._commands: list[Any] = []

    def __len__(self) -> int:
        return len(self._commands)

    def expect(self, reply: Word | None, command: str, key: str, *words: Word) -> None:
        self._checks.append(
            (_word(b"" if reply is None else reply), self._packed(command, key, words))
        )

    def add(self, command: str, key: str, *words: Word) -> None:
        self._commands.append(self._packed(command, key, words))

    def rename(self, key: str, new_key: str) -> None:
        self._commands.append(["RENAME", self._keys.place(key), self._keys.place(new_key)])

    async def run(self, store: Store) -> list[Any] | None:
        """None when something was not as expected, and so nothing was done."""
        return await store.eval(
            _change(keys=self._keys, checks=self._checks, commands=self._commands)
        )

    def _packed(self, command: str, key: str, words: Iterable[Word]) -> list[Any]:
        return [command, self._keys.place(key), *map(_word, words)]


async def read_together(store: Store, commands: Iterable[tuple[Any, ...]]) -> list[Any]:
    """The replies as of one instant, in one round trip."""
    change = Change()
    for command in commands:
        change.add(*command)
    return (await change.run(store) or []) if change else []


def _word(word: Word) -> str | bytes:
    return str(word) if isinstance(word, int) else word
