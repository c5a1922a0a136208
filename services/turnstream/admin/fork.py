"""A new session that starts with a copy of another's records."""

from contextlib import AsyncExitStack

from turnstream.admin.staging import Staged
from turnstream.admin.stored import read_one
from turnstream.contract.errors import Conflict, NotFound
from turnstream.contract.log import Stream
from turnstream.contract.session import Forked
from turnstream.log import Log
from turnstream.log.maintenance import locked
from turnstream.log.service import Tally
from turnstream.log.streams import FORKED, check_record_id, no_such_session, pages


async def fork(log: Log, parent_id: str, child_id: str, at: str | None) -> Forked:
    store, now = log.store, await log.store.now_ms()
    source = store.partition_for(parent_id)
    exists = Conflict("a session with the child's id exists; choose another", code="session_exists")
    async with AsyncExitStack() as stack:
        # The lock keeps retention and erasures away from the parent while it is read.
        async with locked(store, source) as lock:
            parent = await read_one(log, Stream("session", parent_id))
            if not parent.length:
                raise no_such_session()
            last = parent.last_id.decode() if at is None else at
            check_record_id("at", last)
            child = await read_one(log, Stream("session", child_id))
            if child.exists:
                raise exists
            copy = await stack.enter_async_context(Staged(child, parent.base.uncounted()))
            async for page in pages(store, source.records(parent.stream), end=last.encode()):
                await copy.add([(id_, {**fields, FORKED: b"%d" % now}) for id_, fields in page])
            await lock.confirm()
        if copy.replay.last_id.decode() != last:
            raise NotFound(f"the session has no record {last}", code="unknown_record")
        async with locked(store, child.keys) as lock:
            if not await copy.install(lock, child, Tally()):
                raise exists
    return Forked(child_id, parent_id, last, copy.replay.length)
