"""What a client knows of the intent workers and their rules, for when it must answer alone."""

import asyncio
from contextlib import suppress
from math import inf
from time import monotonic

from turnstream.contract.errors import InvalidInput, TurnstreamError
from turnstream.intent.document import INTENTS_DOCUMENT, rulebook_of
from turnstream.intent.local import Rulebook
from turnstream.intent.policy import Policy, report_of
from turnstream.log import Log

_FRESH_SECONDS = 0.5
_PATIENCE_IN_OUTAGE = 0.1


class Fallback:
    def __init__(self, log: Log) -> None:
        self.policies: list[Policy] = []
        """One for each worker that was serving at the last look."""
        self._log = log
        self._follower = log.shared.follow(INTENTS_DOCUMENT)
        self._following = asyncio.Lock()
        self._book: Rulebook | None = None
        self._seen_at = -inf
        self._look: asyncio.Task[None] | None = None
        self._outage = False

    async def rulebook(self) -> Rulebook:
        """The last rules fetched, or else the defaults."""
        if self._book is None:
            defaults = await asyncio.to_thread(rulebook_of, None)
            self._book = self._book or defaults
        return self._book

    async def current(self) -> Rulebook:
        """The rules in force now."""
        async with self._following:
            for document in (await self._follower.changes()).values():
                with suppress(InvalidInput):  # Those of a newer release: the last ones stay.
                    self._book = await asyncio.to_thread(rulebook_of, document)
        return await self.rulebook()

    def remember(self, book: Rulebook | None) -> None:
        """Rules that this process has just synced; None for the defaults."""
        self._book = book
        # If another process undid this sync before the next look, the old follower would not tell.
        self._follower = self._log.shared.follow(INTENTS_DOCUMENT)

    def recheck_workers(self) -> None:
        self._seen_at = -inf

    async def finds_workers(self, seconds: float) -> bool:
        """Good news is kept for a moment; bad news never, so a new worker is used at once."""
        if self.policies and monotonic() - self._seen_at < _FRESH_SECONDS:
            return True
        if self._look is None or self._look.done():
            self._look = asyncio.create_task(self._refresh())
        look = self._look  # Another caller may start the next one before this one wakes.
        # A Redis that hangs should cost one caller its time, not every caller.
        patience = min(seconds, _PATIENCE_IN_OUTAGE) if self._outage else seconds
        done, _ = await asyncio.wait([look], timeout=patience)
        if not done:
            self._outage = True
            return False
        look.result()
        return bool(self.policies)

    async def _refresh(self) -> None:
        try:
            replicas = await self._log.leases.replicas("intent")
            await self.current()
        except TurnstreamError as error:
            if error.status < 500:  # A wrong setting is the caller's to hear of.
                raise
            self.policies, self._outage = [], True
        else:
            # One that is starting holds no partition, and has not yet reported its details.
            serving = [each for each in replicas if each.partitions and each.health.details]
            self.policies = [report_of(each).policy for each in serving]
            self._seen_at, self._outage = monotonic(), False
