"""Connections belong to one event loop, so a client keeps a set of them for each loop it meets."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Loops:
    def __init__(self) -> None:
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[dict[str, Any], object]] = {}

    def current(self) -> dict[str, Any]:
        """What the client has made for the running loop, by name."""
        if (loop := asyncio.get_running_loop()) not in self._by_loop:
            for old in [each for each in list(self._by_loop) if each.is_closed()]:
                self._by_loop.pop(old, None)
            values: dict[str, Any] = {}
            closer = _close_with_the_loop(values)
            with suppress(StopIteration):
                closer.asend(None).send(None)
            self._by_loop[loop] = values, closer
        return self._by_loop[loop][0]


async def close_all(values: dict[str, Any]) -> None:
    for value in reversed(list(values.values())):
        if hasattr(value, "close"):
            await value.close()


async def _close_with_the_loop(values: dict[str, Any]) -> AsyncGenerator[None, None]:
    """A loop has no hook for its end, but `asyncio.run` finishes the generators begun in it."""
    try:
        yield
    finally:
        await close_all(values)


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
