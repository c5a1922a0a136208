"""The skills service: it wires the handlers to the catalogues, and keeps both up to date."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from turnstream.contract.agents import Acknowledge, FetchListing, FetchPlan
from turnstream.contract.corrections import (
    CorrectSkill,
    SkillCorrected,
    SkillCorrectionWithdrawn,
    WithdrawSkillCorrection,
)
from turnstream.contract.log import Event, Health, Record
from turnstream.contract.skills import FetchAlike, Load, Loaded, Lookup, Search, Searched, Use, Used
from turnstream.log import Log
from turnstream.log.service import Moment, Outcome, Service
from turnstream.settings import Settings
from turnstream.skills import metrics
from turnstream.skills.catalog import maintenance
from turnstream.skills.catalog.storage import DOCUMENTS
from turnstream.skills.fold import SPEC
from turnstream.skills.handlers import alike, correct, load, plan, search
from turnstream.skills.handlers.context import Context

# An encoder that is on disk loads within this. For a download, words serve meanwhile.
_ENCODER_SECONDS = 5.0
_HANDLERS: dict[type[Event], Callable[[Context, Any, Any, Moment], Awaitable[Outcome]]] = {
    Load: load.load,
    Use: load.use,
    Lookup: plan.lookup,
    FetchPlan: plan.plan,
    Acknowledge: plan.acknowledge,
    FetchListing: plan.fetch_listing,
    FetchAlike: alike.alike,
    CorrectSkill: correct.correct,
    WithdrawSkillCorrection: correct.withdraw,
}


class SkillsService(Service):
    spec = SPEC

    def __init__(self, settings: Settings, log: Log) -> None:
        self._wants_encoder = settings.ranker == "hybrid"
        self._context = context = Context(settings, log)
        self.library, self._embedder = context.library, context.embedder

    async def prepare(self) -> None:
        """A new replica takes no partition until it answers as well as the others do."""
        await self.library.load_all()
        if self._wants_encoder:
            for edition in list(self.library.editions.values()):
                await self._embedder.restore(edition)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._embedder.try_loading(), _ENCODER_SECONDS)

    async def run(self) -> None:
        library, embedder, briefs = self.library, self._embedder, self._context.briefs
        jobs = [library.follow(), library.keep_retrying(), maintenance.follow_counters(library)]
        jobs += [maintenance.keep_sweeping(library, briefs), maintenance.keep_trimming(library)]
        jobs += [embedder.keep_loading(), embedder.embed_all()] if self._wants_encoder else []
        jobs += [briefs.write_all()] if briefs else []
        try:
            async with asyncio.TaskGroup() as tasks:
                for job in jobs:
                    tasks.create_task(job)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def handle(self, event: Event, state: Any, moment: Moment) -> Outcome:
        if isinstance(event, Search):
            with metrics.SEARCH_SECONDS.time():
                return await search.search(self._context, event, state, moment)
        return await _HANDLERS[type(event)](self._context, event, state, moment)

    def committed(self, event: Event, records: Sequence[Record]) -> None:
        editions = self.library.editions
        for record in records:
            if isinstance(record, Searched | Loaded | Used) and not record.past:
                metrics.observe(record)
            if isinstance(record, Loaded | Used) and (edition := editions.get(record.catalog)):
                edition.learning.apply(record)
            if isinstance(record, SkillCorrected | SkillCorrectionWithdrawn) and (
                edition := editions.get(record.correction.catalog)
            ):
                edition.learning.held.apply(record)

    def expected_wait(self) -> float:
        return self._embedder.expected_wait()

    def health(self) -> Health:
        editions, wanted = self.library.editions, self._wants_encoder
        items = sum(len(edition.index) for edition in editions.values())
        waiting = sum(map(self._embedder.unembedded, editions.values())) if wanted else 0
        words_only = wanted and self._embedder.encoder is None
        metrics.ITEMS.set(items)
        metrics.UNEMBEDDED.set(waiting)
        metrics.WORDS_ONLY.set(words_only)
        metrics.TOKENS_SAVED.set(sum(edition.tokens_saved for edition in editions.values()))
        note = f"{waiting:,} of {items:,} items are still to be embedded" if waiting else None
        return Health(
            ready=not (words_only or waiting),
            versions={
                DOCUMENTS + catalog: edition.version
                for catalog, edition in editions.items()
                if (edition.embedded if wanted else not edition.skimmed)
            },
            details={"items": items, "unembedded": waiting},
            note=(self._embedder.problem or "the encoder is loading") if words_only else note,
            loading=self._embedder.problem is None,
        )
