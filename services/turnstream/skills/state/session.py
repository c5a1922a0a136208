"""What a session has searched, loaded and used. Pure."""

from typing import TypeVar

from msgspec import Struct, structs

from turnstream.contract.catalog import Funnel, Totals
from turnstream.contract.corrections import SkillCorrected
from turnstream.contract.log import Record
from turnstream.contract.skills import Loaded, Searched, Used
from turnstream.skills.state.counters import funnel_moves, total_moves

SEARCHES_KEPT = 20
_OPENED_KEPT = 12
# A load that comes later than this was not led by the session's last search.
PAIRING_MS = 30 * 60 * 1000

_Tally = TypeVar("_Tally", Funnel, Totals)


class Opened(Struct, frozen=True, array_like=True):
    """An item that was loaded or used, as of the last time."""

    catalog: str
    key: str
    time: int
    failed: bool = False
    # The query that it was taught, which a failure takes back.
    taught: bytes | None = None


class Pair(Struct, frozen=True, array_like=True):
    """A load, or a use that worked, and the search that it followed."""

    search_id: str
    key: str
    # The first match that it is counted as taken for.
    instead_of: str | None = None
    used: bool = False


class Session(Struct, frozen=True):
    totals: Totals = Totals()
    items: dict[str, Funnel] = {}
    # Oldest first. They are the cache, and what a load is paired with.
    searches: tuple[Searched, ...] = ()
    pairs: tuple[Pair, ...] = ()
    opened: tuple[Opened, ...] = ()

    def earlier(self, query_hash: str) -> Searched | None:
        """The last search of this query, unless a use has failed since."""
        since = max((opened.time for opened in self.opened if opened.failed), default=-1)
        same = (one for one in reversed(self.searches) if one.query_hash == query_hash)
        return next((one for one in same if query_hash and one.time > since), None)

    def taught(self, catalog: str, key: str) -> bytes | None:
        return next((o.taught for o in self.opened if (o.catalog, o.key) == (catalog, key)), None)

    def search(self, search_id: str) -> Searched | None:
        return next((one for one in self.searches if one.search_id == search_id), None)

    def search_behind(self, catalog: str, key: str, now: int, *, opening: bool) -> Searched | None:
        """The search that most likely led to loading `key`, when the load names none.

        A search that missed the item has the most to teach, so the last one counts even then,
        if no other load or use has followed it and this one is `opening` the item, not reading on.
        """
        followed = {pair.search_id for pair in self.pairs}
        recent = [
            search
            for search in reversed(self.searches)
            if search.catalog == catalog and now - search.time <= PAIRING_MS
        ]
        for search in recent:
            still_open = search is recent[0] or search.search_id not in followed
            if still_open and any(match.key == key for match in search.matches):
                return search
        return recent[0] if recent and opening and recent[0].search_id not in followed else None

    def following(self, search: Searched) -> list[Pair]:
        return [pair for pair in self.pairs if pair.search_id == search.search_id]

    def leads_to(self, search: Searched, key: str) -> bool:
        """Not if it has already, nor if its request was served and this is the next step."""
        pairs = self.following(search)
        if any(pair.key == key and not pair.used for pair in pairs):
            return False
        served = {pair.key for pair in pairs if pair.used}
        return not served or key in served or key in search.suggested

    def instead_of(self, search: Searched, key: str) -> str | None:
        """What the model was shown first, unless that is this item or was wanted too.

        Of the matches for a user's message, it is shown only the suggestions.
        """
        shown = [match.key for match in search.matches] if search.query_hash else search.suggested
        wanted = {key, *(pair.key for pair in self.following(search))}
        return shown[0] if shown and shown[0] not in wanted else None

    def taken_for(self, search: Searched | None, key: str) -> tuple[str, ...]:
        """The items that were loaded in place of `key`, as it seemed until now."""
        pairs = self.following(search) if search else ()
        return tuple(pair.key for pair in pairs if pair.instead_of == key)


def fold(session: Session, record: Record) -> Session:
    if isinstance(record, SkillCorrected):
        correction = record.correction
        for key, wrong in (correction.not_skill, True), (correction.skill, False):
            if key:
                taught = session.taught(correction.catalog, key)
                session = _open(
                    session, Opened(correction.catalog, key, record.time, wrong, taught)
                )
    if not isinstance(record, Searched | Loaded | Used):
        return session
    totals, items = session.totals, dict(session.items)
    for name in total_moves(record):
        totals = _one_more(totals, name)
    for name, key in funnel_moves(record):
        items[key] = _one_more(items.get(key, Funnel()), name)
    session = structs.replace(session, totals=totals, items=items)
    if isinstance(record, Searched):
        return structs.replace(session, searches=(*session.searches, record)[-SEARCHES_KEPT:])
    session = structs.replace(session, pairs=_paired(session, record)[-2 * SEARCHES_KEPT :])
    taught = None if record.failed else record.vector or session.taught(record.catalog, record.key)
    return _open(session, Opened(record.catalog, record.key, record.time, record.failed, taught))


def _paired(session: Session, record: Loaded | Used) -> tuple[Pair, ...]:
    pairs = tuple(
        structs.replace(pair, instead_of=None)
        if pair.instead_of == record.key and pair.key in record.as_well_as
        else pair
        for pair in session.pairs
    )
    if isinstance(record, Loaded):
        search_id, instead_of = record.search_id, record.instead_of
        return (*pairs, Pair(search_id, record.key, instead_of)) if search_id else pairs
    search = session.search_behind(record.catalog, record.key, record.time, opening=True)
    used = Pair(search.search_id, record.key, used=True) if search and record.ok else None
    return (*pairs, used) if used and used not in pairs else pairs


def _open(session: Session, opened: Opened) -> Session:
    others = (o for o in session.opened if (o.catalog, o.key) != (opened.catalog, opened.key))
    return structs.replace(session, opened=(*others, opened)[-_OPENED_KEPT:])


def _one_more(tally: _Tally, name: str) -> _Tally:
    return structs.replace(tally, **{name: getattr(tally, name) + 1})
