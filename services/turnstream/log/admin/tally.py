"""What stored records counted."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from turnstream.log.admin import keys as admin_keys
from turnstream.log.admin.forgotten import name_of
from turnstream.log.keys import PartitionKeys
from turnstream.log.service import Spec
from turnstream.log.shared import batches
from turnstream.log.store import Store
from turnstream.log.streams import FORKED, Entry

Tally = Counter[tuple[str, bytes]]
"""By table and field."""
Move = tuple[bytes, str, bytes, int]
"""A record's id, a table, a field, and by how much."""


def position(entry_id: bytes) -> tuple[int, int]:
    time, _, sequence = entry_id.partition(b"-")
    return int(time), int(sequence)


def moves_of(specs: Sequence[Spec], entries: Iterable[Entry]) -> Iterator[Move]:
    by_name = {spec.name.encode(): spec for spec in specs}
    for entry_id, fields in entries:
        spec = by_name.get(fields[b"service"])
        if spec and FORKED not in fields and (record := spec.read_record(fields[b"data"])):
            for table, field, by in spec.counts(record):
                yield entry_id, table, field.encode() if isinstance(field, str) else field, by


async def add_up(store: Store, keys: PartitionKeys, moves: Iterable[Move]) -> Tally:
    """Without what has been forgotten since."""
    moves, tally = list(moves), Tally()
    cuts = await _cuts(store, keys, {(table, field) for _, table, field, _ in moves})
    for entry_id, table, field, by in moves:
        if (table, field) not in cuts or position(entry_id) > cuts[table, field]:
            tally[table, field] += by
    return tally


async def _cuts(
    store: Store, keys: PartitionKeys, places: set[tuple[str, bytes]]
) -> dict[tuple[str, bytes], tuple[int, int]]:
    key, cuts = admin_keys.forgotten(keys), {}
    if places and await store.call("EXISTS", key):
        for some in batches(list(places), 500):
            names = [name_of(table, each) for table, field in some for each in (None, field)]
            found = await store.call("HMGET", key, *names)
            for place, *both in zip(some, found[::2], found[1::2], strict=True):
                if any(both):
                    cuts[place] = max(position(cut) for cut in both if cut)
    return cuts
