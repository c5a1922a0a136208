"""One search: find each step's item, then rank for the whole request."""

import heapq
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.meaning import Vector
from turnstream.skills.ranking.names import named_in
from turnstream.skills.ranking.postings import Rows
from turnstream.skills.ranking.query import Options, Query, read_query
from turnstream.skills.ranking.relevance import by_bigrams, by_words_and_meaning
from turnstream.skills.ranking.result import Hit, Ranking, Situation, Usage
from turnstream.skills.ranking.standings import Standing, Standings

_LATER_STEP_LENIENCE = 0.2
# A suggestion with less evidence to spare is not carried to the next turn.
_FIRM_MARGIN = 0.2


def search(
    index: Index,
    query: str,
    vector: Vector | None,
    options: Options | None = None,
    **given: Any,
) -> Ranking:
    """`rank`, for a text. With no vector, words rank alone."""
    options = options or Options()
    return rank(index, read_query(query, options), [vector], options, Situation(**given))


def rank(
    index: Index,
    query: Query,
    vectors: Sequence[Vector | None],
    options: Options,
    situation: Situation,
) -> Ranking:
    """`vectors` encode the query and then its steps. What has none is ranked by its words."""
    ranker = by_bigrams if options.ranker == "bigram" else by_words_and_meaning
    allowed = _allowed(index, situation)
    padded: list[Vector | None] = [*vectors, *[None] * (1 + len(query.steps))]
    named = named_in(index, query.wanted)
    named = named._replace(rows=tuple(row for row in named.rows if row in allowed))
    firsts = [
        first
        for step, vector in zip(() if named.exactly else query.steps, padded[1:], strict=False)
        for first in Standings(
            index, ranker, step, vector, allowed, situation, named._replace(rows=())
        ).ordered()[:1]
    ]
    # Once one step clearly fits, the request is for this catalogue, so the others need less.
    least = -_LATER_STEP_LENIENCE if any(each.fits for each in firsts) else 0
    needed = [each.row for each in firsts if each.margin >= least and "writes" not in each.parts]
    standings = Standings(index, ranker, query, padded[0], allowed, situation, named, needed)
    ordered = standings.ordered()
    shown = _keeping(ordered, {*named.rows, *needed}, max(situation.limit, len(named.rows)))
    rest = standings.best_below(shown)
    hits = tuple(_hit(each, rest, situation.usage, standings.follow_up) for each in shown)
    popular = () if hits else _most_used(index, situation, allowed)
    matched = len(ordered) + standings.more
    return Ranking(hits, matched, len(allowed), popular, standings.follow_up, standings.is_near)


def _allowed(index: Index, situation: Situation) -> Rows:
    rows = index.scopes[situation.scope]
    hidden = [row for name in situation.exclude for row in index.rows_called(name)]
    return np.setdiff1d(rows, hidden, assume_unique=False) if hidden else rows


def _keeping(ordered: list[Standing], kept: set[int], limit: int) -> list[Standing]:
    """The first and the kept rows, then the best of the others, in their order."""
    chosen = sorted(ordered, key=lambda each: each is not ordered[0] and each.row not in kept)
    rows = {each.row for each in chosen[:limit]}
    return [each for each in ordered if each.row in rows]


def _hit(standing: Standing, rest: float, usage: Usage, follow_up: bool) -> Hit:
    """The sum is brought under 1, keeping the order of sums and the proportions of the parts."""
    total = standing.total
    score = 0.99 * math.tanh(max(total, 0))
    why = {
        name: round(part * score / total, 4)
        for name, part in standing.parts.items()
        if part and score
    }
    if standing.exact:
        score, why = 1.0, {"exact_name": round(1 - score, 4)} | why
    # A new topic does not hand on what it inherited from the old one.
    own = total if follow_up else total - standing.parts.get("context", 0)
    key, lead = standing.key, round(max(own - rest, 0), 3)
    firm = standing.fits and (standing.margin >= _FIRM_MARGIN or "named" in why or standing.exact)
    return Hit(key, round(score, 4), key in usage.warm, standing.fits, why, lead, firm)


def _most_used(index: Index, situation: Situation, allowed: Rows) -> tuple[str, ...]:
    keys = {index.keys[row] for row in allowed.tolist()} if situation.usage.uses else set()
    used = ((-uses, key) for key, uses in situation.usage.uses.items() if uses > 0 and key in keys)
    return tuple(key for _, key in heapq.nsmallest(situation.limit, used))
