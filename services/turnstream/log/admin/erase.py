"""Erasing a session, in short steps that anyone can finish after a crash."""

from collections.abc import Sequence

import msgspec

from turnstream.contract.codec import encode
from turnstream.contract.log import INBOXES, Stream
from turnstream.contract.session import Erased
from turnstream.log import Log
from turnstream.log.admin import dead
from turnstream.log.admin.tally import add_up, moves_of
from turnstream.log.commit import KeyList, lua_string
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import lua
from turnstream.log.service import Spec
from turnstream.log.streams import EVENT_PAGE, pages
from turnstream.log.worker.intake import envelope_of

_BEGIN, _ERASE_PAGE = lua("begin_erasure"), lua("erase_page")
_PAGE = 200


async def erase(log: Log, specs: Sequence[Spec], session_id: str) -> Erased:
    # Waiting events go first, so that no commit can bring the session back.
    waiting = await _erase_waiting(log, session_id)
    records = await _erase_records(log, specs, session_id)
    letters = 0
    async for letter in dead.letters(log):
        if _belongs(letter.data, session_id):
            await dead.remove(log, letter)
            letters += 1
    return Erased(session_id, records, waiting, letters)


async def expire_idle(log: Log, specs: Sequence[Spec], idle_ms: int) -> None:
    """Waiting events stay: a session that has one is not idle, and starts afresh with it."""
    cutoff = await log.store.now_ms() - idle_ms
    for keys in log.store.partitions:
        idle = ("ZRANGE", keys.sessions, "-inf", cutoff, "BYSCORE", "LIMIT", 0, _PAGE)
        while session_ids := await log.store.call(*idle):
            for session_id in session_ids:
                await _erase_records(log, specs, session_id.decode(), cutoff)


async def finish_erasures(log: Log, specs: Sequence[Spec]) -> None:
    await log.store.connect()
    for keys in log.store.partitions:
        for session_id in await log.store.call("SMEMBERS", keys.erasures):
            await _take_counts_out(log, specs, keys, session_id.decode())


def _belongs(data: bytes, session_id: str) -> bool:
    named = envelope_of(data).session_id
    # A malformed event's session cannot be read, so there any mention of the id counts.
    return named == session_id if named else encode(session_id) in data


async def _erase_waiting(log: Log, session_id: str) -> int:
    await log.store.connect()
    keys, erased = log.store.partition_for(session_id), 0
    for inbox in INBOXES:
        async for page in pages(log.store, keys.inbox(inbox), size=EVENT_PAGE):
            ids = [
                entry_id
                for entry_id, fields in page
                if envelope_of(fields.get(b"data", b"")).session_id == session_id
            ]
            if ids:
                erased += await log.store.call("XDEL", keys.inbox(inbox), *ids)
                await log.store.call("HDEL", keys.attempts(inbox), *ids)
    return erased


async def _erase_records(
    log: Log, specs: Sequence[Spec], session_id: str, idle_since: int | str = ""
) -> int:
    keys, stream = log.store.partition_for(session_id), Stream("session", session_id)
    names = [keys.records(stream), keys.erasing(session_id), keys.sessions, keys.erasures]
    names += [keys.paused, keys.heads(stream), keys.seen(stream), keys.snapshots(stream)]
    while True:
        records: int = await log.store.run(_BEGIN, names, session_id, idle_since)
        await _take_counts_out(log, specs, keys, session_id)
        if records >= 0:
            return records


async def _take_counts_out(
    log: Log, specs: Sequence[Spec], keys: PartitionKeys, session_id: str
) -> None:
    erasing = keys.erasing(session_id)
    while page := await log.store.call("XRANGE", erasing, "-", "+", "COUNT", _PAGE):
        tally = await add_up(log.store, keys, moves_of(specs, page))
        names = KeyList(erasing, keys.erasures, keys.paused)
        counts = [
            (names.place(keys.counter(table)), lua_string(field), by)
            for (table, field), by in tally.items()
            if by
        ]
        packed = msgspec.msgpack.encode(counts)
        await log.store.run(_ERASE_PAGE, names, session_id, page[0][0], len(page), packed)
