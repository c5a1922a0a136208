"""Connections belong to one event loop, so a client keeps a set of them for each loop it meets."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

T = TypeVar("T")


@runtime_checkable
class Closable(Protocol):
    async def close(self) -> None: ...


class LoopValues(dict[str, Any]):
    """What a client has made for one loop, by name."""

    async def close(self) -> None:
        for value in reversed(list(self.values())):
            if isinstance(value, Closable):
                await value.close()


class Loops:
    def __init__(self) -> None:
        self._attached: dict[asyncio.AbstractEventLoop, tuple[LoopValues, object]] = {}
        self._unattached: list[LoopValues] = []

    def current(self) -> LoopValues:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return self._outside_a_loop()
        return (self._attached.get(loop) or self._attach(loop))[0]

    def _outside_a_loop(self) -> LoopValues:
        """What is made before any loop runs goes to the first loop that asks."""
        for loop, (values, _) in reversed(list(self._attached.items())):
            if not loop.is_closed():
                return values
        if not self._unattached:
            self._unattached.append(LoopValues())
        return self._unattached[0]

    def _attach(self, loop: asyncio.AbstractEventLoop) -> tuple[LoopValues, object]:
        for old in [each for each in list(self._attached) if each.is_closed()]:
            self._attached.pop(old, None)
        try:
            values = self._unattached.pop()
        except IndexError:
            values = LoopValues()
        closer = _close_with_the_loop(values)
        with suppress(StopIteration):
            closer.asend(None).send(None)
        self._attached[loop] = values, closer
        return values, closer


async def _close_with_the_loop(values: LoopValues) -> AsyncGenerator[None, None]:
    """A loop has no hook for its end, but `asyncio.run` finishes the generators begun in it."""
    try:
        yield
    finally:
        await values.close()


class per_loop(Generic[T]):
    """A `cached_property` of a client with one value for each loop. It is closed if it can be."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make, self._name = make, make.__name__
        self.__doc__ = make.__doc__

    def __get__(self, client: Any, owner: type | None = None) -> T:
        if client is None:
            return self  # type: ignore[return-value]
        values = client._loops.current()
        if self._name not in values:
            values[self._name] = self._make(client)
        value: T = values[self._name]
        return value
