"""The inboxes as Redis holds them, for workers and for maintenance."""

from collections.abc import AsyncIterator, Iterable, Sequence

from turnstream.contract.codec import encode
from turnstream.contract.log import Inbox
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import Key, script
from turnstream.log.service import Spec
from turnstream.log.store import Store
from turnstream.log.streams import Entry, entries_in, pages, time_of
from turnstream.log.worker.intake import receive

_SEARCHED_EVENTS = 1000
EVENT_PAGE = 50
"""Events may be a thousand times the size of records."""


@script
def _find_waiting(*, inbox: Key, text: bytes, among: int) -> list[bytes]: ...


async def register(store: Store, inboxes: Iterable[Inbox]) -> None:
    """Call it before writing to them, so that an erase finds them."""
    if new := [inbox for inbox in inboxes if inbox not in store.registered]:
        await store.each([store.keys.shared("inboxes")], "SADD", *new)
        store.registered.update(new)


async def every_inbox(store: Store, specs: Sequence[Spec]) -> list[Inbox]:
    """Also of other services than these. A plain XADD registers none."""
    names = await store.call("SMEMBERS", *await store.shared_keys("inboxes"))
    return list(dict.fromkeys([*(spec.inbox for spec in specs), *sorted(map(bytes.decode, names))]))


async def waiting(
    store: Store, specs: Sequence[Spec], keys: PartitionKeys
) -> AsyncIterator[tuple[Inbox, list[Entry]]]:
    """All of a partition's events, in pages."""
    for inbox in await every_inbox(store, specs):
        async for page in pages(store, keys.inbox(inbox), size=EVENT_PAGE):
            yield inbox, page


async def fetch(
    store: Store, keys: PartitionKeys, inbox: Inbox, ids: Iterable[bytes]
) -> list[Entry]:
    """Those that are still there."""
    found = await store.read(("XRANGE", keys.inbox(inbox), id_, id_) for id_ in ids)
    return [entry for page in found for entry in entries_in(page)]


async def waiting_for(store: Store, inbox: Inbox, session_id: str) -> list[bytes]:
    """Of the newest events in the session's partition, those that hold its id, oldest first."""
    key = (await store.home_of(session_id)).inbox(inbox)
    return await store.eval(
        _find_waiting(inbox=key, text=encode(session_id), among=_SEARCHED_EVENTS)
    )


async def remove(store: Store, keys: PartitionKeys, inbox: Inbox, ids: Sequence[bytes]) -> int:
    """Returns how many were still there."""
    if not ids:
        return 0
    (removed,) = await store.each([keys.inbox(inbox)], "XDEL", *ids)
    await store.each([keys.attempts(inbox)], "HDEL", *ids)
    return int(removed)


async def expire_requests(store: Store, keys: PartitionKeys, spec: Spec, now: int) -> None:
    """Removes those whose time is up. A long backlog of other events is read only once."""
    if not await store.call("XLEN", keys.inbox(spec.inbox)):
        return
    start, swept = await store.call("HGET", keys.swept, spec.inbox) or b"-", now
    async for page in pages(store, keys.inbox(spec.inbox), start, b"%d" % now, EVENT_PAGE):
        arrivals = [receive(spec, *entry, keys.number, len(store.partitions)) for entry in page]
        requests = [(each.id, each.deadline_ms) for each in arrivals if each.deadline_ms]
        await remove(store, keys, spec.inbox, [id_ for id_, end in requests if end < now])
        swept = min([swept, *(time_of(id_) for id_, end in requests if end >= now)])
    await store.each([keys.swept], "HSET", spec.inbox, swept)


async def is_first_attempt(store: Store, keys: PartitionKeys, inbox: Inbox, id_: bytes) -> bool:
    return await store.each([keys.attempts(inbox)], "HSETNX", id_, 1) == [1]


async def count_attempt(store: Store, keys: PartitionKeys, inbox: Inbox, id_: bytes) -> int:
    """Returns how many there have been."""
    (attempts,) = await store.each([keys.attempts(inbox)], "HINCRBY", id_, 1)
    return int(attempts)
