"""A catalogue's items and how they are used, read from Redis with no worker involved."""

import asyncio
from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec import Struct

from turnstream.contract.catalog import CatalogItem, CatalogPage, Funnel, Totals
from turnstream.contract.codec import decode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MAX_CATALOG_ITEMS
from turnstream.log import Log
from turnstream.log.shared import batches
from turnstream.message.text import fold_text, simplified
from turnstream.skills.catalog.entries import Entry, breakage, merge
from turnstream.skills.catalog.storage import Storage
from turnstream.skills.ranking import summary
from turnstream.skills.state.counters import funnel_table, totals_table

T = TypeVar("T")

_SORTS: dict[str, Callable[[Funnel], tuple[int, ...]]] = {
    "used": lambda funnel: (-funnel.loads - funnel.uses, -funnel.matches),
    "name": lambda funnel: (),
    "matches": lambda funnel: (-funnel.matches,),
    "loads": lambda funnel: (-funnel.loads,),
    "failures": lambda funnel: (-funnel.failures,),
}
_FILTERS: dict[str, Callable[[Funnel], bool]] = {
    # An intent, or the model itself, may reach an item that no search has found.
    "never_found": lambda funnel: funnel == Funnel(),
    "never_loaded": lambda funnel: not funnel.loads,
    "failing": lambda funnel: funnel.failures > 0,
}
_FILTERED_CHARACTERS = 2000
_READ_AT_ONCE = 200
# What the filter reads of each item, by content hash, so that only its first use fetches bodies.
_filter_texts: dict[str, str] = {}


class _About(Struct):
    description: str = ""
    trigger: str = ""


async def page(
    log: Log, catalog: str, containing: str, offset: int, limit: int, sort: str, only: str | None
) -> CatalogPage:
    check_page(offset, limit, MAX_CATALOG_ITEMS)
    rank = _chosen("sort", sort, _SORTS)
    passes = _chosen("only", only, _FILTERS) if only else None
    storage = Storage(log)
    sources = (await storage.existing(catalog)).sources
    entries = list((await asyncio.to_thread(merge, sources)).entries.values())
    if words := _folded(containing).split():
        entries = await _containing(storage, entries, words)
    funnels = await read_funnels(log, catalog, [entry.key for entry in entries])
    wanted = [entry for entry in entries if not passes or passes(funnels[entry.key])]
    wanted.sort(key=lambda entry: (rank(funnels[entry.key]), entry.key.casefold(), entry.key))
    offset = within(offset, limit, len(wanted))
    items: list[CatalogItem] = []
    for some in batches(wanted[offset : offset + limit], _READ_AT_ONCE):
        contents = await storage.get(entry.content for entry in some)
        for entry, content in zip(some, contents, strict=True):
            if content:
                item = entry.item(content)
                about = item.name, item.kind, item.server, summary(item), entry.origin
                notes = entry.warning, breakage(entry, sources)
                items.append(CatalogItem(*about, funnels[entry.key], entry.key, *notes))
    totals = await log.counters.read(totals_table(catalog))
    counted = Totals(*(totals[name.encode()] for name in Totals.__struct_fields__))
    shares = {name: sum(map(holds, funnels.values())) for name, holds in _FILTERS.items()}
    return CatalogPage(catalog, len(wanted), tuple(items), counted, offset, **shares)


def check_page(offset: int, limit: int, most: int) -> None:
    if offset < 0 or not 1 <= limit <= most:
        raise InvalidInput(f"`offset` starts at 0, and `limit` is 1 to {most:,}")


def within(offset: int, limit: int, total: int) -> int:
    """Asking past the end gives the last page."""
    return offset if offset < total else max(total - 1, 0) // limit * limit


async def read_funnels(log: Log, catalog: str, keys: list[str]) -> dict[str, Funnel]:
    tables = [funnel_table(catalog, stage) for stage in Funnel.__struct_fields__]
    stages = await log.counters.read_many(tables)
    return {key: Funnel(*(stage[key.encode()] for stage in stages)) for key in keys}


def _chosen(parameter: str, choice: str, choices: Mapping[str, T]) -> T:
    if choice not in choices:
        raise InvalidInput(f"`{parameter}` must be one of: {', '.join(choices)}")
    return choices[choice]


async def _containing(storage: Storage, entries: list[Entry], words: list[str]) -> list[Entry]:
    texts = {entry.content: _filter_texts.get(entry.content, "") for entry in entries}
    for names in batches([name for name, text in texts.items() if not text], _READ_AT_ONCE):
        contents = zip(names, await storage.get(names), strict=True)
        texts |= await asyncio.to_thread(dict, ((n, _text_of(c)) for n, c in contents if c))
    if len(_filter_texts) > MAX_CATALOG_ITEMS:
        _filter_texts.clear()
    _filter_texts.update(texts)

    def has_all(entry: Entry) -> bool:
        text = f"{_folded(entry.key)} {texts[entry.content]}"
        return all(word in text for word in words)

    return await asyncio.to_thread(list, filter(has_all, entries))


def _text_of(content: bytes) -> str:
    about = decode(content, _About)
    return _folded(f"{about.description} {about.trigger}")


def _folded(text: str) -> str:
    return simplified(fold_text(text[:_FILTERED_CHARACTERS]))
