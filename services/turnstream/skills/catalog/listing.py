"""The few lines that stand in a prompt in place of the whole catalogue. Pure."""

import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence

from turnstream.contract.catalog import Savings
from turnstream.contract.skills import Capability, Listing
from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.entries import Entry, Source

MOST_LISTED = 20
_LINE_TOKENS = 50
# The definitions of capability_search and capability_load, which a routed prompt carries too.
_TOOL_TOKENS = 300
_OPENING = (
    "{count} skills and tools are available on demand. Before a specialised task, find one with "
    "capability_search, then read it with capability_load."
)


def listed_keys(
    warm: Iterable[str], uses: Mapping[str, int], offered: Collection[str]
) -> list[str]:
    """Each part is in order of name, so that a change of rank does not spoil a prompt cache."""
    seated = sorted(key for key in warm if key in offered)
    others = (key for key, count in uses.items() if count and key in offered and key not in seated)
    room = MOST_LISTED - len(seated)
    return seated + sorted(heapq.nsmallest(room, others, key=lambda key: (-uses[key], key)))


def lines(items: Sequence[Capability]) -> str:
    return "\n".join(f"- {item.key}: {item.summary}" for item in items)


def listing(items: Sequence[Capability], indexed: int) -> Listing:
    opening = _OPENING.format(count=indexed) if indexed else ""
    return Listing(tuple(items), f"{opening} Often used:\n{lines(items)}" if items else opening)


def savings(entries: Collection[Entry], sources: Sequence[Source] = ()) -> Savings:
    """A host's own figures stand for the source that it pushed. The rest is estimated.

    The routed side is then taken at its worst: a full listing of the longest lines.
    """
    tokens = {entry.key: entry.tokens for entry in entries}
    stated = []
    for source in sources:
        if source.prompt_tokens and [tokens.pop(e.key) for e in source.entries if e.key in tokens]:
            stated.append(source.prompt_tokens)
    native = sum(tokens.values()) + sum(figures.native for figures in stated)
    listed = heapq.nlargest(MOST_LISTED, (min(entry.tokens, _LINE_TOKENS) for entry in entries))
    estimated = _TOOL_TOKENS + estimate_tokens(_OPENING) + sum(listed)
    routed = max((figures.routed for figures in stated), default=estimated)
    return Savings(native, routed, max(native - routed, 0))
