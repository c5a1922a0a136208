"""Events in inboxes, where their text waits for a worker."""

from collections.abc import AsyncIterator, Sequence

from turnstream.contract.log import INBOXES, Inbox
from turnstream.log import Log, inboxes
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.service import Spec
from turnstream.log.store import Store
from turnstream.log.streams import Entry, time_of
from turnstream.log.worker.intake import receive


async def every_inbox(store: Store) -> list[Inbox]:
    """Also of services that this process does not know. A plain XADD registers none."""
    return list(dict.fromkeys([*INBOXES, *await inboxes.registered(store)]))


async def waiting(store: Store, keys: PartitionKeys) -> AsyncIterator[tuple[Inbox, list[Entry]]]:
    for inbox in await every_inbox(store):
        async for page in inboxes.read(store, keys, inbox):
            yield inbox, page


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
    async for page in inboxes.read(store, keys, spec.inbox, start, b"%d" % now):
        arrivals = [receive(spec, *entry, keys.number, len(store.partitions)) for entry in page]
        requests = [(each.id, each.deadline_ms) for each in arrivals if each.deadline_ms]
        await inboxes.remove(store, keys, spec.inbox, [id_ for id_, end in requests if end < now])
        swept = min([swept, *(time_of(id_) for id_, end in requests if end >= now)])
    await store.each([admin_keys.swept(keys)], "HSET", spec.inbox, swept)
