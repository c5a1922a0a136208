"""One search: recall by relevance, then rerank with use."""

import heapq
import math
from typing import Literal

import numpy as np
from msgspec import Struct

from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.meaning import Vector
from turnstream.skills.ranking.query import Options, read_query
from turnstream.skills.ranking.relevance import bigram_candidates, hybrid_candidates
from turnstream.skills.ranking.rerank import Usage, usage_parts

Scope = Literal["skill", "mcp", "all"]

_RECALLED = 20
_LONGEST_NAME = 1024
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
    in_scope = index.scopes[scope]
    name = query.strip() if len(query) <= _LONGEST_NAME else ""
    named = [row for row in index.rows_named(name) if in_scope[row]]
    if options.ranker == "bigram":
        found = bigram_candidates(index, read_query(query, options), in_scope, named)
    else:
        found = hybrid_candidates(index, read_query(query, options), vector, in_scope, named)

    rows = found.rows.tolist()
    parts = np.column_stack(list(found.parts.values()))
    relevance = parts.sum(axis=1).tolist()
    matching = [place for place, row in enumerate(rows) if found.matches[place] or row in named]
    matching.sort(key=lambda place: (rows[place] not in named, -relevance[place]))

    def standing(place: int) -> tuple[bool, bool, float]:
        key = index.keys[rows[place]]
        bonus = sum(usage_parts(key, relevance[place], usage).values())
        return name in (key, index.items[key].name), rows[place] in named, relevance[place] + bonus

    hits = []
    for place in heapq.nlargest(limit, matching[: max(_RECALLED, limit)], key=standing):
        key, exact = index.keys[rows[place]], rows[place] in named
        why = dict(zip(found.parts, parts[place].tolist(), strict=True))
        score, why = _scaled(why | usage_parts(key, relevance[place], usage), exact)
        hits.append(Hit(key, score, key in usage.warm, exact or bool(found.fits[place]), why))
    popular = () if hits else _most_used(index, usage, scope, limit)
    return Ranking(tuple(hits), len(matching) + found.more, int(in_scope.sum()), popular)


def _scaled(parts: dict[str, float], exact: bool) -> tuple[float, dict[str, float]]:
    """The sum brought under 1, keeping the order of sums and the proportions of the parts."""
    total = sum(parts.values())
    score = 0.99 * math.tanh(max(total, 0))
    why = {name: part * score / total for name, part in parts.items() if score}
    if exact:
        score, why = 1.0, {"exact_name": 1 - score} | why
    return round(score, 4), {name: round(part, 4) for name, part in why.items() if round(part, 4)}


def _most_used(index: Index, usage: Usage, scope: Scope, limit: int) -> tuple[str, ...]:
    used = (
        (-uses, key)
        for key, uses in usage.uses.items()
        if uses > 0 and key in index.items and scope in ("all", index.items[key].kind)
    )
    return tuple(key for _, key in heapq.nsmallest(limit, used))
