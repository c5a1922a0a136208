"""Reviewing a history: through a pipeline, and back to the words that its records are about."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from turnstream.client import Client
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.contract.trouble import MAX_PERIOD_DAYS, Report
from turnstream.history.conversation import Conversation
from turnstream.history.publishing import Publisher
from turnstream.history.review.findings import Finding
from turnstream.history.review.grouping import Vectors
from turnstream.history.review.page import write_report
from turnstream.history.review.themes import (
    Quote,
    Themes,
    corrections_in,
    find_themes,
    uncovered_in,
)
from turnstream.history.review.transcript import Exchange, Texts, read_exchanges, texts_of
from turnstream.history.review.words import Language
from turnstream.insight.days import UTC, date_of, day_of, period_of
from turnstream.machine.cpus import usable_cpus
from turnstream.models.encoder import REQUEST_TOKENS, load_encoder
from turnstream.settings import Settings


class Review:
    """Make it, `score` a history in an empty pipeline, and `write` the page."""

    def __init__(self, since: str | None, until: str | None) -> None:
        """Either may be left to the history's own end."""
        self._since, self._until, self._zone = since, until, UTC
        # Tomorrow in UTC, since it may be today in the pipeline's zone.
        self._asked = period_of(None, since, until, day_of(_now(), UTC) + 1)
        self._texts: dict[str, Texts] = {}
        self._days: set[int] = set()
        self._turns = 0
        self.progress = "loading the models"

    def note_progress(self, share: float) -> None:
        self.progress = f"scoring: {self._turns:,} turns, {share:.0%} of the history"

    async def score(
        self,
        client: Client,
        conversations: Iterable[Conversation],
        on_problem: Callable[[str], None],
        *,
        search: bool,
    ) -> None:
        self._zone = (await client.report(1)).timezone
        publisher = Publisher(client, search=search, any_skill=True)
        await publisher.publish(self._noting(conversations), on_problem)
        if not self._days:
            raise InvalidInput("there is no conversation in those files; check --from and PATH")
        if not await publisher.scored():
            raise Unavailable("the workers stopped before every turn was scored")

    async def write(
        self, client: Client, path: Path, language: Language | None
    ) -> tuple[Report, list[Finding]]:
        period = self._period()
        if not any(day in period for day in self._days):
            first, last = date_of(min(self._days)), date_of(max(self._days))
            raise InvalidInput(f"no turn is in that period; the history is from {first} to {last}")
        since, until = (date_of(day).isoformat() for day in (period.start, period.stop))
        report = await client.report(since=since, until=until)
        self.progress = "grouping what people said"
        themes = await self._themes(client, period)
        findings = await write_report(
            client, report, path, language, texts=self._texts, themes=themes
        )
        self.progress = f"scored {self._turns:,} turns"
        return report, findings

    def _noting(self, conversations: Iterable[Conversation]) -> Iterator[Conversation]:
        """Those that the period, or the one before it, needs. Their words are kept for quoting."""
        for conversation in conversations:
            now = _now()
            days = {day_of(min(turn.time or now, now), self._zone) for turn in conversation.turns}
            self._days |= days
            if days and self._is_needed(min(days), max(days)):
                known = self._texts.get(conversation.id, {})
                self._texts[conversation.id] = {**known, **texts_of(conversation)}
                self._turns += len(conversation.turns)
                yield conversation

    def _is_needed(self, first: int, last: int) -> bool:
        asked = self._asked
        return first < asked.stop and (not self._since or last >= asked.start - len(asked))

    def _period(self) -> range:
        stop = self._asked.stop if self._until else max(self._days) + 1
        start = self._asked.start if self._since else max(min(self._days), stop - MAX_PERIOD_DAYS)
        return range(start, stop)

    async def _themes(self, client: Client, period: range) -> Themes:
        corrections: list[Quote] = []
        uncovered: list[Quote] = []

        def quotes(session_id: str, exchanges: Iterable[Exchange]) -> Iterator[Quote]:
            for each in exchanges:
                if each.said.request and day_of(min(each.time, _now()), self._zone) in period:
                    yield Quote(session_id, each.said.user, each.said.request)

        for session_id, texts in self._texts.items():
            exchanges = await read_exchanges(client, session_id, texts)
            corrections += quotes(session_id, corrections_in(exchanges))
            uncovered += quotes(session_id, uncovered_in(exchanges))
        return await asyncio.to_thread(_grouped, client.settings, corrections, uncovered)


def _grouped(settings: Settings, corrections: list[Quote], uncovered: list[Quote]) -> Themes:
    encoder = load_encoder(settings.model_dir)

    def encode(texts: list[str]) -> Vectors:
        with ThreadPoolExecutor(settings.threads or usable_cpus()) as pool:
            rows = pool.map(lambda text: encoder.encode([text], REQUEST_TOKENS), texts)
            return np.concatenate([encoder.encode([]), *rows])

    return find_themes(corrections, uncovered, encode)


def _now() -> int:
    return time.time_ns() // 10**6
