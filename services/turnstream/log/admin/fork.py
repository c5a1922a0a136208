"""A new session that starts with a copy of another's records."""

from turnstream.contract.errors import Conflict, NotFound
from turnstream.contract.log import Stream
from turnstream.contract.session import Forked
from turnstream.log import Log
from turnstream.log.admin.staging import staged
from turnstream.log.streams import FORKED, check_record_id, no_such_session, pages


async def fork(log: Log, parent_id: str, child_id: str, at: str | None) -> Forked:
    store, parent, child = log.store, Stream("session", parent_id), Stream("session", child_id)
    latest = await log.streams.latest(parent, 1)
    if not latest:
        raise no_such_session()
    last = latest[0]["id"] if at is None else at
    check_record_id("at", last)
    exists = Conflict("a session with the child's id exists; choose another", code="session_exists")
    if await log.streams.length(child):
        raise exists

    source = store.partition_for(parent_id).records(parent)
    async with staged(store, child) as copy:
        async for page in pages(store, source, end=last.encode()):
            await copy.add([(entry_id, {**fields, FORKED: b"1"}) for entry_id, fields in page])
        # Also what tells that the parent was erased during the copy.
        if copy.last_id.decode() != last:
            raise NotFound(f"the session has no record {last}", code="unknown_record")
        if not await copy.install(await store.now_ms()):
            raise exists
    return Forked(child_id, parent_id, last, copy.heads.length)
