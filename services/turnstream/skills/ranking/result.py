"""What a search is given beside its query, and what it gives back."""

from collections.abc import Collection

from msgspec import Struct

from turnstream.contract.skills import Scope
from turnstream.skills.ranking.rerank import Usage
from turnstream.skills.state.topic import Topic


class Situation(Struct, frozen=True):
    usage: Usage = Usage()
    scope: Scope = "all"
    # Names or keys.
    exclude: Collection[str] = ()
    topic: Topic = Topic()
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
