"""The encoder's work: queries at once, and items in the background, each only once in all."""

import asyncio
import logging
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Thread
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from turnstream.contract.codec import encode
from turnstream.contract.errors import TurnstreamError, Unavailable
from turnstream.log.shared import batches
from turnstream.log.worker.pool import Pool
from turnstream.machine.cpus import usable_cpus
from turnstream.models.encoder import ENCODER_REVISION, Encoder, load_encoder
from turnstream.settings import Settings
from turnstream.skills.catalog.entries import content_hash
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.ranking.meaning import Vector, embedding_texts

logger = logging.getLogger(__name__)

_Job = tuple[Item, list[str]]

_ITEMS_AT_ONCE = 8
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 5.0, 300.0


def vectors_name(texts: Sequence[str]) -> str:
    """By what is embedded, so that editing a skill's body embeds nothing."""
    return f"vectors/{ENCODER_REVISION}/{content_hash(encode(texts))}"


class Encoded(NamedTuple):
    vectors: Sequence[Vector] = ()
    # The first text's encoding, for the intent worker.
    shared: bytes | None = None


class Embedder:
    def __init__(self, settings: Settings, library: Library) -> None:
        self._model_dir, self._library = settings.model_dir, library
        threads = settings.threads or usable_cpus()
        # More than half the cores would only take turns with the loop and the other workers.
        self._for_queries = Pool(settings.threads or max(threads // 2, 1), "query")
        # Apart, so that a query never queues behind a catalogue.
        self._for_items = ThreadPoolExecutor(max(threads - 1, 1), "embed")
        self._waiting: WeakKeyDictionary[Edition, list[_Job]] = WeakKeyDictionary()
        self._loader: Thread | None = None
        self.encoder: Encoder | None = None
        self.problem: str | None = None

    async def encode(self, texts: Sequence[str], *, share: bool = False) -> Encoded:
        """A request and its steps. It has no vectors while there is no encoder."""
        if self.encoder is None or not texts:
            return Encoded()
        return await self._for_queries.run(_encode, self.encoder, texts, share)

    def expected_wait(self) -> float:
        return self._for_queries.expected_wait()

    async def try_loading(self) -> None:
        """A download can take minutes, so its thread must not hold up the process's exit."""
        if self.encoder is None and not (self._loader and self._loader.is_alive()):
            self._loader = Thread(target=self._load, daemon=True)
            self._loader.start()
        await self.wait_while_loading()

    async def wait_while_loading(self) -> None:
        while self._loader and self._loader.is_alive():
            await asyncio.sleep(0.02)

    def _load(self) -> None:
        try:
            self.encoder = load_encoder(self._model_dir)
            self.problem = None
        except (TurnstreamError, OSError) as error:
            self.problem = f"the encoder is missing, so searches go by words alone: {error}"
            logger.warning("%s", self.problem)

    async def keep_loading(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        while self.encoder is None:
            if not (self._loader and self._loader.is_alive()):
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LAST_RETRY_SECONDS)
            await self.try_loading()
        self._library.changed.set()

    async def restore(self, edition: Edition) -> list[_Job]:
        """Take what Redis already has, and return what it lacks."""
        if edition not in self._waiting:
            items = edition.index.unembedded()
            jobs = await asyncio.to_thread(lambda: [(i, embedding_texts(i)) for i in items])
            lacking = [
                job for some in batches(jobs, 200) for job in await self._take(edition, some)
            ]
            # Replicas that work in different orders share the work.
            random.shuffle(lacking)
            self._waiting[edition] = lacking
            edition.embedded = not lacking
        return self._waiting[edition]

    async def embed_all(self) -> None:
        """Catalogues take turns, so that an edit to a small one never waits for a large one."""
        while True:
            self._library.changed.clear()
            for edition in list(self._library.editions.values()):
                if edition.skimmed:
                    continue
                if (waiting := await self.restore(edition)) and self.encoder:
                    await self._embed(edition, waiting[-_ITEMS_AT_ONCE:], self.encoder)
                    del waiting[-_ITEMS_AT_ONCE:]
                    edition.embedded = not waiting
                    self._library.changed.set()
            await self._library.changed.wait()

    def unembedded(self, edition: Edition) -> int:
        return len(self._waiting.get(edition, edition.items))

    async def _take(self, edition: Edition, jobs: Sequence[_Job]) -> list[_Job]:
        stored = await self._library.storage.get(vectors_name(texts) for _, texts in jobs)
        for job, blob in zip(jobs, stored, strict=True):
            if blob:
                _set_vectors(edition, job, blob)
        return [job for job, blob in zip(jobs, stored, strict=True) if not blob]

    async def _embed(self, edition: Edition, jobs: Sequence[_Job], encoder: Encoder) -> None:
        jobs, loop = await self._take(edition, jobs), asyncio.get_running_loop()
        encodings = [loop.run_in_executor(self._for_items, encoder.encode, job[1]) for job in jobs]
        blobs = {}
        for job, vectors in zip(jobs, await asyncio.gather(*encodings), strict=True):
            blobs[vectors_name(job[1])] = blob = vectors.astype("<f2").tobytes()
            _set_vectors(edition, job, blob)
        # A full Redis costs the next replica some work, and must not cost this one its vectors.
        with suppress(Unavailable):
            await self._library.storage.add(blobs)


def _encode(encoder: Encoder, texts: Sequence[str], share: bool) -> Encoded:
    layers = [encoder.encode_with_middle(text) for text in texts]
    shared = encoder.share(texts[0], layers[0]) if share else None
    return Encoded([last for last, _ in layers], shared)


def _set_vectors(edition: Edition, job: _Job, blob: bytes) -> None:
    item, texts = job
    edition.index.set_vectors(item.key, np.frombuffer(blob, "<f2").reshape(len(texts), -1))
