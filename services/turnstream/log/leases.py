"""Who serves which partition. Leases only save duplicate work; the commit keeps the guarantees."""

from typing import Literal, NamedTuple

import msgspec

from turnstream.contract.codec import encode
from turnstream.contract.log import Replica
from turnstream.log.script import Key, script
from turnstream.log.shared import Values
from turnstream.log.store import Store

Phase = Literal["starting", "serving", "leaving"]


@script
def _heartbeat(
    *,
    expiries: Key,
    reports: Key,
    leases: Key,
    me: str,
    phase: Phase,
    report: bytes,
    lease_ms: int,
    partitions: int,
) -> tuple[int, list[int], list[int]]:
    """Returns the fields of a `Share`."""


@script
def _read_replicas(*, expiries: Key, reports: Key, leases: Key) -> tuple[list[bytes], list[bytes]]:
    """Returns the live replicas' reports, and the leases."""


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
        parts = ("expiries", "reports", "leases")
        return await self._store.shared_keys(*(f"{part}:{service}" for part in parts))

    async def beat(self, replica: Replica, phase: Phase) -> Share:
        expiries, reports, leases = await self._keys(replica.service)
        beat = _heartbeat(
            expiries=expiries,
            reports=reports,
            leases=leases,
            me=replica.id,
            phase=phase,
            report=encode(replica),
            lease_ms=self._lease_ms,
            partitions=len(self._store.partitions),
        )
        return Share(*await self._store.eval(beat))

    async def expect_workers(self, seconds: float) -> None:
        """For so long, status takes a service with no worker to be starting."""
        await Values(self._store).set("starting", b"1", seconds=seconds)

    async def expecting_workers(self) -> bool:
        return bool(await Values(self._store).get("starting"))

    async def replicas(self, service: str) -> list[Replica]:
        """The live ones, each with the partitions that it holds."""
        keys = await self._keys(service)
        read = _read_replicas(expiries=keys[0], reports=keys[1], leases=keys[2])
        reports, leases = await self._store.eval(read)
        replicas = [msgspec.json.decode(r.partition(b" ")[2], type=Replica) for r in reports]
        by_id = {replica.id.encode(): replica for replica in replicas}
        for partition, owner in sorted(zip(map(int, leases[::2]), leases[1::2], strict=True)):
            if owner in by_id:
                by_id[owner].partitions.append(partition)
        return sorted(replicas, key=lambda replica: replica.id)
