"""The candidates for one request, after all that is known beside their relevance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from turnstream.skills.ranking.corrections import SURE_LIFT, Verdict, verdicts_on
from turnstream.skills.ranking.index import Index
from turnstream.skills.ranking.meaning import Vector
from turnstream.skills.ranking.names import Named
from turnstream.skills.ranking.postings import Rows
from turnstream.skills.ranking.query import Query
from turnstream.skills.ranking.relevance import Candidates, Ranker
from turnstream.skills.ranking.result import Situation
from turnstream.skills.state.topic import Topic

# Beside the best item, another fits only with this share of its relevance.
_FITS_BEST = 0.88
_NEARLY_FITS = -0.2
_WRITER_PENALTY = 0.3
_NAMED_LIFT = 0.25
_CORRECTED_LEAD = 0.1
# A name that is only said may be another thing's, so that item's words are no evidence for it.
# They count about this many times in its margin.
_MENTION_DOUBT = 2.0
# A message that leans on earlier ones is less likely to need something new.
_LEANING_DOUBT = 0.35
# The more evidence that an item needs for each time that it was suggested and not opened.
_IGNORED_DOUBT, _MOST_IGNORED = 0.15, 2
# The share of the topic that a request of its own inherits, and that a plain follow-up does.
_LEAST_INHERITED, _MOST_INHERITED = 0.7, 1.5
# A request whose own best item has this much evidence to spare inherits nothing.
_CLEAR_TOPIC = 0.8
# To be offered an earlier item again, a request of its own needs this much relevance to it. The
# more it leans on the earlier turns, the less it needs.
_RELEVANCE_TO_INHERIT = 0.33
# Between these leanings, a request of its own turns into a plain follow-up.
_STANDS_ALONE, _PLAINLY_LEANS = 0.15, 0.5


@dataclass
class Standing:
    row: int
    key: str
    parts: dict[str, float]
    # Its evidence, less what it needs in order to fit.
    margin: float
    matches: bool
    fits: bool = False
    exact: bool = False

    def __post_init__(self) -> None:
        self.total = sum(self.parts.values())

    def add(self, **parts: float) -> None:
        self.parts |= parts
        self.total += sum(parts.values())


class Standings:
    def __init__(
        self,
        index: Index,
        ranker: Ranker,
        query: Query,
        vector: Vector | None,
        allowed: Rows,
        situation: Situation,
        named: Named,
        needed: Sequence[int] | None = None,
    ) -> None:
        """`needed` are the rows that the request's steps chose. A step itself has None."""
        self._index, self._query, topic = index, query, situation.topic
        inherits = needed is not None and not (query.is_closing or named.exactly)
        asked_for = {*named.rows, *(needed or ())}
        verdicts = verdicts_on(vector, situation.corrections)
        known = index.rows_of([*(topic.leads if inherits else ()), *verdicts])
        kept = [*asked_for, *(row for row in known if row in allowed)]
        found = ranker(index, query, vector, allowed, kept)
        self.more, self.follow_up = found.more, False
        self.is_near = bool((found.margin >= _NEARLY_FITS).any())
        self._all = _standings(index, found)
        for each in self._all:
            each.margin -= _IGNORED_DOUBT * min(topic.ignored.get(each.key, 0), _MOST_IGNORED)
            each.margin -= _LEANING_DOUBT * query.leaning * topic.has_begun
            if each.row in named.mentioned:
                each.margin -= _MENTION_DOUBT * each.parts.get("words", each.total)
        barred = self._hold_back_writers(asked_for) | self._correct(verdicts)
        self._choose_fits(barred, named, asked_for)
        if inherits and topic.leads and not any(map(_is_corrected, self._all)):
            self._inherit(topic, barred)
        for each in self._all:
            if each.matches:
                each.add(**situation.usage.parts(each.key, each.total))

    def ordered(self) -> list[Standing]:
        """The matches, best first."""

        def rank(each: Standing) -> tuple[bool, bool, float]:
            names = each.key, self._index.items[each.key].name
            return each.exact and self._query.wanted in names, each.exact, each.total

        return sorted((each for each in self._all if each.matches), key=rank, reverse=True)

    def best_below(self, shown: Sequence[Standing]) -> float:
        rows = {each.row for each in shown}
        return max((each.total for each in self._all if each.row not in rows), default=0.0)

    def _hold_back_writers(self, asked_for: set[int]) -> set[int]:
        """A question that only reads is not offered a tool that writes."""
        if not self._query.only_reads:
            return set()
        writers = [
            each for each in self._all if self._index.writes[each.row] and each.row not in asked_for
        ]
        for each in writers:
            each.add(writes=-_WRITER_PENALTY * max(each.total, 0))
        return {each.row for each in writers}

    def _correct(self, verdicts: dict[str, Verdict]) -> set[int]:
        wrong, best = set(), max((each.total for each in self._all), default=0)
        for each in self._all:
            lift = verdicts[each.key].lift(best) if each.key in verdicts else 0
            if lift >= SURE_LIFT:
                lift = max(lift, best + _CORRECTED_LEAD - each.total)
                each.margin = max(each.margin, -lift)
            elif lift <= -SURE_LIFT:
                wrong.add(each.row)
            if lift:
                each.add(corrected=lift)
                each.margin += lift
                each.matches = each.row not in wrong and (each.matches or each.margin >= 0)
        return wrong

    def _choose_fits(self, barred: set[int], named: Named, asked_for: set[int]) -> None:
        open_to = [each for each in self._all if each.row not in barred or _is_corrected(each)]
        for each in open_to:
            if each.row in named.rows and not named.exactly:
                each.add(named=_NAMED_LIFT)
        least = _FITS_BEST * max((each.total for each in open_to), default=0)
        # Whoever gives only names wants those items, and not their relatives too.
        nothing_else = (named.exactly and named.rows) or self._query.asks_nothing
        for each in open_to:
            each.exact = named.exactly and each.row in named.rows
            if each.row in asked_for:
                each.matches = each.fits = True
            elif each.matches and (_is_corrected(each) or not nothing_else):
                each.fits = each.margin >= 0 and each.total >= least

    def _inherit(self, topic: Topic, barred: set[int]) -> None:
        """Add what earlier turns were about, unless this one is clearly about something else."""
        before = next(iter(self.ordered()), None)
        leaning = float(np.interp(self._query.leaning, (_STANDS_ALONE, _PLAINLY_LEANS), (0, 1)))
        spare = max((each.margin for each in self._all if each.fits), default=0)
        share = _LEAST_INHERITED + (_MOST_INHERITED - _LEAST_INHERITED) * leaning
        share *= max(1 - spare / _CLEAR_TOPIC, 0)
        heirs = [each for each in self._all if each.key in topic.leads and each.row not in barred]
        least = _RELEVANCE_TO_INHERIT * (1 - leaning) if leaning < 1 else -math.inf
        for each in heirs:
            each.matches |= each.total >= least / 2
            each.add(context=share * topic.leads[each.key])
        first = next(iter(self.ordered()), None)
        if first is None or first not in heirs:
            return
        related = first.total - first.parts["context"] >= least
        inherits_fit = related and first.key in topic.offered
        self.follow_up = first is not before or (inherits_fit and not first.fits)
        if self.follow_up:
            for each in self._all:
                each.fits &= each.total >= _FITS_BEST * first.total or "named" in each.parts
            first.fits |= inherits_fit


def _standings(index: Index, found: Candidates) -> list[Standing]:
    columns = (each.tolist() for each in (found.rows, found.margin, found.matches))
    parts = zip(*(part.tolist() for part in found.parts.values()), strict=True)
    return [
        Standing(row, index.keys[row], dict(zip(found.parts, own, strict=True)), margin, matches)
        for row, margin, matches, own in zip(*columns, parts, strict=True)
    ]


def _is_corrected(standing: Standing) -> bool:
    return standing.parts.get("corrected", 0) >= SURE_LIFT
