"""Importing an export. It only adds what is missing, so an interrupted one can be run again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import cast

from turnstream.admin.backup import archive
from turnstream.admin.backup.archive_reader import StreamLine, check, read_lines, stream_of
from turnstream.admin.backup.merge import import_stream
from turnstream.admin.rebuilding.audit import Audit
from turnstream.admin.rebuilding.tally import position
from turnstream.contract.admin import Imported
from turnstream.log import Log, inboxes
from turnstream.log.commit import DEAD_LETTER_MS
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change
from turnstream.log.maintenance.lock import locked
from turnstream.log.script import Key, script
from turnstream.log.service import Spec
from turnstream.log.shared import ABSENT, batches
from turnstream.log.worker.intake import envelope_of


@script
def _restore_dead(*, dead: Key, time: str, data: bytes, reason: str, kept_ms: int) -> int:
    """Adds a dead letter under its own time. Returns 0 if it is there already."""


async def restore(log: Log, specs: Sequence[Spec], path: Path) -> Imported:
    check(path, specs)
    await log.store.connect()
    totals, cuts = Imported(), dict[bytes, bytes]()
    loose: defaultdict[str, dict[bytes, int]] = defaultdict(dict)
    for line in read_lines(path):
        if isinstance(line, archive.CounterLine):
            loose[line.table][line.field] = line.count
        elif isinstance(line, archive.ForgottenLine):
            cuts[line.name] = line.cut.encode()
        else:
            await _restore_passive(log, line, totals)
    # Before the streams, whose counts depend on the cuts, and which retention may make loose.
    await _restore_cuts(log, specs, cuts)
    for table, counts in loose.items():
        await _restore_loose(log, table, counts)

    for stream, lines in groupby(read_lines(path), key=stream_of):
        if stream:
            fate, added = await import_stream(log, specs, stream, cast(list[StreamLine], [*lines]))
            totals.records += added
            totals.streams += fate in ("added", "merged")
            totals.kept += fate in ("kept", "clashed")
            if fate in ("merged", "clashed"):
                (totals.merged if fate == "merged" else totals.differing).append(" ".join(stream))
    # Last, what sets running workers going: by now, everything that it refers to is there.
    for line in read_lines(path):
        await _restore_active(log, line, totals)
    return totals


async def _restore_cuts(log: Log, specs: Sequence[Spec], cuts: dict[bytes, bytes]) -> None:
    for keys in log.store.partitions if cuts else ():
        async with locked(log.store, keys) as lock:
            known = await log.store.call("HGETALL", admin_keys.forgotten(keys))
            new = [n for n, cut in cuts.items() if position(cut) > position(known.get(n, b"0-0"))]
            for some in batches(new, 1000):
                change = Change()
                for name in some:
                    change.add("HSET", admin_keys.forgotten(keys), name, cuts[name])
                await lock.apply(change)
            # They hold for the records that are here already, too.
            if new:
                await Audit(log, specs, mend=True, summaries=False).partition(lock)


async def _restore_loose(log: Log, table: str, counts: dict[bytes, int]) -> None:
    """Each becomes the larger of the backup's and the one here, so nothing counts twice."""
    store, home, here = log.store, log.store.partition_for(table), Counter[bytes]()
    async with locked(store, home) as lock:
        for keys in store.partitions:
            stored = await store.call("HGETALL", keys.loose_counter(table))
            here.update({field: int(count) for field, count in stored.items()})
        short = [field for field, count in counts.items() if abs(count) > abs(here[field])]
        for some in batches(short, 1000):
            change = Change()
            for field in some:
                change.add("HINCRBY", home.loose_counter(table), field, counts[field] - here[field])
            await lock.apply(change)


async def _restore_passive(log: Log, line: archive.Line, totals: Imported) -> None:
    if isinstance(line, archive.BlobLine):
        await log.blobs.put({line.name: line.data})
        totals.blobs += 1
    elif isinstance(line, archive.DeadLine):
        await inboxes.register(log.store, [line.inbox])
        key = log.store.partition_for(envelope_of(line.data).stream_id).dead(line.inbox)
        time, data, reason = str(line.time), line.data, line.reason
        letter = _restore_dead(
            dead=key, time=time, data=data, reason=reason, kept_ms=DEAD_LETTER_MS
        )
        totals.dead_letters += await log.store.eval(letter)


async def _restore_active(log: Log, line: archive.Line, totals: Imported) -> None:
    if isinstance(line, archive.DocumentLine):
        if await log.shared.put(line.name, line.data, if_version=ABSENT):
            totals.documents += 1
            return
        totals.kept += 1
        if (here := await log.shared.get(line.name)) and here.data != line.data:
            totals.differing.append(f"document {line.name}")
    elif isinstance(line, archive.WaitingLine):
        await log.publisher.add(line.inbox, envelope_of(line.data).stream_id, line.data)
        totals.waiting_events += 1
