"""A worker's rules and classifier, kept in step with the shared document."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from turnstream.contract.errors import InvalidInput, TurnstreamError, Unavailable
from turnstream.cpus import usable_cpus
from turnstream.intent.document import INTENTS_DOCUMENT, rulebook_of
from turnstream.intent.examples import Examples, Vectors
from turnstream.intent.file import count_examples
from turnstream.intent.local import Answer, Rulebook, by_examples, by_rules
from turnstream.intent.rules import Matches
from turnstream.log.shared import SharedState
from turnstream.models.encoder import load_encoder
from turnstream.settings import Settings

# So long the old set answers, whole, while a new one is fitted; then the new rules go ahead alone.
_OVERLAP_SECONDS = 3.0
_RETRY_SECONDS = 15.0
_OUTAGE_SECONDS = 0.25

logger = logging.getLogger(__name__)


class Loaded(NamedTuple):
    book: Rulebook
    examples: Examples | None = None


class Tiers:
    def __init__(self, settings: Settings, shared: SharedState) -> None:
        self.loaded = Loaded(rulebook_of(None))
        self.waiting_for: str | None = "loading the intents"
        self._settings = settings
        self._shared = shared
        self._vectors: Vectors | None = None
        # Its own threads, so that a request never queues behind a fit.
        self._scoring = ThreadPoolExecutor(settings.threads or usable_cpus(), "intent")

    async def load_rules(self) -> None:
        if book := await self._fetch():
            self.loaded = Loaded(book)

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            adopting = None
            async for _ in self._shared.watch(INTENTS_DOCUMENT):
                if adopting:
                    adopting.cancel()
                adopting = tasks.create_task(self._adopt())

    async def second_opinion(
        self, examples: Examples, text: str, matches: Matches, deadline: float
    ) -> Answer:
        """The examples' answer, or the rules' if the classifier is too busy to give one in time."""
        loop = asyncio.get_running_loop()
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                confidences = await loop.run_in_executor(self._scoring, examples.confidences, text)
            return by_examples(matches, confidences, self._settings.intent_threshold)
        return by_rules(matches)

    async def _fetch(self) -> Rulebook | None:
        while True:
            with suppress(Unavailable):
                document = await self._shared.get(INTENTS_DOCUMENT)
                break
            await asyncio.sleep(_OUTAGE_SECONDS)
        try:
            return await asyncio.to_thread(rulebook_of, document)
        except InvalidInput as error:
            self._wait_for(f"the stored intents cannot be used: {error}")
            return None

    async def _adopt(self) -> None:
        if (book := await self._fetch()) is None:
            return
        examples = None
        if count_examples(book.intents):
            overlap = _OVERLAP_SECONDS if self.loaded.examples else 0
            timer = asyncio.get_running_loop().call_later(overlap, self._use_rules_alone, book)
            try:
                examples = await self._fit_until_done(book)
            finally:
                timer.cancel()
        self.loaded, self.waiting_for = Loaded(book, examples), None

    def _use_rules_alone(self, book: Rulebook) -> None:
        self.loaded = Loaded(book)
        self.waiting_for = f"learning from {count_examples(book.intents):,} examples"

    async def _fit_until_done(self, book: Rulebook) -> Examples:
        unwanted = threading.Event()
        try:
            while True:
                try:
                    return await asyncio.to_thread(self._fit, book, unwanted)
                except TurnstreamError as error:
                    self._wait_for(f"only the rules answer, as the encoder is missing: {error}")
                    await asyncio.sleep(_RETRY_SECONDS)
        finally:
            unwanted.set()

    def _fit(self, book: Rulebook, unwanted: threading.Event) -> Examples:
        self._vectors = self._vectors or Vectors(load_encoder(self._settings.model_dir))
        return Examples(book.intents, self._vectors, unwanted)

    def _wait_for(self, cause: str) -> None:
        if cause != self.waiting_for:
            logger.warning("%s", cause)
        self.waiting_for = cause
