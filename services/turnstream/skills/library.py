"""The catalogues as one replica holds them: indexed, and following what Redis stores."""

import asyncio
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass

from turnstream.contract.errors import Conflict, Unavailable
from turnstream.contract.skills import Capability
from turnstream.log import Log
from turnstream.log.shared import ABSENT
from turnstream.settings import Settings
from turnstream.skills.catalog import Entry, merge
from turnstream.skills.listing import savings
from turnstream.skills.ranking import Index, summary
from turnstream.skills.statistics import Statistics
from turnstream.skills.storage import Storage

logger = logging.getLogger(__name__)

# How long a request waits for a changed catalogue before the old one answers it.
_PATIENCE_SECONDS = 8.0
_FOLLOW_SECONDS = 0.2
_RETRY_SECONDS = 5.0


@dataclass(eq=False)
class Edition:
    """One version of one catalogue."""

    version: str
    entries: dict[str, Entry]
    index: Index
    statistics: Statistics
    tokens_saved: int = 0
    # False while Redis lacks some of its content, as during an import.
    complete: bool = True
    embedded: bool = False

    def named(self, name: str) -> list[str]:
        """The keys that `name` may mean, in any case style."""
        if name in self.index.items:
            return [name]
        return [self.index.keys[row] for row in self.index.rows_named(name)]

    def capability(self, key: str, warm: bool) -> Capability:
        item = self.index.items[key]
        about = summary(item)
        return Capability(
            name=item.name, kind=item.kind, server=item.server, key=key, summary=about, warm=warm
        )


class Library:
    def __init__(self, settings: Settings, log: Log) -> None:
        self._settings, self._log = settings, log
        self._loading: dict[str, tuple[str, asyncio.Task[None]]] = {}
        self._nothing = Edition(ABSENT, {}, Index([]), Statistics(log.counters, "", False))
        self._trouble = ""
        self.storage = Storage(log)
        self.editions: dict[str, Edition] = {}
        # Set whenever `editions` changes.
        self.changed = asyncio.Event()

    async def current(self, catalog: str) -> Edition:
        """Redis is asked each time, so that a request sees every sync that ended before it."""
        version = await self.storage.version(catalog)
        if version == ABSENT:
            return self._nothing
        if not self._holds(catalog, version):
            loading = self._start_loading(catalog, version)
            await asyncio.wait([loading], timeout=_PATIENCE_SECONDS)
        if catalog not in self.editions:
            raise Unavailable("the catalogue is still being indexed; try again shortly")
        return self.editions[catalog]

    async def load_all(self) -> None:
        versions = await self.storage.versions()
        if tasks := [self._start_loading(*each) for each in versions.items()]:
            await asyncio.wait(tasks)

    async def follow(self) -> None:
        known: Mapping[str, str] = {}
        retried = time.monotonic()
        try:
            while True:
                versions = await self.storage.versions()
                if retry := time.monotonic() - retried > _RETRY_SECONDS:
                    retried = time.monotonic()
                for catalog in versions.keys() | self.editions.keys():
                    version = versions.get(catalog, ABSENT)
                    whole = self._holds(catalog, version) and self.editions[catalog].complete
                    if not whole and (retry or version != known.get(catalog)):
                        self._start_loading(catalog, version)
                known = versions
                await asyncio.sleep(_FOLLOW_SECONDS)
        finally:
            for _, task in self._loading.values():
                task.cancel()

    def _holds(self, catalog: str, version: str) -> bool:
        return catalog in self.editions and self.editions[catalog].version == version

    def _start_loading(self, catalog: str, version: str) -> asyncio.Task[None]:
        wanted, task = self._loading.get(catalog, (None, None))
        if task is None or task.done() or wanted != version:
            task = asyncio.create_task(self._load_after(catalog, task))
            self._loading[catalog] = version, task
        return task

    async def _load_after(self, catalog: str, earlier: asyncio.Task[None] | None) -> None:
        try:
            if earlier:
                await asyncio.wait([earlier])
            await self._load(catalog)
        except (Unavailable, Conflict) as error:
            if error.message != self._trouble:
                logger.warning("the catalogue %r was not loaded: %s", catalog, error.message)
            self._trouble = error.message
        finally:
            if self._loading.get(catalog, (None, None))[1] is asyncio.current_task():
                del self._loading[catalog]

    async def _load(self, catalog: str) -> None:
        stored, old = await self.storage.read(catalog), self.editions.get(catalog)
        if stored.version == ABSENT:
            self.editions.pop(catalog, None)
            return
        if old and old.complete and old.version == stored.version:
            return
        entries = merge(stored.sources).entries
        known = old or self._nothing
        items = {
            key: item
            for key, item in known.index.items.items()
            if entries.get(key) == known.entries[key]
        }
        fresh = [entry for key, entry in entries.items() if key not in items]
        contents = zip(fresh, await self.storage.get(e.content for e in fresh), strict=True)

        def build() -> Index:
            items.update({entry.key: entry.item(content) for entry, content in contents if content})
            index = Index(list(items.values()), old.index if old else None)
            if self._settings.ranker == "bigram":
                index.bigrams  # noqa: B018 (built here, and not by the first search)
            return index

        index = await asyncio.to_thread(build)
        if old:
            statistics = old.statistics
        else:
            statistics = Statistics(self._log.counters, catalog, self._settings.learning)
            await statistics.refresh()
        statistics.teach(index)
        complete = stored.complete and len(items) == len(entries)
        if not complete:
            logger.warning("Redis lacks part of the catalogue %r; sync it again", catalog)
        saved = savings(entries.values()).saved
        self.editions[catalog] = Edition(
            stored.version, entries, index, statistics, saved, complete
        )
        self.changed.set()
