"""Taking events out of inboxes, where their text waits for a worker."""

from collections.abc import AsyncIterator, Sequence

from turnstream.contract.log import Inbox
from turnstream.log import Log
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change
from turnstream.log.service import Spec
from turnstream.log.store import Store
from turnstream.log.streams import EVENT_PAGE, Entry, pages, time_of
from turnstream.log.worker.intake import receive


async def waiting(store: Store, keys: PartitionKeys) -> AsyncIterator[tuple[Inbox, list[Entry]]]:
    """Pages of every inbox, also of services that this process does not know."""
    for inbox in await store.inboxes():
        async for page in pages(store, keys.inbox(inbox), size=EVENT_PAGE):
            yield inbox, page


async def remove(store: Store, keys: PartitionKeys, inbox: Inbox, ids: Sequence[bytes]) -> int:
    if not ids:
        return 0
    change = Change()
    change.add("XDEL", keys.inbox(inbox), *ids)
    change.add("HDEL", keys.attempts(inbox), *ids)
    return int((await change.run(store) or [0])[0])


async def expire_requests(log: Log, specs: Sequence[Spec]) -> None:
    """A worker drops those of its own partitions, so only the others are read."""
    now = await log.store.now_ms()
    for spec in specs:
        replicas = await log.leases.replicas(spec.name)
        served = {number for replica in replicas for number in replica.partitions}
        for keys in log.store.partitions:
            if keys.number not in served and await log.store.call("XLEN", keys.inbox(spec.inbox)):
                await _expire(log.store, spec, keys, now)


async def _expire(store: Store, spec: Spec, keys: PartitionKeys, now: int) -> None:
    start = await store.call("HGET", admin_keys.swept(keys), spec.inbox) or b"-"
    # A long backlog of turns is then read once, not at every sweep.
    swept = now
    async for page in pages(store, keys.inbox(spec.inbox), start, b"%d" % now, EVENT_PAGE):
        arrivals = [receive(spec, *entry, keys.number, len(store.partitions)) for entry in page]
        requests = [(each.id, each.deadline_ms) for each in arrivals if each.deadline_ms]
        await remove(store, keys, spec.inbox, [id_ for id_, end in requests if end < now])
        swept = min([swept, *(time_of(id_) for id_, end in requests if end >= now)])
    change = Change()
    change.add("HSET", admin_keys.swept(keys), spec.inbox, swept)
    await change.run(store)
