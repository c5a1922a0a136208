"""What a session has lately been about: its earlier matches and loads, fading. Pure."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from msgspec import Struct

from turnstream.message import faded
from turnstream.skills.state.session import Session

# A search that was very sure of its first match is scaled down to this lead.
_MOST_LEAD = 0.4
# What a load adds; it counts double for an item that no search had found.
_LOADED = 0.15


class Topic(Struct, frozen=True):
    # By item key, what a follow-up adds to its relevance.
    leads: Mapping[str, float] = {}
    # The items that a follow-up may be offered again.
    offered: Collection[str] = ()
    # How often each item was suggested in earlier turns without being opened.
    ignored: Mapping[str, int] = {}
    # Whether there is an earlier turn to lean on.
    has_begun: bool = False


def topic_of(session: Session, catalog: str, now: int) -> Topic:
    searches = [search for search in session.searches if search.catalog == catalog]
    opened = {each.key: each for each in session.opened if each.catalog == catalog}

    def left_of(time: int) -> float:
        turns = {s.search_id if s.turn is None else s.turn for s in searches if s.time > time}
        return faded(len(turns), now - time)

    leads: dict[str, float] = defaultdict(float)
    offered: set[str] = set()
    began = 0
    for search in reversed(searches):
        if not (left := left_of(search.time)):
            break
        share = left * _MOST_LEAD / max([_MOST_LEAD, *search.lead])
        for match, lead in zip(search.matches, search.lead, strict=False):
            leads[match.key] = max(leads[match.key], share * lead)
        # Being carried renews a suggestion only if the model has taken it up.
        offered.update(search.firm, opened.keys() & search.suggested)
        # This search began the present topic, so what came before it is another.
        if search.suggested and not search.follow_up:
            began = search.time
            break
    for key, each in opened.items():
        if each.failed:
            offered.discard(key)
        elif each.time >= began and (left := left_of(each.time)):
            leads[key] += left * (_LOADED + (0 if key in leads else _LOADED))
            offered.add(key)
    ignored = Counter(key for each in searches for key in each.suggested if key not in opened)
    leading = {key: lead for key, lead in leads.items() if lead}
    return Topic(leading, offered, ignored, has_begun=bool(searches))
