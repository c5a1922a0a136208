"""Counters that were emptied on purpose, and that older records therefore no longer move."""

from collections.abc import Iterable
from hashlib import blake2b

import msgspec

from turnstream.log.commit import KeyList, lua_string
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.lock import locked
from turnstream.log.script import lua
from turnstream.log.shared import batches
from turnstream.log.store import Store

_FORGET = lua("forget")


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
            async with locked(store, keys) as lock:
                names = KeyList(lock.key, admin_keys.forgotten(keys), keys.feed)
                steps: list[tuple[int, object, object]] = []
                for table, field in some:
                    which = field is not None and lua_string(field)
                    steps.append((names.place(keys.loose_counter(table)), which, False))
                    if not loose_only:
                        name = lua_string(name_of(table, field))
                        steps.append((names.place(keys.counter(table)), which, name))
                if not await store.run(_FORGET, names, lock.owner, msgspec.msgpack.encode(steps)):
                    await lock.confirm()
