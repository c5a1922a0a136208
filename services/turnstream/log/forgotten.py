"""Counters that were emptied on purpose, and that older records therefore no longer move."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b

from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import Change, Lock, locked
from turnstream.log.script import Key, KeyList, MoreKeys, script
from turnstream.log.shared import batches
from turnstream.log.store import Store
from turnstream.log.streams import position

Move = tuple[bytes, str, bytes, int]
"""A record's id, a table, a field, and by how much."""
_Step = tuple[int, bytes | None, bytes | None]
"""A table's place, one field or all, and the name under which to note it in `forgotten`."""


@script
def _forget(
    *, lock: Key, forgotten: Key, feed: Key, tables: MoreKeys, owner: str, steps: list[_Step]
) -> int | None:
    """None unless `owner` holds the lock."""


def _name_of(table: str, field: bytes | None = None) -> bytes:
    """A digest, since a table may be named after a user's id, and a field may be an embedding."""
    whole = blake2b(table.encode(), digest_size=8).digest()
    return whole if field is None else whole + blake2b(field, digest_size=8).digest()


async def forget(
    store: Store, places: Iterable[tuple[str, bytes | None]], *, loose_only: bool = False
) -> None:
    """`places` are tables, each with a field, or with None for all of its fields."""
    for some in batches(list(places), 500):
        for keys in await store.every_partition():
            tables, steps = KeyList(), list[_Step]()
            for table, field in some:
                steps.append((tables.place(keys.loose_counter(table)), field, None))
                if not loose_only:
                    steps.append((tables.place(keys.counter(table)), field, _name_of(table, field)))
            async with locked(store, keys) as lock:
                emptying = _forget(
                    lock=keys.lock,
                    forgotten=keys.forgotten,
                    feed=keys.feed,
                    tables=tables,
                    owner=lock.owner,
                    steps=steps,
                )
                if not await store.eval(emptying):
                    await lock.confirm()


async def still_counted(store: Store, keys: PartitionKeys, moves: list[Move]) -> list[Move]:
    """Without those that have been forgotten since."""
    cuts = {}
    for some in batches(list({move[1:3] for move in moves}), 500):
        names = [_name_of(table, each) for table, field in some for each in (None, field)]
        found = await store.call("HMGET", keys.forgotten, *names)
        for place, *both in zip(some, found[::2], found[1::2], strict=True):
            cuts[place] = max(position(cut or b"0-0") for cut in both)
    return [move for move in moves if position(move[0]) > cuts[move[1:3]]]


async def read_cuts(store: Store, keys: PartitionKeys) -> dict[bytes, bytes]:
    """By a digest of a table or a field, the last record that no longer counts there."""
    return dict(await store.call("HGETALL", keys.forgotten))


async def write_cuts(lock: Lock, cuts: Mapping[bytes, bytes | None]) -> None:
    """None drops one."""
    for some in batches(list(cuts.items()), 1000):
        change, key = Change(), lock.keys.forgotten
        for name, cut in some:
            if cut:
                change.add("HSET", key, name, cut)
            else:
                change.add("HDEL", key, name)
        await lock.apply(change)
