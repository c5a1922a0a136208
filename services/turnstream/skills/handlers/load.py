"""Handling a load, which may teach the ranker, and a use."""

import asyncio
from typing import Literal

from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.log import Accepted
from turnstream.contract.skills import (
    Load,
    Loaded,
    LoadResult,
    Searched,
    Use,
    Used,
    stream_of_search,
)
from turnstream.log import Log
from turnstream.log.service import Outcome
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.fold import SPEC
from turnstream.skills.handlers.plan import Planner
from turnstream.skills.loading import find_item, find_resource, render_load, render_resource
from turnstream.skills.loading.brief_writer import Briefs
from turnstream.skills.state.session import Session
from turnstream.text import estimate_tokens

_Part = Literal["brief", "full", "section", "ref"]


class Loader:
    def __init__(
        self, log: Log, library: Library, planner: Planner, briefs: Briefs | None, learning: bool
    ) -> None:
        self._log, self._library, self._planner = log, library, planner
        self._briefs, self._learning = briefs, learning

    async def load(self, event: Load, session: Session, now: int) -> Outcome:
        edition = await self._library.current(event.catalog)
        item = await _find(edition, event)
        part = _part(event)
        text = await self._text(edition, item, event, part)
        search = await self._search_behind(event, item.key, session, now, part)
        lesson = search if self._learning else None
        record = Loaded(
            key=item.key,
            catalog=event.catalog,
            agent_id=event.agent_id,
            group=(await self._planner.asker(event.agent_id, event.catalog)).group,
            part=part,
            tokens=estimate_tokens(text),
            search_id=search.search_id if search else None,
            vector=lesson.vector if lesson else None,
            encoder=lesson.encoder if lesson else None,
        )
        return Outcome([record], LoadResult(text, record.tokens, item.key))

    async def use(self, event: Use) -> Outcome:
        item = await _find(await self._library.current(event.catalog), event)
        record = Used(
            key=item.key,
            catalog=event.catalog,
            agent_id=event.agent_id,
            group=(await self._planner.asker(event.agent_id, event.catalog)).group,
            ok=event.ok,
        )
        return Outcome([record], Accepted(str(event.event_id)))

    async def _text(self, edition: Edition, item: Item, event: Load, part: _Part) -> str:
        entry = edition.entries[item.key]
        if event.ref:
            path = find_resource(item, event.ref)
            blob = entry.files[path]
            if blob is None:
                where = item.folder or "its folder"
                raise InvalidInput(f"{path} is not stored, as only text to 2 MiB is; see {where}")
            (content,) = await self._library.storage.get([blob])
            if content is None:
                raise NotFound(f"Redis has lost {path}; sync the catalogue again")
            return render_resource(item, path, content)
        brief = await self._briefs.written(entry) if self._briefs and part == "brief" else None
        return await asyncio.to_thread(
            render_load, item, section=event.section, full=event.full, brief=brief
        )

    async def _search_behind(
        self, event: Load, key: str, session: Session, now: int, part: _Part
    ) -> Searched | None:
        """None if this load follows no search, or is not the first of its item to follow it."""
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
        if not search or search.catalog != event.catalog:
            return None
        return None if (search.search_id, key) in session.pairs else search


def _part(event: Load) -> _Part:
    return "ref" if event.ref else "section" if event.section else "full" if event.full else "brief"


async def _find(edition: Edition, event: Load | Use) -> Item:
    items = edition.items
    likely = [items[key] for key in edition.named(event.name)]
    if len(likely) == 1 and event.server in (None, likely[0].server):
        return likely[0]
    # Naming the nearest reads the whole catalogue.
    return await asyncio.to_thread(find_item, items, event.name, event.server)
