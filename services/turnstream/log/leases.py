"""Who serves which partition. Leases only save duplicate work; the commit keeps the guarantees."""

from typing import Literal, NamedTuple

import msgspec

from turnstream.contract.codec import encode
from turnstream.contract.log import Replica
from turnstream.log.script import lua
from turnstream.log.store import EACH_KEY, Store

Phase = Literal["starting", "serving", "leaving"]

_HEARTBEAT, _READ = lua("heartbeat"), lua("read_replicas")


class Share(NamedTuple):
    now_ms: int
    held: list[int]
    inherited: list[int]
    """Taken just now from a replica that died, perhaps of one of their events."""


class Leases:
    def __init__(self, store: Store, seconds: float) -> None:
        self._store = store
        self._lease_ms = int(seconds * 1000)

    async def _keys(self, service: str) -> list[str]:
        await self._store.connect()
        parts = ("expiries", "reports", "leases")
        return [self._store.keys.shared(f"{part}:{service}") for part in parts]

    async def beat(self, replica: Replica, phase: Phase) -> Share:
        keys = await self._keys(replica.service)
        partitions = len(self._store.partitions)
        return Share(
            *await self._store.run(
                _HEARTBEAT, keys, replica.id, phase, encode(replica), self._lease_ms, partitions
            )
        )

    async def expect_workers(self, seconds: float) -> None:
        """For so long, status takes a service with no worker to be starting."""
        await self._store.connect()
        key = self._store.keys.shared("starting")
        await self._store.run(EACH_KEY, [key], "SET", 1, "PX", int(seconds * 1000))

    async def expecting_workers(self) -> bool:
        await self._store.connect()
        return bool(await self._store.call("EXISTS", self._store.keys.shared("starting")))

    async def replicas(self, service: str) -> list[Replica]:
        """The live ones, each with the partitions that it holds."""
        reports, leases = await self._store.run(_READ, await self._keys(service))
        replicas = [msgspec.json.decode(r.partition(b" ")[2], type=Replica) for r in reports]
        by_id = {replica.id.encode(): replica for replica in replicas}
        for partition, owner in sorted(zip(map(int, leases[::2]), leases[1::2], strict=True)):
            if owner in by_id:
                by_id[owner].partitions.append(partition)
        return sorted(replicas, key=lambda replica: replica.id)
