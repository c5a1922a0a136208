"""Changing a stored catalogue, one source at a time, and reporting what its sources give."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import structs

from turnstream.contract.catalog import CatalogCheck, Push, SyncReport
from turnstream.contract.codec import as_received
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.skills.catalog.entries import Entry, Source, merge, replace_sources
from turnstream.skills.catalog.listing import savings
from turnstream.skills.catalog.sources import read_path, source_name
from turnstream.skills.catalog.sources.pushes import read_push
from turnstream.skills.catalog.sources.reading import OnItem, Reading
from turnstream.skills.catalog.storage import Storage

_WORST_FIRST = ("unreadable", "shadowed", "ignored")


async def sync_paths(
    storage: Storage,
    catalog: str,
    paths: Sequence[Path],
    on_item: OnItem | None,
    server_timeout: float,
) -> SyncReport:
    named = distinct_paths(paths)
    previous = await _previous(storage, catalog, list(named))
    readings = [
        await read_path(path, previous.get(name), on_item=on_item, server_timeout=server_timeout)
        for name, path in named.items()
    ]
    return await _store(storage, catalog, readings)


def distinct_paths(paths: Sequence[Path]) -> dict[str, Path]:
    if not paths:
        raise InvalidInput("name a folder of skills, a list of tools or an MCP configuration")
    return {source_name(path): path for path in paths}


async def sync_push(storage: Storage, push: Push) -> SyncReport:
    # A Struct that was built in Python has not been validated.
    push = as_received(push)
    previous = await _previous(storage, push.catalog, [push.source])
    reading = await asyncio.to_thread(read_push, push, previous.get(push.source))
    return await _store(storage, push.catalog, [reading])


async def remove(storage: Storage, catalog: str, source: str | None) -> SyncReport:
    names = [each.name for each in (await storage.existing(catalog)).sources]
    if source is not None and source not in names:
        raise NotFound("the catalogue has no such source; `turnstream catalog check` lists them")
    return await _change(
        storage, catalog, lambda old: [each for each in old if source not in (None, each.name)]
    )


async def _previous(storage: Storage, catalog: str, names: list[str]) -> dict[str, Source]:
    """Without entries whose content Redis has lost, so that a sync repairs them."""
    sources = [source for source in (await storage.read(catalog)).sources if source.name in names]
    lost = await storage.claim({blob for source in sources for blob in source.blobs()})
    return {
        source.name: structs.replace(
            source, entries=tuple(e for e in source.entries if lost.isdisjoint(e.blobs()))
        )
        for source in sources
    }


async def _store(storage: Storage, catalog: str, readings: list[Reading]) -> SyncReport:
    for reading in readings:
        await storage.add(reading.blobs)
    synced = [reading.source() for reading in readings]
    report = await _change(storage, catalog, lambda old: replace_sources(old, synced))
    return structs.replace(report, failed_sources=failed_sources(readings))


def failed_sources(readings: Sequence[Reading]) -> tuple[str, ...]:
    return tuple(reading.source().name for reading in readings if reading.failed)


async def _change(
    storage: Storage, catalog: str, edit: Callable[[Sequence[Source]], list[Source]]
) -> SyncReport:
    while True:
        stored = await storage.read(catalog)
        sources = edit(stored.sources)
        before, after = merge(stored.sources).entries, merge(sources)
        if await storage.write(catalog, sources, stored.version):
            break
    kept = before.keys() & after.entries.keys()
    return SyncReport(
        catalog,
        items=len(after.entries),
        added=len(after.entries) - len(kept),
        changed=sum(_served(before[key]) != _served(after.entries[key]) for key in kept),
        removed=len(before) - len(kept),
        skipped=after.skipped,
        warnings=after.warnings(),
    )


def _served(entry: Entry) -> object:
    return entry.content, entry.folder, entry.files


def check(catalog: str, sources: Sequence[Source]) -> CatalogCheck:
    """What the sources give and leave out."""
    merged = merge(sources)
    tools = sum(entry.kind == "mcp" for entry in merged.entries.values())
    return CatalogCheck(
        catalog,
        skills=len(merged.entries) - tools,
        tools=tools,
        sources={source.name: len(source.entries) for source in sources},
        skipped=tuple(sorted(merged.skipped, key=lambda each: _WORST_FIRST.index(each.kind))),
        prompt_tokens=savings(merged.entries.values(), sources),
        for_host=any(source.prompt_tokens for source in sources),
        warnings=merged.warnings(),
    )
