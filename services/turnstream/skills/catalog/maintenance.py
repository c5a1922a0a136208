"""Background work: following the counters, and freeing what is no longer needed."""

import asyncio
import time
from contextlib import suppress

from turnstream.contract.errors import Conflict, Unavailable
from turnstream.skills.catalog.embedding import vectors_name
from turnstream.skills.catalog.library import Library
from turnstream.skills.loading.brief_writer import Briefs
from turnstream.skills.ranking.meaning import embedding_texts

_REFRESH_SECONDS = 1.0
# Large counters are read less often, so that reading them takes this share of the time at most.
_DUTY = 0.05
_TRIM_SECONDS = 5.0
_SWEEP_SECONDS = 600.0


async def follow_counters(library: Library) -> None:
    while True:
        started = time.monotonic()
        for edition in list(library.editions.values()):
            await edition.learning.refresh()
        await asyncio.sleep(max(_REFRESH_SECONDS, (time.monotonic() - started) / _DUTY))


async def keep_trimming(library: Library) -> None:
    while True:
        await asyncio.sleep(_TRIM_SECONDS)
        for edition in list(library.editions.values()):
            # An admin command may hold the partitions; the next round tries again.
            with suppress(Unavailable, Conflict):
                await edition.learning.trim()


async def keep_sweeping(library: Library, briefs: Briefs | None) -> None:
    """A sweep that a sync overtook is made good by the next, long before anything expires."""
    swept = None
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        versions = await library.storage.versions()
        # What a newer release needs is not for this one to judge.
        with suppress(Conflict):
            if versions != swept and await sweep(library, briefs):
                swept = versions


async def sweep(library: Library, briefs: Briefs | None) -> bool:
    """False if this replica is behind, and so cannot tell what is needed."""
    needed: set[str] = set()
    for catalog in await library.storage.versions():
        stored, edition = await library.storage.read(catalog), library.editions.get(catalog)
        if not (edition and edition.complete and edition.version == stored.version):
            return False
        needed.update(stored.hashes, *(source.blobs() for source in stored.sources))
        names = map(vectors_name, map(embedding_texts, edition.items.values()))
        needed.update(await asyncio.to_thread(list, names))
        if briefs:
            needed.update(map(briefs.name, edition.entries.values()))
    await library.storage.sweep(needed)
    return True
