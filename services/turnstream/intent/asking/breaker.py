"""The circuit breaker that all replicas share, timed by Redis's clock."""

from typing import Literal, cast

from turnstream.contract.intent import BreakerState
from turnstream.log.script import Key, script
from turnstream.log.store import Store

Ending = Literal["succeeded", "failed", "abandoned"]


@script
def _breaker(*, key: Key, action: str, call: str, duration: int) -> bytes:
    """Returns the state that the caller should act on.

    `duration` is in milliseconds: how long an admitted probe may take, or else the pause.
    """


class Breaker:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def state(self) -> BreakerState:
        return await self._run("read", "-", 0)

    async def admit(self, call: str, seconds: float) -> BreakerState:
        """`half_open` makes this call the one probe, for at most `seconds`."""
        return await self._run("admit", call, seconds)

    async def report(self, call: str, ending: Ending, pause: float) -> BreakerState:
        return await self._run(ending, call, pause)

    async def hold(self, seconds: float) -> None:
        """No replica calls until the pause that the provider asked for is over."""
        await self._run("hold", "-", seconds)

    async def _run(self, action: str, call: str, seconds: float) -> BreakerState:
        await self._store.connect()
        key = self._store.keys.shared("intent:breaker")
        state = await self._store.eval(
            _breaker(key=key, action=action, call=call, duration=int(seconds * 1000))
        )
        return cast(BreakerState, state.decode())
