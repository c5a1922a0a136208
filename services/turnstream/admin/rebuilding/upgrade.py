"""Giving what the first release stored the summaries and the report that it lacks, once."""

from collections.abc import Sequence

from turnstream.admin.rebuilding.audit import Audit
from turnstream.admin.rebuilding.replay import common_fields
from turnstream.contract.log import Replica
from turnstream.log import Log
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change, read_together
from turnstream.log.maintenance.lock import Busy, Lock, locked
from turnstream.log.service import Spec
from turnstream.log.shared import batches
from turnstream.log.store import EACH_KEY
from turnstream.log.streams import fields_of


async def live_workers(log: Log, specs: Sequence[Spec]) -> list[Replica]:
    return [replica for spec in specs for replica in await log.leases.replicas(spec.name)]


async def old_workers_run(log: Log, specs: Sequence[Spec]) -> bool:
    """Their commits write neither summaries nor the journal."""
    return any(replica.fold is None for replica in await live_workers(log, specs))


async def upgrade_all(log: Log, specs: Sequence[Spec]) -> bool:
    """Whether every partition is now up to date."""
    done = not await old_workers_run(log, specs)
    rolling = not done
    for keys in log.store.partitions:
        if rolling:
            await log.store.run(EACH_KEY, [admin_keys.upgraded(keys)], "DEL")
        elif not await log.store.call("EXISTS", admin_keys.upgraded(keys)):
            try:
                async with locked(log.store, keys, 2) as lock:
                    await upgrade(log, specs, lock)
            except Busy:
                done = False
    return done


async def upgrade(log: Log, specs: Sequence[Spec], lock: Lock) -> None:
    keys = lock.keys
    if await log.store.call("EXISTS", admin_keys.upgraded(keys)) or await old_workers_run(
        log, specs
    ):
        return
    names = [key async for key in log.store.scan(keys.prefix)]
    # That release erased in steps. What one left is dropped, and the audit mends its counts.
    half_erased = [key for key in names if key.startswith(keys.erasing(""))]
    if half_erased or await _holds_old_records(lock, [key for key in names if keys.stream_at(key)]):
        await Audit(log, specs, mend=True).partition(lock)
    done = Change()
    for key in (*half_erased, keys.erasures, keys.journal):
        done.add("UNLINK", key)
    done.add("SET", admin_keys.upgraded(keys), 1)
    await lock.apply(done)


async def _holds_old_records(lock: Lock, streams: list[str]) -> bool:
    """This release gives every record its `occurred`."""
    for some in batches(streams, 20):
        ends = [("XRANGE", key, "-", "+", "COUNT", 1) for key in some]
        ends += [("XREVRANGE", key, "+", "-", "COUNT", 1) for key in some]
        for page in await read_together(lock.store, ends):
            if any(not common_fields((id_, fields_of(flat))).occurred for id_, flat in page):
                return True
    return False
