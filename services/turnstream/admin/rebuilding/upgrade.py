"""Deriving anew, once, the summaries and the report of what an earlier release stored."""

from collections.abc import Sequence

from turnstream.admin.rebuilding.audit import Audit
from turnstream.admin.rebuilding.replay import common_fields
from turnstream.admin.stored import readable_summary
from turnstream.contract.log import Replica, Stream
from turnstream.insight.summariser import EDITION
from turnstream.insight.zone import settle_zone
from turnstream.log import Log
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change, read_together
from turnstream.log.maintenance.lock import Busy, Lock, locked
from turnstream.log.service import Spec
from turnstream.log.shared import batches
from turnstream.log.streams import fields_of

_OUTDATED = b"1"
"""How release 6b29e71 marked the partitions that it had seen to."""


async def live_workers(log: Log, specs: Sequence[Spec]) -> list[Replica]:
    return [replica for spec in specs for replica in await log.leases.replicas(spec.name)]


async def old_workers_run(log: Log, specs: Sequence[Spec]) -> bool:
    """Their commits leave out part of what this release derives."""
    folds = (replica.fold or "" for replica in await live_workers(log, specs))
    return any(not fold.endswith(f"/{EDITION}") for fold in folds)


async def _is_upgraded(log: Log, keys: PartitionKeys) -> bool:
    return bool(await log.store.call("GET", admin_keys.upgraded(keys)) == EDITION.encode())


async def upgrade_all(log: Log, specs: Sequence[Spec]) -> bool:
    """Whether every partition is now up to date."""
    done = not await old_workers_run(log, specs)
    rolling = not done
    # While the marks of an earlier release can still be seen.
    await settle_zone(log.store)
    for keys in log.store.partitions:
        if rolling:
            await log.store.each([admin_keys.upgraded(keys)], "SET", _OUTDATED)
        elif not await _is_upgraded(log, keys):
            try:
                async with locked(log.store, keys, 2) as lock:
                    await upgrade(log, specs, lock)
            except Busy:
                done = False
    return done


async def upgrade(log: Log, specs: Sequence[Spec], lock: Lock) -> None:
    keys = lock.keys
    if await _is_upgraded(log, keys) or await old_workers_run(log, specs):
        return
    await settle_zone(log.store)
    names = [key async for key in log.store.scan(keys.prefix)]
    # The first release erased in steps. What one left is dropped, and the audit mends its counts.
    half_erased = [key for key in names if key.startswith(keys.erasing(""))]
    streams = list(filter(None, map(keys.stream_at, names)))
    outdated = await log.store.call("GET", admin_keys.upgraded(keys)) == _OUTDATED
    if outdated or half_erased or await _holds_old_streams(lock, streams):
        await Audit(log, specs, mend=True).partition(lock)
    done = Change()
    for key in (*half_erased, keys.erasures, keys.journal):
        done.add("UNLINK", key)
    done.add("SET", admin_keys.upgraded(keys), EDITION)
    await lock.apply(done)


async def _holds_old_streams(lock: Lock, streams: list[Stream]) -> bool:
    """Release 923c72a gave no record an `occurred`, and 6b29e71 no summary a zone."""
    keys = lock.keys
    for some in batches(streams, 20):
        sessions = [("GET", keys.summary(each.id)) for each in some if each.kind == "session"]
        packed = filter(None, await read_together(lock.store, sessions))
        if not all(readable_summary(each).zone for each in packed):
            return True
        ends = [("XRANGE", keys.records(each), "-", "+", "COUNT", 1) for each in some]
        ends += [("XREVRANGE", keys.records(each), "+", "-", "COUNT", 1) for each in some]
        for page in await read_together(lock.store, ends):
            if any(not common_fields((id_, fields_of(flat))).occurred for id_, flat in page):
                return True
    return False
