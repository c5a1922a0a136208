"""What a catalogue holds and how it is used, read from Redis with no worker involved."""

from collections.abc import Sequence

from turnstream.contract.catalog import CatalogCheck, CatalogItem, CatalogPage, Funnel, Totals
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MAX_CATALOG_ITEMS
from turnstream.log import Log
from turnstream.skills.catalog.entries import Source, merge
from turnstream.skills.catalog.listing import savings
from turnstream.skills.catalog.storage import Storage
from turnstream.skills.state.counters import funnel_table, totals_table
from turnstream.text import fold_text


def check(catalog: str, sources: Sequence[Source]) -> CatalogCheck:
    merged = merge(sources)
    tools = sum(entry.kind == "mcp" for entry in merged.entries.values())
    return CatalogCheck(
        catalog,
        skills=len(merged.entries) - tools,
        tools=tools,
        sources={source.name: len(source.entries) for source in sources},
        skipped=merged.skipped,
        prompt_tokens=savings(merged.entries.values()),
        warnings=merged.warnings(),
    )


async def page(log: Log, catalog: str, containing: str, offset: int, limit: int) -> CatalogPage:
    # The ranking package brings numpy, which a client that only publishes should not load.
    from turnstream.skills.ranking import summary

    if offset < 0 or not 1 <= limit <= MAX_CATALOG_ITEMS:
        raise InvalidInput(f"`offset` starts at 0, and `limit` is 1 to {MAX_CATALOG_ITEMS:,}")
    storage = Storage(log)
    entries = merge((await storage.existing(catalog)).sources).entries
    tables = [funnel_table(catalog, stage) for stage in Funnel.__struct_fields__]
    totals, *stages = await log.counters.read_many([totals_table(catalog), *tables])
    wanted = fold_text(containing)
    funnels = {
        key: Funnel(*(stage[key.encode()] for stage in stages))
        for key in entries
        if wanted in fold_text(key)
    }

    def rank(key: str) -> tuple[int, int, str]:
        return -funnels[key].loads - funnels[key].uses, -funnels[key].matches, key

    shown = [entries[key] for key in sorted(funnels, key=rank)[offset : offset + limit]]
    items = []
    for entry, content in zip(shown, await storage.get(e.content for e in shown), strict=True):
        if content:
            item = entry.item(content)
            about = item.name, item.kind, item.server, summary(item), entry.origin
            items.append(CatalogItem(*about, funnels[entry.key]))
    counted = Totals(*(totals[name.encode()] for name in Totals.__struct_fields__))
    return CatalogPage(catalog, len(funnels), tuple(items), counted)
