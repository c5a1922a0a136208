"""All the regular maintenance. Any number of processes may do it at once."""

from collections.abc import Callable

from turnstream.admin import dead
from turnstream.admin.erasure import retired
from turnstream.admin.erasure.append_only import rewrite_if_due
from turnstream.admin.erasure.erase import finish_erasures
from turnstream.admin.erasure.personal import drop_spent_notes
from turnstream.admin.erasure.retention import apply_retention, expire_idle
from turnstream.admin.health.growth import sample_memory
from turnstream.admin.rebuilding.upgrade import upgrade_all
from turnstream.insight import counting
from turnstream.log import Log, inboxes
from turnstream.log.commit import DAY_MS

_SWEEP_SECONDS = 6 * 3600


async def expire_requests(log: Log) -> None:
    """A worker drops those of its own partitions, so only the others are read."""
    now = await log.store.now_ms()
    for spec in log.specs:
        replicas = await log.leases.replicas(spec.name)
        served = {number for replica in replicas for number in replica.partitions}
        for keys in log.store.partitions:
            if keys.number not in served:
                await inboxes.expire_requests(log.store, keys, spec, now)


async def tidy(log: Log, service_expired: Callable[[str, int], bool]) -> None:
    """`service_expired` says whether, at a time, nothing reads a service's table any more."""
    store, settings, now = log.store, log.settings, await log.store.now_ms()

    def expired(table: str) -> bool:
        return any(
            each(table, now) for each in (counting.expired, retired.expired, service_expired)
        )

    await log.feed.trim()
    await dead.trim(log)
    await expire_requests(log)
    await finish_erasures(log)
    await sample_memory(store)
    if await upgrade_all(log):
        if settings.session_idle_days:
            await expire_idle(log, int(settings.session_idle_days * DAY_MS))
        if settings.retention_days:
            await apply_retention(log, int(settings.retention_days * DAY_MS), expired)
            if await log.values.take_turn("sweep-turn", _SWEEP_SECONDS):
                tables = await log.counters.tables()
                await log.counters.forget(filter(expired, tables), loose_only=True)
                await drop_spent_notes(log, tables)
    await rewrite_if_due(store)
