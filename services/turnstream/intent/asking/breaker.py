"""The circuit breaker that all replicas share, timed by Redis's clock."""

from typing import Literal, cast

from turnstream.contract.intent import BreakerState
from turnstream.log.script import Key, script
from turnstream.log.store import Store

Ending = Literal["succeeded", "failed", "abandoned"]
Action = Literal["read", "admit", "hold"] | Ending


@script
def _breaker(*, key: Key, action: str, call: str, duration: int) -> bytes:
    """`duration` is in milliseconds."""


class Breaker:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def ask(self, action: Action, call: str = "-", seconds: float = 0) -> BreakerState:
        """Returns the state that the caller should act on.

        `admit` answers `half_open` to make this call the one probe, for at most `seconds`. After
        a call's ending they are the pause, and with `hold` the one that the provider asked for.
        """
        await self._store.connect()
        key = self._store.keys.shared("intent:breaker")
        state = await self._store.eval(
            _breaker(key=key, action=action, call=call, duration=int(seconds * 1000))
        )
        return cast(BreakerState, state.decode())
