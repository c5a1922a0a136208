"""The emotion worker: one record for each turn, from the model that the plan asks for."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec

from turnstream.contract.emotion import Moods, TurnScored, TurnStopped
from turnstream.contract.log import Event, Health, Record
from turnstream.contract.models import Trial, TrialRequested
from turnstream.contract.ratings import Rate, Rated
from turnstream.emotion import fold, metrics
from turnstream.emotion.conduct import with_conduct
from turnstream.emotion.models.plan import PLAN_DOCUMENT, read_plan
from turnstream.emotion.models.replica import ReplicaModels
from turnstream.emotion.scoring.language import language_of, text_hash
from turnstream.emotion.scoring.signals import Place
from turnstream.log import Log
from turnstream.log.service import Moment, Outcome, Service
from turnstream.log.shared import ABSENT
from turnstream.machine.cpus import usable_cpus
from turnstream.settings import Settings

_FOLLOW_SECONDS = 0.25


class EmotionService(Service):
    def __init__(self, settings: Settings, log: Log) -> None:
        self.spec = fold.spec(settings)
        self._shared = log.shared
        self._plan = log.shared.follow(PLAN_DOCUMENT)
        self._models = ReplicaModels(settings)
        self._document: tuple[str, bytes | None] = (ABSENT, None)
        self._plan_version = ABSENT
        self._health = Health(ready=False)
        # Texts side by side, each on one thread, use cores better than threads within a text.
        threads = settings.threads or usable_cpus()
        self._pool = ThreadPoolExecutor(threads, "emotion")
        # Enough to keep the pool fed, and so few that none times out while it waits there.
        self.concurrency = 4 * threads

    async def prepare(self) -> None:
        while not await self._follow():
            await asyncio.sleep(_FOLLOW_SECONDS)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_FOLLOW_SECONDS)
            await self._follow()

    async def handle(
        self, event: TurnStopped | TrialRequested | Rate, state: Moods, moment: Moment
    ) -> Outcome:
        if isinstance(event, Rate):
            return Outcome([Rated(rating=event.rating, by=event.by)])
        # Asked for every turn, so that one published after a choice never meets the old model.
        await self._read_plan()
        in_pool = partial(asyncio.get_running_loop().run_in_executor, self._pool)
        if isinstance(event, TrialRequested):
            return Outcome([], await in_pool(self._try, event.text))
        secret = await self._shared.secret()
        return Outcome([await in_pool(self._score, event, _place(event, state), secret)])

    def committed(self, event: Event, records: Sequence[Record]) -> None:
        for record in records:
            if isinstance(record, TurnScored) and not record.past:
                metrics.observe(record)

    def health(self) -> Health:
        return self._health

    async def _read_plan(self) -> None:
        for document in (await self._plan.changes()).values():
            self._document = document or (ABSENT, None)
        # Apart from the fetch, so that a plan that cannot be read is refused every time.
        version, data = self._document
        if version != self._plan_version:
            self._plan_version, self._models.plan = version, read_plan(data)

    async def _follow(self) -> bool:
        """Act on the plan and on what the disk now holds. True if there is a model."""
        await self._read_plan()
        version = self._plan_version
        report, outage = await asyncio.to_thread(self._models.survey)
        metrics.FALLBACK.set(report.falling_back)
        self._health = Health(
            ready=outage is None,
            versions={PLAN_DOCUMENT: version},
            details={"models": msgspec.to_builtins(report)},
            note=outage,
        )
        return outage is None

    def _try(self, text: str) -> Trial:
        return self._models.model().trial(text)

    def _score(self, event: TurnStopped, place: Place, secret: bytes) -> TurnScored:
        model = self._models.model()
        with metrics.INFERENCE_SECONDS.time():
            reading = model.scorer.read(event.text, event.role, place)
        record = TurnScored(
            role=event.role,
            turn=event.turn,
            scores=reading.scores,
            dominant=reading.scores.dominant,
            language=language_of(event.text),
            length=len(event.text),
            text_hash=text_hash(event.text, event.hash_text, secret),
            model=model.id,
            profile=model.profile.name,
            signal=reading.signal,
            apology=reading.apology,
        )
        return with_conduct(record, event)


def _place(turn: TurnStopped, moods: Moods) -> Place:
    """A host that sends only some turns may have left out earlier ones."""
    if turn.in_order and not moods.user.turns:
        return "first"
    return "after_pushback" if moods.pushed_back else "reply"
