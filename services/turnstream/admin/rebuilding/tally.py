"""What stored records counted."""

from collections import Counter
from collections.abc import Callable, Iterable

from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change
from turnstream.log.maintenance.forgotten import name_of
from turnstream.log.service import Count
from turnstream.log.shared import batches
from turnstream.log.store import Store
from turnstream.log.streams import position

Tally = Counter[tuple[str, bytes]]
"""By table and field."""
Move = tuple[bytes, str, bytes, int]
"""A record's id, a table, a field, and by how much."""


def tally_of(counts: Iterable[Count]) -> Tally:
    tally = Tally()
    for table, field, by in counts:
        tally[table, field.encode() if isinstance(field, str) else field] += by
    return tally


def move_counters(
    change: Change, key_of: Callable[[str], str], tally: Tally, sign: int = 1
) -> None:
    for (table, field), by in tally.items():
        if by:
            change.add("HINCRBY", key_of(table), field, sign * by)


async def still_counted(store: Store, keys: PartitionKeys, moves: list[Move]) -> list[Move]:
    """Without those that have been forgotten since."""
    cuts = await _cuts(store, keys, {move[1:3] for move in moves})
    return [move for move in moves if move[1:3] not in cuts or position(move[0]) > cuts[move[1:3]]]


async def _cuts(
    store: Store, keys: PartitionKeys, places: set[tuple[str, bytes]]
) -> dict[tuple[str, bytes], tuple[int, int]]:
    key, cuts = admin_keys.forgotten(keys), {}
    for some in batches(list(places), 500):
        names = [name_of(table, each) for table, field in some for each in (None, field)]
        found = await store.call("HMGET", key, *names)
        for place, *both in zip(some, found[::2], found[1::2], strict=True):
            if any(both):
                cuts[place] = max(position(cut) for cut in both if cut)
    return cuts
