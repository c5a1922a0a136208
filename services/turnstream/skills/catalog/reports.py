"""What a catalogue's sources gave and left out."""

from collections.abc import Sequence

from turnstream.contract.catalog import CatalogCheck
from turnstream.skills.catalog.entries import Source, merge
from turnstream.skills.catalog.listing import savings

_WORST_FIRST = ("unreadable", "shadowed", "ignored")


def check(catalog: str, sources: Sequence[Source]) -> CatalogCheck:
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
