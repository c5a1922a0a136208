"""Handling loads and uses, which are what the router learns from."""

from turnstream.contract.log import Accepted
from turnstream.contract.skills import Load, Loaded, Searched, Use, Used, stream_of_search
from turnstream.log.service import Moment, Outcome
from turnstream.models.encoder import ENCODER_REVISION
from turnstream.skills.catalog.library import Edition
from turnstream.skills.fold import SPEC
from turnstream.skills.handlers.context import Context
from turnstream.skills.loading import load_item
from turnstream.skills.state.session import Session


async def load(context: Context, event: Load, session: Session, moment: Moment) -> Outcome:
    edition = await context.library.current(event.catalog)
    item = await edition.find(event.name, event.server)
    entry, part = edition.entries[item.key], event.part
    brief = await context.briefs.written(entry) if context.briefs and part == "brief" else None
    result = await load_item(item, entry, event, context.library.storage.get, brief=brief)
    search = await _search_behind(context, event, item.key, session, moment.now_ms)
    as_well_as = session.taken_for(search, item.key)
    search = search if search and session.leads_to(search, item.key) else None
    vector = await _query_to_learn(context, edition, item.key, search) if search else None
    record = Loaded(
        key=item.key,
        catalog=event.catalog,
        agent_id=event.agent_id,
        group=(await context.asker(event.agent_id, event.catalog)).group,
        part=part,
        tokens=result.tokens,
        search_id=search.search_id if search else None,
        vector=vector,
        encoder=ENCODER_REVISION if vector else None,
        instead_of=session.instead_of(search, item.key) if search else None,
        as_well_as=as_well_as,
    )
    return Outcome([record], result)


async def use(context: Context, event: Use, session: Session, moment: Moment) -> Outcome:
    edition = await context.library.current(event.catalog)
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
        vector = await context.vector_of_text(event.query, edition)
    search = session.search_behind(event.catalog, key, moment.now_ms, opening=False)
    record = Used(
        key=key,
        catalog=event.catalog,
        agent_id=event.agent_id,
        group=(await context.asker(event.agent_id, event.catalog)).group,
        ok=event.ok,
        vector=vector,
        encoder=ENCODER_REVISION if vector else None,
        as_well_as=session.taken_for(search, key) if event.ok else (),
    )
    return Outcome([record], Accepted(str(event.event_id)))


async def _query_to_learn(
    context: Context, edition: Edition, key: str, search: Searched
) -> bytes | None:
    """A follow-up, such as "the same for staging", says nothing of the item by itself."""
    missed = key not in search.suggested[:1]
    if search.follow_up or not edition.learning.wants_query(key, missed=missed):
        return None
    return await context.vector_of_search(stream_of_search(search.search_id), search)


async def _search_behind(
    context: Context, event: Load, key: str, session: Session, now: int
) -> Searched | None:
    if not event.search_id:
        opening = event.part in ("brief", "full")
        search = session.search_behind(event.catalog, key, now, opening=opening)
    elif (stream := stream_of_search(event.search_id)) == event.stream:
        search = session.search(event.search_id)
    elif stream.kind == "throwaway":
        search = (await context.log.projections.state(SPEC, stream)).search(event.search_id)
    else:
        # A copy of another session's query would outlive that session's erasure.
        return None
    return search if search and search.catalog == event.catalog else None
