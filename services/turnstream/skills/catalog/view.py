"""A stored catalogue as its author sees it, read from Redis with no worker involved."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Self, TypeVar

from msgspec import json

from turnstream.contract.catalog import (
    CatalogItem,
    CatalogPage,
    Confusion,
    Funnel,
    ItemDetail,
    Totals,
)
from turnstream.contract.codec import decode
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.feedback import Correction
from turnstream.contract.limits import MAX_CATALOG_ITEMS
from turnstream.contract.skills import Alike, Load
from turnstream.log import Log
from turnstream.log.counters import Counters
from turnstream.log.shared import batches
from turnstream.message.text import one_spelling
from turnstream.skills.catalog.entries import Entry, Source, breakage, merge
from turnstream.skills.catalog.item import Item, summary
from turnstream.skills.catalog.storage import Storage
from turnstream.skills.loading import find_item, load_item
from turnstream.skills.loading.written_brief import brief_name
from turnstream.skills.state.counters import confusions_table, funnel_table, totals_table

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


class View(NamedTuple):
    catalog: str
    sources: Sequence[Source]
    entries: dict[str, Entry]
    storage: Storage
    counters: Counters

    @classmethod
    async def of(cls, log: Log, catalog: str) -> Self:
        storage = Storage(log)
        sources = (await storage.existing(catalog)).sources
        merged = await asyncio.to_thread(merge, sources)
        return cls(catalog, sources, merged.entries, storage, log.counters)

    async def page(
        self, containing: str, offset: int, limit: int, sort: str, only: str | None
    ) -> CatalogPage:
        rank = _chosen("sort", sort, _SORTS)
        passes = _chosen("only", only, _FILTERS) if only else None
        words = one_spelling(containing[:_FILTERED_CHARACTERS]).split()
        funnels = await self._funnels(await self._containing(words) if words else self.entries)
        keys = [key for key in funnels if not passes or passes(funnels[key])]
        keys.sort(key=lambda key: (rank(funnels[key]), key.casefold(), key))
        offset, shown = page_of(keys, offset, limit, MAX_CATALOG_ITEMS)
        items: list[CatalogItem] = []
        for some in batches([self.entries[key] for key in shown], _READ_AT_ONCE):
            for key, item in (await self.storage.items(some)).items():
                entry = self.entries[key]
                about = item.name, item.kind, item.server, summary(item), entry.origin
                notes = entry.warning, breakage(entry, self.sources)
                items.append(CatalogItem(*about, funnels[key], key, *notes))
        totals = await self.counters.read(totals_table(self.catalog))
        counted = Totals(*(totals[name.encode()] for name in Totals.__struct_fields__))
        shares = {name: sum(map(holds, funnels.values())) for name, holds in _FILTERS.items()}
        return CatalogPage(self.catalog, len(keys), tuple(items), counted, offset, **shares)

    async def item(self, name: str, brief_model: str | None) -> ItemDetail:
        """`brief_model` is the LLM whose briefs the workers serve, if there is one."""
        if name not in self.entries:
            by_key = {key: Item(key) for key in self.entries}
            name = (await asyncio.to_thread(find_item, by_key, name)).key
        entry, get = self.entries[name], self.storage.get
        content, written = await get([entry.content, brief_name(brief_model or "", entry)])
        if content is None:
            raise NotFound("Redis has lost this item; sync the catalogue again")
        item = entry.item(content)
        brief = written.decode() if written else None
        return ItemDetail(
            key=entry.key,
            name=item.name,
            kind=item.kind,
            server=item.server,
            description=item.description,
            trigger=item.trigger,
            origin=entry.origin,
            source=next(source.name for source in self.sources if entry in source.entries),
            folder=item.folder,
            brief=(await load_item(item, entry, Load(name=name), get, brief=brief)).text,
            files=item.resources,
            arguments=json.decode(item.body or "{}") if item.kind == "mcp" else None,
            read_only=item.read_only,
            destructive=item.destructive,
            warning=entry.warning,
            broken=breakage(entry, self.sources),
            funnel=(await self._funnels([name]))[name],
        )

    async def confusions(self, alike: Alike, corrections: Iterable[Correction]) -> list[Confusion]:
        """The worst first. What people and models did comes before mere likeness."""
        counted = +await self.counters.read(confusions_table(self.catalog))
        loaded = Counter({json.decode(p, type=tuple[str, str]): n for p, n in counted.items()})
        corrected = Counter(
            (wrong, said.skill)
            for said in corrections
            if said.state == "in_force" and said.skill
            if (wrong := said.not_skill or said.instead_of)
        )
        mistaken = loaded + corrected
        likeness = {(pair.key, pair.other): pair.likeness for pair in alike.pairs}
        only_alike = (pair for pair in likeness if not (mistaken[pair] or mistaken[pair[::-1]]))
        pairs = [
            Confusion(
                *pair, likeness.get(pair) or likeness.get(pair[::-1]), loaded[pair], corrected[pair]
            )
            for pair in (*mistaken, *only_alike)
            if all(key in self.entries for key in pair)
        ]
        return sorted(
            pairs, key=lambda p: (-mistaken[p.key, p.other], -(p.likeness or 0), p.key, p.other)
        )

    def kind_of(self, pair: Confusion) -> str:
        one, other = self.entries[pair.key].kind, self.entries[pair.other].kind
        return one if one == other else "mixed"

    async def _funnels(self, keys: Iterable[str]) -> dict[str, Funnel]:
        tables = [funnel_table(self.catalog, stage) for stage in Funnel.__struct_fields__]
        stages = await self.counters.read_many(tables)
        return {key: Funnel(*(stage[key.encode()] for stage in stages)) for key in keys}

    async def _containing(self, words: list[str]) -> list[str]:
        texts = {e.content: _filter_texts.get(e.content, "") for e in self.entries.values()}
        for names in batches([name for name, text in texts.items() if not text], _READ_AT_ONCE):
            contents = zip(names, await self.storage.get(names), strict=True)
            texts |= await asyncio.to_thread(dict, ((n, _text_of(c)) for n, c in contents if c))
        if len(_filter_texts) > MAX_CATALOG_ITEMS:
            _filter_texts.clear()
        _filter_texts.update(texts)
        return [k for k, e in self.entries.items() if all(w in texts[e.content] for w in words)]


def page_of(rows: list[T], offset: int, limit: int, most: int) -> tuple[int, list[T]]:
    """Where the page starts, and its rows. Asking past the end gives the last page."""
    if offset < 0 or not 1 <= limit <= most:
        raise InvalidInput(f"`offset` starts at 0, and `limit` is 1 to {most:,}")
    if offset >= len(rows):
        offset = max(len(rows) - 1, 0) // limit * limit
    return offset, rows[offset : offset + limit]


def _chosen(parameter: str, choice: str, choices: Mapping[str, T]) -> T:
    if choice not in choices:
        raise InvalidInput(f"`{parameter}` must be one of: {', '.join(choices)}")
    return choices[choice]


def _text_of(content: bytes) -> str:
    item = decode(content, Item)
    about = f"{item.description} {item.trigger}"[:_FILTERED_CHARACTERS]
    return one_spelling(f"{item.key} {about}")
