"""A worker's rules, examples and corrections, kept in step with what all replicas share."""

import asyncio
import logging
import threading
from contextlib import suppress

from turnstream.contract.errors import InvalidInput, TurnstreamError, Unavailable
from turnstream.corrections.held import Held
from turnstream.corrections.shelf import Shelf
from turnstream.intent.deciding.choice import Evidence
from turnstream.intent.deciding.classifier import Classifier
from turnstream.intent.document import INTENTS_DOCUMENT, rulebook_of
from turnstream.intent.file import count_examples
from turnstream.intent.local import Reading, Rulebook
from turnstream.intent.matching.examples import Examples, Vectors
from turnstream.log import Log
from turnstream.log.shared import Document
from turnstream.log.worker.pool import Pool
from turnstream.machine.cpus import usable_cpus
from turnstream.models.encoder import load_encoder
from turnstream.settings import Settings

# So long the old set answers, whole, while a new one is fitted; then the new rules go ahead alone.
_OVERLAP_SECONDS = 3.0
_RETRY_SECONDS = 15.0
_CORRECTIONS_SECONDS = 1.0

logger = logging.getLogger(__name__)


class Tiers:
    def __init__(self, settings: Settings, log: Log) -> None:
        self.held = Held(log.counters, Shelf())
        self.book = rulebook_of(None)
        self._examples: Examples | None = None
        self._settings = settings
        self._log = log
        self._vectors: Vectors | None = None
        self._loading = threading.Lock()
        self._waiting_for: str | None = "loading the intents"
        self._failing = False
        # Its own threads, so that a request never queues behind a fit.
        self.pool = Pool(settings.threads or usable_cpus(), "intent")

    @property
    def waiting_for(self) -> str | None:
        unusable = self._vectors is None and self.held.corrections.stored
        return self._waiting_for or (
            "loading the encoder for the corrections" if unusable else None
        )

    @property
    def loading(self) -> bool:
        """What it waits for is work under way, and no fault."""
        return self.waiting_for is not None and not self._failing

    async def prepare(self) -> None:
        if book := await self._compile(await self._log.shared.get(INTENTS_DOCUMENT)):
            self.book = book
        await self.held.refresh()

    async def follow(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._follow_corrections())
            adopting = None
            async for changed in self._log.shared.follow(INTENTS_DOCUMENT):
                if adopting:
                    adopting.cancel()
                adopting = tasks.create_task(self._adopt(changed[INTENTS_DOCUMENT]))

    def classifier(self) -> Classifier:
        return Classifier(self.book, self._examples, self._vectors, self.held.corrections)

    async def evidence(
        self, classifier: Classifier, reading: Reading, encoding: bytes | None, deadline: float
    ) -> Evidence | None:
        """None if the encoder is too busy to give it in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                return await self.pool.run(classifier.evidence, reading, encoding)
        return None

    def vectors(self) -> Vectors:
        """It loads the encoder at first use, so call it in a thread."""
        with self._loading:
            self._vectors = self._vectors or Vectors(load_encoder(self._settings.model_dir))
            return self._vectors

    async def _follow_corrections(self) -> None:
        while True:
            with suppress(Unavailable):
                await self.held.refresh()
            if self._vectors is None and self.held.corrections.stored:
                try:
                    await asyncio.to_thread(self.vectors)
                except TurnstreamError as error:
                    logger.warning("corrections wait for the encoder: %s", error)
                    self._failing = True
                    await asyncio.sleep(_RETRY_SECONDS)
            await asyncio.sleep(_CORRECTIONS_SECONDS)

    async def _compile(self, document: Document | None) -> Rulebook | None:
        try:
            return await asyncio.to_thread(rulebook_of, document)
        except InvalidInput as error:
            self._wait_for(f"the stored intents cannot be used: {error}")
            return None

    async def _adopt(self, document: Document | None) -> None:
        if (book := await self._compile(document)) is None:
            return
        examples = None
        if count_examples(book.intents):
            overlap = _OVERLAP_SECONDS if self._examples else 0
            timer = asyncio.get_running_loop().call_later(overlap, self._use_rules_alone, book)
            try:
                examples = await self._fit_until_done(book)
            finally:
                timer.cancel()
        self.book, self._examples, self._waiting_for = book, examples, None
        self._failing = False

    def _use_rules_alone(self, book: Rulebook) -> None:
        self.book, self._examples = book, None
        self._waiting_for = f"learning from {count_examples(book.intents):,} examples"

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
        return Examples(book.intents, self.vectors(), unwanted)

    def _wait_for(self, cause: str) -> None:
        if cause != self._waiting_for:
            logger.warning("%s", cause)
        self._waiting_for, self._failing = cause, True
