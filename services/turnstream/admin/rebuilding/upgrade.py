"""Deriving anew, once, the summaries and the report of what an earlier release stored."""

from turnstream.admin.rebuilding.audit import Audit
from turnstream.admin.stored import common_fields, readable_summary
from turnstream.contract.log import Replica, Stream
from turnstream.insight.summariser import EDITION
from turnstream.insight.zone import settle_zone
from turnstream.log import Log
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import Busy, Change, Lock, locked
from turnstream.log.shared import batches
from turnstream.log.streams import entries_in

_OUTDATED = b"1"
"""How release 6b29e71 marked the partitions that it had seen to."""


async def live_workers(log: Log) -> list[Replica]:
    return [replica for spec in log.specs for replica in await log.leases.replicas(spec.name)]


async def old_workers_run(log: Log) -> bool:
    """Their commits leave out part of what this release derives."""
    folds = (replica.fold or "" for replica in await live_workers(log))
    return any(not fold.endswith(f"/{EDITION}") for fold in folds)


async def _is_upgraded(log: Log, keys: PartitionKeys) -> bool:
    return bool(await log.store.call("GET", keys.upgraded) == EDITION.encode())


async def upgrade_all(log: Log) -> bool:
    """Whether every partition is now up to date."""
    done = not await old_workers_run(log)
    rolling = not done
    # While the marks of an earlier release can still be seen.
    await settle_zone(log.store)
    for keys in log.store.partitions:
        if rolling:
            await log.store.each([keys.upgraded], "SET", _OUTDATED)
        elif not await _is_upgraded(log, keys):
            try:
                async with locked(log.store, keys, 2) as lock:
                    await upgrade(log, lock)
            except Busy:
                done = False
    return done


async def upgrade(log: Log, lock: Lock) -> None:
    keys = lock.keys
    if await _is_upgraded(log, keys) or await old_workers_run(log):
        return
    await settle_zone(log.store)
    names = [key async for key in log.store.scan(keys.prefix)]
    # The first release erased in steps. What one left is dropped, and the audit mends its counts.
    half_erased = [key for key in names if key.startswith(f"{keys.prefix}erasing")]
    streams = list(set(filter(None, map(keys.stream_at, names))))
    outdated = await log.store.call("GET", keys.upgraded) == _OUTDATED
    if outdated or half_erased or await _holds_old_streams(lock, streams):
        await Audit(log, mend=True).partition(lock)
    done = Change().unlink(*half_erased, f"{keys.prefix}erasures", keys.journal)
    await lock.apply(done.add("SET", keys.upgraded, EDITION))


async def _holds_old_streams(lock: Lock, streams: list[Stream]) -> bool:
    """Release 923c72a gave no record an `occurred`, and 6b29e71 no summary a zone."""
    keys = lock.keys
    for some in batches(streams, 20):
        sessions = [("GET", keys.summary(each.id)) for each in some if each.kind == "session"]
        packed = filter(None, await lock.store.read(sessions))
        if not all(readable_summary(each).zone for each in packed):
            return True
        ends = [("XRANGE", keys.records(each), "-", "+", "COUNT", 1) for each in some]
        ends += [("XREVRANGE", keys.records(each), "+", "-", "COUNT", 1) for each in some]
        entries = (entry for page in await lock.store.read(ends) for entry in entries_in(page))
        if not all(common_fields(entry).occurred for entry in entries):
            return True
    return False
