"""One search: recall by relevance, then rerank with use."""

import heapq
import math

from msgspec import Struct

from turnstream.contract.skills import Scope
from turnstream.skills.catalog.item import Item
from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.meaning import Vector
from turnstream.skills.ranking.query import Options, read_query
from turnstream.skills.ranking.relevance import BigramRanker, HybridRanker
from turnstream.skills.ranking.rerank import Usage, usage_parts

_RECALLED = 20
_DEFAULT_OPTIONS = Options()
_NO_USAGE = Usage()


class Hit(Struct, frozen=True):
    key: str
    # From 0 to 1; only an exact name scores 1.
    score: float
    warm: bool
    # Sure enough to offer unasked.
    fits: bool
    # Named parts that add up to the score.
    why: dict[str, float]


class Ranking(Struct, frozen=True):
    """Holds nothing of the query's text."""

    hits: tuple[Hit, ...]
    matched: int
    indexed: int
    # The keys of the most used items, when there are no hits.
    popular: tuple[str, ...] = ()


class Begun(Struct, frozen=True):
    index: Index
    name: str
    named: list[int]
    ranker: HybridRanker | BigramRanker


def search(
    index: Index,
    query: str,
    vector: Vector | None,
    *,
    options: Options = _DEFAULT_OPTIONS,
    usage: Usage = _NO_USAGE,
    scope: Scope = "all",
    limit: int = 5,
) -> Ranking:
    """`vector` encodes `query_text(query, options)`; with None, words rank alone."""
    return finish_search(begin_search(index, query, options), vector, usage, scope, limit)


def begin_search(index: Index, query: str, options: Options) -> Begun:
    """The half of a search that needs no vector, so that it can run while one is being made."""
    ranker = BigramRanker if options.ranker == "bigram" else HybridRanker
    name = query.strip()
    return Begun(index, name, index.rows_named(name), ranker(index, read_query(query, options)))


def finish_search(
    begun: Begun, vector: Vector | None, usage: Usage, scope: Scope, limit: int = 5
) -> Ranking:
    index, in_scope = begun.index, begun.index.scopes[scope]
    named = [row for row in begun.named if _is_in(scope, index.items[index.keys[row]])]
    found = begun.ranker.candidates(vector, in_scope, named)
    rows, relevance = found.rows.tolist(), found.relevance.tolist()
    matching = [place for place, row in enumerate(rows) if found.matches[place] or row in named]
    matching.sort(key=lambda place: (rows[place] not in named, -relevance[place]))

    def use(place: int) -> dict[str, float]:
        return usage_parts(index.keys[rows[place]], relevance[place], usage)

    def standing(place: int) -> tuple[bool, bool, float]:
        key, exact = index.keys[rows[place]], rows[place] in named
        as_written = exact and begun.name in (key, index.items[key].name)
        return as_written, exact, relevance[place] + sum(use(place).values())

    hits = []
    for place in sorted(matching[: max(_RECALLED, limit)], key=standing, reverse=True)[:limit]:
        key, exact = index.keys[rows[place]], rows[place] in named
        why = {name: part.item(place) for name, part in found.parts.items()}
        score, why = _scaled(why | use(place), exact)
        # Whoever names an item wants that one, and not its relatives too.
        fits = exact if named else bool(found.fits[place])
        hits.append(Hit(key, score, key in usage.warm, fits, why))
    popular = () if hits else _most_used(index, usage, scope, limit)
    return Ranking(tuple(hits), len(matching) + found.more, len(in_scope), popular)


def _scaled(parts: dict[str, float], exact: bool) -> tuple[float, dict[str, float]]:
    """The sum brought under 1, keeping the order of sums and the proportions of the parts."""
    total = sum(parts.values())
    score = 0.99 * math.tanh(max(total, 0))
    why = {name: round(part * score / total, 4) for name, part in parts.items() if part and score}
    if exact:
        return 1.0, {"exact_name": round(1 - score, 4)} | why
    return round(score, 4), why


def _most_used(index: Index, usage: Usage, scope: Scope, limit: int) -> tuple[str, ...]:
    used = (
        (-uses, key)
        for key, uses in usage.uses.items()
        if uses > 0 and key in index.items and _is_in(scope, index.items[key])
    )
    return tuple(key for _, key in heapq.nsmallest(limit, used))


def _is_in(scope: Scope, item: Item) -> bool:
    return scope in ("all", item.kind)
