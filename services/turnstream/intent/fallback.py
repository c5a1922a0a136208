"""What a client knows of the intent workers and their rules, for when it must answer alone."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from math import inf
from time import monotonic

from turnstream.contract.errors import InvalidInput, TurnstreamError
from turnstream.contract.intent import Intent, IntentSet
from turnstream.intent.document import DEFAULTS_VERSION, INTENTS_DOCUMENT, intents_in_force
from turnstream.intent.file import default_intents
from turnstream.intent.local import Rulebook
from turnstream.intent.policy import Policy, report_of
from turnstream.log import Log

_FRESH_SECONDS = 0.5
_PATIENCE_IN_OUTAGE = 0.1


class LastRules:
    """The last intents fetched, or else the defaults. Their rules answer in an outage."""

    def __init__(self) -> None:
        self.version = DEFAULTS_VERSION
        self._intents: Mapping[str, Intent] | None = None
        self._book: Rulebook | None = None

    def remember(self, fetched: IntentSet) -> None:
        self.version, self._intents = str(fetched.version), fetched.intents

    async def rulebook(self) -> Rulebook:
        if self._book is None or self._book.version != self.version:
            intents = self._intents or default_intents()
            self._book = await asyncio.to_thread(Rulebook, intents, self.version)
        return self._book


class Fallback(LastRules):
    def __init__(self, log: Log) -> None:
        super().__init__()
        self.policies: list[Policy] = []
        """One for each worker that was serving at the last look."""
        self._log = log
        self._seen_at = -inf
        self._look: asyncio.Task[None] | None = None
        self._outage = False

    async def current(self) -> Rulebook:
        """The rules in force now."""
        if self.version != (await self._log.shared.version(INTENTS_DOCUMENT) or DEFAULTS_VERSION):
            with suppress(InvalidInput):  # Those of a newer release: the last ones stay.
                self.remember(await intents_in_force(self._log))
        return await self.rulebook()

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
