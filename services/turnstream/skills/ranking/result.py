"""What a search is given beside its query, and what it gives back."""

import math
from collections.abc import Collection, Container, Mapping

from msgspec import Struct

from turnstream.contract.skills import Ranked, Scope, Searched
from turnstream.corrections.held import Corrections
from turnstream.skills.state.topic import Topic
from turnstream.skills.suggestions import MOST_SUGGESTED

_POPULAR = 0.25
_WARM = 0.15
_GROUP = 0.10
_EACH_FAILURE = 0.05
_ALL_FAILURES = 0.20
# Added to a score, those weights would let any favourite bury the right answer. They scale the
# item's own relevance instead, at this strength: by 12.5% at the very most.
_STRENGTH = 0.25
_MANY_USES = 100


class Usage(Struct, frozen=True):
    """By item key."""

    uses: Mapping[str, int] = {}
    group_uses: Mapping[str, int] = {}
    failures: Mapping[str, int] = {}
    warm: Collection[str] = ()

    def parts(self, key: str, relevance: float) -> dict[str, float]:
        """What use adds to relevance: enough to settle a close call, and no more."""
        parts = {}
        stake = _STRENGTH * max(relevance, 0)
        failures = self.failures.get(key, 0)
        # A load that ended in failure is no sign of favour.
        if (uses := self.uses.get(key, 0) - failures) > 0:
            parts["popular"] = stake * _POPULAR * _frequency(uses)
        if key in self.warm:
            parts["warm"] = stake * _WARM
        if (group_uses := self.group_uses.get(key, 0) - failures) > 0:
            parts["group"] = stake * _GROUP * _frequency(group_uses)
        if failures > 0:
            parts["failures"] = -stake * min(_EACH_FAILURE * failures, _ALL_FAILURES)
        return parts


def _frequency(uses: int) -> float:
    return min(math.log1p(uses) / math.log1p(_MANY_USES), 1)


class Situation(Struct, frozen=True):
    usage: Usage = Usage()
    scope: Scope = "all"
    # Names or keys.
    exclude: Collection[str] = ()
    topic: Topic = Topic()
    corrections: Corrections = Corrections()
    limit: int = 5


class Hit(Struct, frozen=True):
    key: str
    # From 0 to 1; only an exact name scores 1.
    score: float
    warm: bool
    # Sure enough to offer unasked.
    fits: bool
    # Named parts that add up to the score.
    why: dict[str, float]
    # How far it stood above the first item that was not returned.
    lead: float = 0.0
    # It fits so well, by this query alone, that a follow-up may be offered it again.
    firm: bool = False


class Ranking(Struct, frozen=True):
    """Holds nothing of the query's text."""

    hits: tuple[Hit, ...]
    matched: int
    indexed: int
    # The keys of the most used items, when there are no hits.
    popular: tuple[str, ...] = ()
    follow_up: bool = False
    # Some item fits, or almost does. Only then are a request's steps worth an encoding each.
    is_near: bool = False

    @classmethod
    def of(cls, record: Searched, offered: Container[str], warm: Container[str]) -> "Ranking":
        """An earlier one, without the items that are gone."""
        leads = record.lead or [0.0] * len(record.matches)
        hits = tuple(
            Hit(m.key, m.score, m.key in warm, m.fits, m.why, lead, m.key in record.firm)
            for m, lead in zip(record.matches, leads, strict=True)
            if m.key in offered
        )
        popular = tuple(key for key in record.popular if key in offered)
        return cls(hits, record.matched, record.indexed, popular, record.follow_up)

    @property
    def suggested(self) -> tuple[str, ...]:
        return tuple(hit.key for hit in self.hits if hit.fits)[:MOST_SUGGESTED]

    def record(self, search_id: str, catalog: str) -> Searched:
        return Searched(
            search_id=search_id,
            catalog=catalog,
            matches=tuple(Ranked(hit.key, hit.score, hit.fits, hit.why) for hit in self.hits),
            matched=self.matched,
            indexed=self.indexed,
            popular=self.popular,
            suggested=self.suggested,
            firm=tuple(hit.key for hit in self.hits if hit.firm),
            lead=tuple(hit.lead for hit in self.hits),
            follow_up=self.follow_up,
        )
