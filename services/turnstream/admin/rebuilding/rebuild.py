"""Recreating, or checking, everything that is derived from records. Nothing is paused."""

from collections.abc import Sequence

from turnstream.admin.rebuilding.audit import Audit
from turnstream.admin.rebuilding.upgrade import live_workers, old_workers_run, upgrade
from turnstream.contract.errors import Conflict
from turnstream.contract.log import Rebuilt
from turnstream.log import Log
from turnstream.log.maintenance.lock import locked
from turnstream.log.service import Spec
from turnstream.log.signature import fold_signature


async def rebuild(log: Log, specs: Sequence[Spec], *, verify: bool) -> Rebuilt:
    """With `verify`, differences are reported and none is mended."""
    await log.store.connect()
    if await old_workers_run(log, specs):
        raise Conflict(
            "workers of an earlier release are running; upgrade them first", code="old_workers"
        )
    ours = {spec.name: fold_signature(spec, log.settings) for spec in specs if spec.built_in}
    workers = await live_workers(log, specs)
    alike = all(ours.get(worker.service, worker.fold) == worker.fold for worker in workers)
    audit = Audit(log, specs, mend=not verify, summaries=alike)
    for keys in log.store.partitions:
        async with locked(log.store, keys) as lock:
            await upgrade(log, specs, lock)
            await audit.partition(lock)

    skipped = [
        f"records of `{name}` that this process cannot read; add it to `services`, or upgrade"
        for name in sorted(audit.unread)
    ]
    owners = sorted({table.partition(":")[0] for table in audit.left})
    skipped += [f"the counters of `{name}`" for name in owners if name not in audit.unread]
    if not alike:
        skipped.append("sessions' summaries, since the workers' fold settings are not these")
    return Rebuilt(audit.streams, audit.records, list(audit.differences), skipped)
