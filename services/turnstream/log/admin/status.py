"""How the pipeline is doing, read from Redis alone, so that it shows when every worker is dead."""

import asyncio
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from turnstream.contract.log import Replica, Status
from turnstream.log import Log
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import lua
from turnstream.log.service import Spec

_MEASURE = lua("measure_partition")


async def read_status(log: Log, specs: Sequence[Spec]) -> Status:
    async def measure(keys: PartitionKeys) -> list[list[int]]:
        names = [key for spec in specs for key in (keys.inbox(spec.inbox), keys.dead(spec.inbox))]
        measures: list[list[int]] = await log.store.run(_MEASURE, names)
        return measures

    versions = await log.shared.versions()
    partitions = log.store.partitions
    by_partition = await asyncio.gather(*map(measure, partitions))
    status = Status(True, {}, {}, {}, len(partitions), {}, [], [])
    for spec, measures in zip(specs, zip(*by_partition, strict=True), strict=True):
        lengths, ages, dead = zip(*measures, strict=True)
        replicas = await log.leases.replicas(spec.name)
        unowned = len(partitions) - sum(len(replica.partitions) for replica in replicas)
        status.backlog[spec.inbox] = sum(lengths)
        status.oldest_seconds[spec.inbox] = max(ages) / 1000
        status.dead_letters[spec.inbox] = sum(dead)
        status.unowned[spec.name] = unowned
        status.replicas.extend(replicas)
        status.waiting_for.extend(_reasons(spec.name, replicas, unowned, versions))
    return replace(status, ready=not status.waiting_for)


def _reasons(
    service: str, replicas: list[Replica], unowned: int, versions: dict[str, str]
) -> Iterator[str]:
    if not replicas:
        yield f"no {service} worker is running; start `turnstream worker {service}`"
    elif unowned and all(replica.health.ready for replica in replicas):
        yield f"{unowned} {service} partitions are changing hands"
    for replica in replicas:
        health = replica.health
        if not health.ready and (unowned or replica.partitions):
            yield f"{service} worker {replica.id}: {health.note or 'not ready'}"
        elif replica.partitions:
            for name, version in versions.items():
                if name.startswith(f"{service}/") and health.versions.get(name) != version:
                    yield f"{service} worker {replica.id} is loading {name.partition('/')[2]}"
