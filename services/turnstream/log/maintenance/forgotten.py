"""Counters that were emptied on purpose, and that older records therefore no longer move."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b

from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change
from turnstream.log.maintenance.lock import Lock, locked
from turnstream.log.script import Key, KeyList, MoreKeys, script
from turnstream.log.shared import batches
from turnstream.log.store import Store

_Step = tuple[int, bytes | None, bytes | None]
"""A table's place, one field or all, and the name under which to note it in `forgotten`."""


@script
def _forget(
    *, lock: Key, forgotten: Key, feed: Key, tables: MoreKeys, owner: str, steps: list[_Step]
) -> int | None:
    """None unless `owner` holds the lock."""


def name_of(table: str, field: bytes | None = None) -> bytes:
    """A digest, since a table may be named after a user's id, and a field may be an embedding."""
    whole = blake2b(table.encode(), digest_size=8).digest()
    return whole if field is None else whole + blake2b(field, digest_size=8).digest()


async def forget(
    store: Store, places: Iterable[tuple[str, bytes | None]], *, loose_only: bool = False
) -> None:
    """`places` are tables, each with a field, or with None for all of its fields."""
    await store.connect()
    for some in batches(list(places), 500):
        for keys in store.partitions:
            tables, steps = KeyList(), list[_Step]()
            for table, field in some:
                steps.append((tables.place(keys.loose_counter(table)), field, None))
                if not loose_only:
                    steps.append((tables.place(keys.counter(table)), field, name_of(table, field)))
            async with locked(store, keys) as lock:
                emptying = _forget(
                    lock=lock.key,
                    forgotten=admin_keys.forgotten(keys),
                    feed=keys.feed,
                    tables=tables,
                    owner=lock.owner,
                    steps=steps,
                )
                if not await store.eval(emptying):
                    await lock.confirm()


async def read_cuts(store: Store, keys: PartitionKeys) -> dict[bytes, bytes]:
    """By `name_of`, the last record that no longer counts there."""
    return dict(await store.call("HGETALL", admin_keys.forgotten(keys)))


async def write_cuts(lock: Lock, cuts: Mapping[bytes, bytes | None]) -> None:
    """None drops one."""
    for some in batches(list(cuts.items()), 1000):
        change, key = Change(), admin_keys.forgotten(lock.keys)
        for name, cut in some:
            if cut:
                change.add("HSET", key, name, cut)
            else:
                change.add("HDEL", key, name)
        await lock.apply(change)
