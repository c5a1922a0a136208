"""A copy of a gateway's intents, whose rules answer while it cannot be reached."""

import asyncio
from contextlib import suppress
from math import inf
from time import monotonic

from turnstream.client.http import Gateway
from turnstream.contract.errors import TurnstreamError
from turnstream.contract.intent import IntentSet
from turnstream.intent.document import rulebook_of
from turnstream.intent.local import Rulebook

_FRESH_SECONDS = 60.0
_AFTER_FAILURE_SECONDS = 5.0
_FETCH_SECONDS = 2.0


class RemoteRules:
    def __init__(self) -> None:
        self._fetched: IntentSet | None = None
        self._book: Rulebook | None = None
        self._due = -inf

    def saw_version(self, version: str) -> None:
        if self._fetched and self._fetched.version != version:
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
            if fetched != self._fetched:
                self._fetched, self._book = fetched, None
            self._due = monotonic() + _FRESH_SECONDS

    async def rulebook(self) -> Rulebook:
        """The last rules fetched, or else the defaults. They are compiled only in an outage."""
        book = self._book = self._book or await asyncio.to_thread(self._compile)
        return book

    def _compile(self) -> Rulebook:
        if self._fetched is None:
            return rulebook_of(None)
        return Rulebook(self._fetched.intents, str(self._fetched.version))
