"""Recreating, or checking, everything that is derived from records. Nothing is paused."""

import asyncio

from turnstream.admin.rebuilding.audit import Audit
from turnstream.admin.rebuilding.upgrade import live_workers, old_workers_run, upgrade
from turnstream.contract.errors import Conflict
from turnstream.contract.log import Rebuilt
from turnstream.insight.zone import KEPT_SECONDS, change_zone, settle_zone
from turnstream.log import Log
from turnstream.log.maintenance import locked


async def rebuild(log: Log, *, verify: bool) -> Rebuilt:
    """With `verify`, differences are reported and none is mended."""
    if await old_workers_run(log):
        raise Conflict(
            "workers of an earlier release are running; upgrade them first", code="old_workers"
        )
    ours = {spec.name: log.fold_signature(spec) for spec in log.specs}
    workers = await live_workers(log)
    alike = all(ours.get(worker.service, worker.fold) == worker.fold for worker in workers)
    zone = await settle_zone(log.store)
    wanted = log.settings.timezone or zone
    if wanted != zone and alike and not verify:
        await change_zone(log.store, zone := wanted)
        # From then on, no worker begins a session in the old zone.
        await asyncio.sleep(KEPT_SECONDS)
    audit = Audit(log, mend=not verify, summaries=alike)
    for keys in log.store.partitions:
        async with locked(log.store, keys) as lock:
            await upgrade(log, lock)
            await audit.partition(lock)

    skipped = [
        f"records of `{name}` that this process cannot read; add it to `services`, or upgrade"
        for name in sorted(audit.unread)
    ]
    owners = sorted({table.partition(":")[0] for table in audit.left})
    skipped += [f"the counters of `{name}`" for name in owners if name not in audit.unread]
    if not alike:
        skipped.append("sessions' summaries, since the workers' fold settings are not these")
    if wanted != zone:
        skipped.append(f"the change of `timezone` from {zone} to {wanted}")
    return Rebuilt(audit.streams, audit.records, list(audit.differences), skipped)
