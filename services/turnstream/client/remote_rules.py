"""When to fetch a gateway's intents, whose rules answer while it cannot be reached."""

from contextlib import suppress
from math import inf
from time import monotonic

from turnstream.client.http import Gateway
from turnstream.contract.errors import TurnstreamError
from turnstream.contract.intent import IntentSet
from turnstream.intent.fallback import LastRules

_FRESH_SECONDS = 60.0
_AFTER_FAILURE_SECONDS = 5.0
_FETCH_SECONDS = 2.0


class RemoteRules(LastRules):
    _due = -inf

    def saw_version(self, version: str) -> None:
        if version != self.version:
            self._due = -inf

    async def refresh(self, gateway: Gateway, seconds: float) -> None:
        """Within a call, not behind it: a task would end with the caller's `asyncio.run`."""
        if monotonic() < self._due or seconds <= 0:
            return
        self._due = monotonic() + _AFTER_FAILURE_SECONDS
        with suppress(TurnstreamError):
            fetched = await gateway.call(
                "GET", "/v1/intents", IntentSet, seconds=min(seconds, _FETCH_SECONDS), pauses=()
            )
            self.remember(fetched)
            self._due = monotonic() + _FRESH_SECONDS
