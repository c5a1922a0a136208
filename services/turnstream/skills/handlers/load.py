"""Handling loads and uses, which are what the router learns from."""

from typing import Literal

from turnstream.contract.log import Accepted
from turnstream.contract.skills import Load, Loaded, Searched, Use, Used, stream_of_search
from turnstream.log import Log
from turnstream.log.service import Outcome
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.fold import SPEC
from turnstream.skills.handlers.plan import Planner
from turnstream.skills.handlers.queries import Queries
from turnstream.skills.loading import load_item
from turnstream.skills.loading.brief_writer import Briefs
from turnstream.skills.state.session import Session

_Part = Literal["brief", "full", "section", "ref"]


class Loader:
    def __init__(
        self,
        log: Log,
        library: Library,
        planner: Planner,
        briefs: Briefs | None,
        queries: Queries,
    ) -> None:
        self._log, self._library, self._planner = log, library, planner
        self._briefs, self._queries = briefs, queries

    async def load(self, event: Load, session: Session, now: int) -> Outcome:
        edition = await self._library.current(event.catalog)
        item = await edition.find(event.name, event.server)
        entry, part = edition.entries[item.key], _part(event)
        brief = await self._briefs.written(entry) if self._briefs and part == "brief" else None
        result = await load_item(item, entry, event, self._library.storage.get, brief=brief)
        search = await self._search_behind(event, item.key, session, now, part)
        as_well_as = session.taken_for(search, item.key)
        search = search if search and session.leads_to(search, item.key) else None
        vector = await self._query_to_learn(edition, item.key, search) if search else None
        record = Loaded(
            key=item.key,
            catalog=event.catalog,
            agent_id=event.agent_id,
            group=(await self._planner.asker(event.agent_id, event.catalog)).group,
            part=part,
            tokens=result.tokens,
            search_id=search.search_id if search else None,
            vector=vector,
            encoder=ENCODER_REVISION if vector else None,
            instead_of=session.instead_of(search, item.key) if search else None,
            as_well_as=as_well_as,
        )
        return Outcome([record], result)

    async def use(self, event: Use, session: Session, now: int) -> Outcome:
        edition = await self._library.current(event.catalog)
        if event.past and not edition.named(event.name):
            # History may name what has since been removed.
            record = Used(key=event.name, catalog=event.catalog, ok=event.ok)
            return Outcome([record], Accepted(str(event.event_id)))
        key, learning = (await edition.find(event.name, event.server)).key, edition.learning
        vector = None
        if not event.ok:
            taught = session.taught(event.catalog, key)
            vector = taught if taught and await learning.holds_query(key, taught) else None
        elif event.query and event.query.strip() and learning.wants_query(key, missed=True):
            vector = await self._queries.of_text(event.query, edition)
        search = session.search_behind(event.catalog, key, now, opening=False)
        record = Used(
            key=key,
            catalog=event.catalog,
            agent_id=event.agent_id,
            group=(await self._planner.asker(event.agent_id, event.catalog)).group,
            ok=event.ok,
            vector=vector,
            encoder=ENCODER_REVISION if vector else None,
            as_well_as=session.taken_for(search, key) if event.ok else (),
        )
        return Outcome([record], Accepted(str(event.event_id)))

    async def _query_to_learn(self, edition: Edition, key: str, search: Searched) -> bytes | None:
        """A follow-up, such as "the same for staging", says nothing of the item by itself."""
        missed = key not in search.suggested[:1]
        if search.follow_up or not edition.learning.wants_query(key, missed=missed):
            return None
        return await self._queries.of_search(stream_of_search(search.search_id), search)

    async def _search_behind(
        self, event: Load, key: str, session: Session, now: int, part: _Part
    ) -> Searched | None:
        if not event.search_id:
            search = session.search_behind(
                event.catalog, key, now, opening=part in ("brief", "full")
            )
        elif (stream := stream_of_search(event.search_id)) == event.stream:
            search = session.search(event.search_id)
        elif stream.kind == "throwaway":
            search = (await self._log.projections.state(SPEC, stream)).search(event.search_id)
        else:
            # A copy of another session's query would outlive that session's erasure.
            return None
        return search if search and search.catalog == event.catalog else None


def _part(event: Load) -> _Part:
    return "ref" if event.ref else "section" if event.section else "full" if event.full else "brief"
