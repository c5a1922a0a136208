"""Events in inboxes, where their text waits for a worker."""

from collections.abc import AsyncIterator, Sequence

from turnstream.contract.log import INBOXES, Inbox
from turnstream.log import Log, inboxes
from turnstream.log.keys import PartitionKeys
from turnstream.log.service import Spec
from turnstream.log.store import Store
from turnstream.log.streams import Entry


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
            if keys.number not in served:
                await inboxes.expire_requests(log.store, keys, spec, now)
