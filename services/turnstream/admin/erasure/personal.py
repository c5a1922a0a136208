"""What a user left outside their own sessions: corrections, and what the router learned."""

from collections.abc import AsyncIterator, Sequence

from msgspec.structs import replace

from turnstream.admin.erasure.removal import remove_records
from turnstream.admin.rebuilding.replay import common_fields, entries_of
from turnstream.admin.stored import STREAMS_AT_ONCE, Stored, read_stored, stream_named
from turnstream.contract.log import Stream
from turnstream.log import Log
from turnstream.log.erasures import Erasure, Target
from turnstream.log.maintenance.forgotten import forget
from turnstream.log.maintenance.lock import Lock
from turnstream.log.ownership import OWNED_TABLES, Owned, field_digest, owned_table, without_owned
from turnstream.log.service import Spec
from turnstream.log.shared import batches
from turnstream.log.streams import Entry

_NAMES_AT_ONCE = 5000


async def erase_personal(
    log: Log, specs: Sequence[Spec], lock: Lock, user: Target, now: int
) -> int:
    """One partition's part. Returns how many records it removed."""
    store, keys, table, removed = log.store, lock.keys, owned_table(user.digest), 0
    notes = list(map(Owned.read, await log.counters.fields_in(keys, table)))
    places, by_name = {note[:2] for note in notes}, {spec.name.encode(): spec for spec in specs}

    def is_theirs(entry: Entry) -> bool:
        """Whoever withdrew a correction of theirs, that record repeats it."""
        spec = by_name.get(entry[1][b"service"]) if places else None
        record = spec.read_record(entry[1][b"data"]) if spec else None
        taken_back = (
            [each for each in spec.counts(record) if each.by < 0] if spec and record else []
        )
        return common_fields(entry).user_id == user.id or any(
            (count.table, field_digest(count.field)) in places for count in taken_back
        )

    async for stored in _agents(log, lock):
        theirs = [e async for page in entries_of(store, stored) for e in page if is_theirs(e)]
        base = replace(stored.base, counts=without_owned(stored.base.counts, [table]))
        if theirs or base != stored.base:
            event_ids = (common_fields(entry).event_id for entry in theirs)
            await log.erasures.note(user.digest, Erasure.of_events(now, event_ids))
            await remove_records(log, specs, lock, stored, theirs, base)
            removed += len(theirs)

    loose = [
        (name, field, count)
        for name in {table, *(note.table for note in notes)}
        for field, count in (await log.counters.read_loose(keys, name)).items()
    ]
    gone = set(loose) - set(without_owned(loose, [table]))
    # Any change of a mark makes the replicas read its table again.
    marks = {(note.marks_table, note.marks_field.encode(), 1) for note in notes}
    await log.counters.add_loose(lock, [*marks, *((name, field, -by) for name, field, by in gone)])
    return removed


async def _agents(log: Log, lock: Lock) -> AsyncIterator[Stored]:
    """Corrections that have no session are in an agent's stream too."""
    store, keys, place, agents = log.store, lock.keys, 0, set[Stream]()
    while names := await store.call("ZRANGE", keys.oldest, place, place + _NAMES_AT_ONCE - 1):
        agents.update(stream for stream in map(stream_named, names) if stream.kind == "agent")
        place += len(names)
    for some in batches(sorted(agents), STREAMS_AT_ONCE):
        for stored in await read_stored(store, keys, some):
            yield stored


async def drop_spent_notes(log: Log, tables: Sequence[str]) -> None:
    """Notes of whose a field is, once that field is gone."""
    digests: dict[str, set[bytes]] = {}
    spent = []
    for table in (table for table in tables if table.startswith(OWNED_TABLES)):
        for field in await log.counters.read(table):
            note = Owned.read(field)
            if note.table not in digests or note.digest not in digests[note.table]:
                digests[note.table] = set(map(field_digest, await log.counters.read(note.table)))
            if note.digest not in digests[note.table]:
                spent.append((table, field))
    await forget(log.store, spent, loose_only=True)
