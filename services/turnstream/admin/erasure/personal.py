"""What a user left outside their own sessions: corrections, and what the router learned."""

from collections.abc import Sequence

from msgspec.structs import replace

from turnstream.admin.erasure.removal import remove_records
from turnstream.admin.stored import common_fields, read_stored, service_of
from turnstream.log import Log
from turnstream.log.erasures import Erasure, Target
from turnstream.log.forgotten import forget
from turnstream.log.keys import stream_named
from turnstream.log.maintenance import Change, Lock
from turnstream.log.ownership import OWNED_TABLES, Owned, field_digest, owned_table, without_owned
from turnstream.log.service import tally_of
from turnstream.log.streams import Entry


async def erase_personal(log: Log, lock: Lock, user: Target, now: int) -> int:
    """One partition's part. Returns how many records it removed."""
    store, keys, table, removed = log.store, lock.keys, owned_table(user.digest), 0
    notes = list(map(Owned.read, await log.counters.fields_in(keys, table)))
    places, by_name = {note[:2] for note in notes}, {spec.name: spec for spec in log.specs}

    def is_theirs(entry: Entry) -> bool:
        """Whoever withdrew a correction of theirs, that record repeats it."""
        spec = by_name.get(service_of(entry)) if places else None
        record = spec.read_record(entry[1][b"data"]) if spec else None
        counts = spec.counts(record) if spec and record else ()
        taken_back = {(table, field_digest(field)) for table, field, by in counts if by < 0}
        return common_fields(entry).user_id == user.id or not places.isdisjoint(taken_back)

    # Corrections that have no session are in an agent's stream too.
    agents = {stream_named(x) async for x in store.members(keys.oldest) if x.startswith("agent:")}
    async for stored in read_stored(log, keys, agents):
        theirs = [e async for e in stored.entries() if is_theirs(e)]
        base = replace(stored.base, counts=without_owned(stored.base.counts, [table]))
        if theirs or base != stored.base:
            event_ids = (common_fields(entry).event_id for entry in theirs)
            await log.erasures.note(user.digest, Erasure.of_events(now, event_ids))
            await remove_records(lock, stored, theirs, base)
            removed += len(theirs)

    loose = [
        (name, field, count)
        for name in {table, *(note.table for note in notes)}
        for field, count in (await log.counters.read_loose(keys, name)).items()
    ]
    gone = set(loose) - set(without_owned(loose, [table]))
    # Any change of a mark makes the replicas read its table again.
    marks = {(note.marks_table, note.marks_field, 1) for note in notes}
    change = Change().count(keys.loose_counter, tally_of(marks))
    await lock.apply(change.count(keys.loose_counter, tally_of(gone), -1))
    return removed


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
