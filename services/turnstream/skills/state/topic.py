"""What a session has lately been about: its earlier matches and loads, fading. Pure."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec import Struct

from turnstream.skills.state.session import Session

# A search that was very sure of its first match is scaled down to this lead.
_MOST_LEAD = 0.4
# What a load adds; it counts double for an item that no search had found.
_LOADED = 0.15
_EACH_TURN = 0.5
_TURNS = 4
_HALF_LIFE_MS = 30 * 60 * 1000
# What has faded below this share is forgotten.
_FADED = 0.1


class Topic(Struct, frozen=True):
    # By item key, what a follow-up adds to its relevance.
    leads: Mapping[str, float] = {}
    # The items that were suggested or loaded, which a follow-up may be offered again.
    offered: Collection[str] = ()


def topic_of(session: Session, catalog: str, now: int) -> Topic:
    leads: dict[str, float] = defaultdict(float)
    offered: set[str] = set()
    searches = [search for search in session.searches if search.catalog == catalog]
    failed = {opened.key for opened in session.opened if opened.failed}

    def weight(time: int) -> float:
        turns = len({s.search_id if s.turn is None else s.turn for s in searches if s.time > time})
        faded = _EACH_TURN**turns * 0.5 ** (max(now - time, 0) / _HALF_LIFE_MS)
        return faded if faded >= _FADED else 0.0

    began = 0
    for search in searches[: -_TURNS - 1 : -1]:
        if share := weight(search.time):
            share *= _MOST_LEAD / max([_MOST_LEAD, *search.lead])
            for match, lead in zip(search.matches, search.lead, strict=False):
                leads[match.key] = max(leads[match.key], share * lead)
            offered.update(search.suggested)
        # This search began the present topic, so what came before it is another.
        if search.suggested and not search.follow_up:
            began = search.time
            break
    for opened in session.opened:
        current = opened.catalog == catalog and opened.time >= began and not opened.failed
        if current and (share := weight(opened.time)):
            leads[opened.key] += share * (_LOADED + (0 if opened.key in leads else _LOADED))
            offered.add(opened.key)
    return Topic({key: lead for key, lead in leads.items() if lead}, offered - failed)
