"""The catalogues as one replica holds them: indexed, and following what Redis stores."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from turnstream.contract.errors import TurnstreamError, Unavailable
from turnstream.contract.skills import Capability
from turnstream.log import Log
from turnstream.log.shared import ABSENT
from turnstream.settings import Settings
from turnstream.skills.catalog.entries import Entry, merge
from turnstream.skills.catalog.item import Item, summary
from turnstream.skills.catalog.listing import savings
from turnstream.skills.catalog.storage import DOCUMENTS, Storage
from turnstream.skills.loading import find_item
from turnstream.skills.ranking.index import Index
from turnstream.skills.state.learning import Learning

logger = logging.getLogger(__name__)

# How long a request waits for a changed catalogue before the old one answers it.
_WAIT_SECONDS = 8.0
_RETRY_SECONDS = 5.0
# With more new text than this, names and descriptions are indexed first: that is ten times faster.
_SKIM_CHARACTERS = 2_000_000


@dataclass(eq=False)
class Edition:
    """One version of one catalogue."""

    version: str
    entries: dict[str, Entry]
    items: dict[str, Item]
    index: Index
    learning: Learning
    tokens_saved: int = 0
    # False while Redis lacks some of its content, as during an import.
    complete: bool = True
    # Its index lacks the new skills' bodies, and a whole one is being built.
    skimmed: bool = False
    embedded: bool = False

    def named(self, name: str) -> list[str]:
        """The keys that `name` may mean, in any case style."""
        return [self.index.keys[row] for row in self.index.rows_called(name)]

    async def find(self, name: str, server: str | None = None) -> Item:
        likely = [self.items[key] for key in self.named(name)]
        if len(likely) == 1 and server in (None, likely[0].server):
            return likely[0]
        # Naming the nearest reads the whole catalogue.
        return await asyncio.to_thread(find_item, self.items, name, server)

    def capability(self, key: str, warm: bool) -> Capability:
        item = self.items[key]
        about = summary(item)
        return Capability(
            name=item.name, kind=item.kind, server=item.server, key=key, summary=about, warm=warm
        )


class _Loading(NamedTuple):
    version: str
    task: asyncio.Task[None]
    started: float


class Library:
    def __init__(self, settings: Settings, log: Log) -> None:
        self._settings, self._log = settings, log
        self._loading: dict[str, _Loading] = {}
        self._nothing = Edition(ABSENT, {}, {}, Index([]), Learning(log.counters, "", False))
        self._last_error = ""
        self.storage = Storage(log)
        self.editions: dict[str, Edition] = {}
        # Set whenever there may be something to embed.
        self.changed = asyncio.Event()

    async def current(self, catalog: str) -> Edition:
        """Redis is asked each time, so that a request sees every sync that ended before it."""
        version = await self.storage.version(catalog)
        if version == ABSENT:
            return self._nothing
        if not self._holds(catalog, version):
            _, task, started = self._start_loading(catalog, version)
            await asyncio.wait([task], timeout=started + _WAIT_SECONDS - time.monotonic())
        if catalog not in self.editions:
            raise Unavailable("the catalogue is still being indexed; try again shortly")
        return self.editions[catalog]

    async def load_all(self) -> None:
        for catalog, version in (await self.storage.versions()).items():
            self._start_loading(catalog, version)
        while tasks := [each.task for each in self._loading.values() if not each.task.done()]:
            await asyncio.wait(tasks)

    async def follow(self) -> None:
        try:
            async for changed in self._log.shared.follow(DOCUMENTS):
                for name, document in changed.items():
                    self._catch_up(
                        name.removeprefix(DOCUMENTS), document.version if document else ABSENT
                    )
        finally:
            for loading in self._loading.values():
                loading.task.cancel()

    async def keep_retrying(self) -> None:
        """A load can fail, or find part of the content missing, with no later change to follow."""
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            versions = await self.storage.versions()
            for catalog in versions.keys() | self.editions.keys():
                self._catch_up(catalog, versions.get(catalog, ABSENT))

    def _catch_up(self, catalog: str, version: str) -> None:
        if not self._is_whole(catalog, version):
            self._start_loading(catalog, version)

    def _holds(self, catalog: str, version: str) -> bool:
        return catalog in self.editions and self.editions[catalog].version == version

    def _is_whole(self, catalog: str, version: str) -> bool:
        edition = self.editions.get(catalog, self._nothing)
        return self._holds(catalog, version) and edition.complete and not edition.skimmed

    def _start_loading(self, catalog: str, version: str) -> _Loading:
        loading = self._loading.get(catalog)
        if loading is None or loading.task.done() or loading.version != version:
            task = asyncio.create_task(self._load_after(catalog, loading))
            self._loading[catalog] = _Loading(version, task, time.monotonic())
        return self._loading[catalog]

    async def _load_after(self, catalog: str, earlier: _Loading | None) -> None:
        if earlier:
            await asyncio.wait([earlier.task])
        try:
            edition = await self._load(catalog)
        except TurnstreamError as error:
            if error.message != self._last_error:
                logger.warning("the catalogue %r was not loaded: %s", catalog, error.message)
            edition, self._last_error = None, error.message
        if self._loading[catalog].task is asyncio.current_task():
            del self._loading[catalog]
            if edition and edition.skimmed:
                self._start_loading(catalog, edition.version)

    async def _load(self, catalog: str) -> Edition | None:
        stored, old = await self.storage.read(catalog), self.editions.get(catalog)
        if stored.version == ABSENT:
            self.editions.pop(catalog, None)
            return None
        if self._is_whole(catalog, stored.version):
            return old
        entries = await asyncio.to_thread(lambda: merge(stored.sources).entries)
        known = old or self._nothing
        kept = {
            key: item for key, item in known.items.items() if entries.get(key) == known.entries[key]
        }
        fresh = await self.storage.items([entries[key] for key in entries if key not in kept])
        items = kept | fresh
        skimmed = sum(len(item.body) for item in fresh.values()) > _SKIM_CHARACTERS
        bare = {key: structs.replace(item, body="") for key, item in fresh.items() if skimmed}
        index = await asyncio.to_thread(self._index, items | bare, known.index)

        if old:
            learning = old.learning
        else:
            learning = Learning(self._log.counters, catalog, self._settings.learning)
            await learning.refresh()
        learning.teach(index)
        complete = stored.complete and len(items) == len(entries)
        if known.complete and not complete:
            logger.warning("Redis lacks part of the catalogue %r; sync it again", catalog)
        saved = savings(entries.values(), stored.sources).saved
        edition = Edition(stored.version, entries, items, index, learning, saved, complete, skimmed)
        self.editions[catalog] = edition
        self.changed.set()
        return edition

    def _index(self, items: dict[str, Item], previous: Index) -> Index:
        index = Index(list(items.values()), previous)
        # Built here, and not by the first search.
        _ = index.bigrams if self._settings.ranker == "bigram" else index.speller
        return index
