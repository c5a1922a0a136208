"""Importing an export. It only adds what is missing, so an interrupted one can be run again."""

from collections import Counter
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import cast

from turnstream.admin import dead
from turnstream.admin.backup import archive
from turnstream.admin.backup.archive import StreamLine, check, read_lines, stream_of
from turnstream.admin.backup.erased import ErasedSince
from turnstream.admin.backup.merge import import_stream
from turnstream.admin.erasure.erase import finish_erasures
from turnstream.admin.erasure.retired import Retired
from turnstream.admin.rebuilding.audit import Audit
from turnstream.contract.admin import Imported
from turnstream.log import Log
from turnstream.log.erasures import Erasure
from turnstream.log.forgotten import read_cuts, write_cuts
from turnstream.log.maintenance import Change, locked
from turnstream.log.service import Counted, tally_of
from turnstream.log.shared import ABSENT, batches
from turnstream.log.streams import position
from turnstream.log.worker.intake import envelope_of


async def restore(log: Log, path: Path, *, erased_too: bool) -> Imported:
    # It is read more than once, which a pipe does not allow.
    piped = str(path) == "-" or not path.is_file()
    with NamedTemporaryFile(prefix="import-") as copy:
        check(path, log.specs, copy if piped else None)
        copy.flush()
        return await _restore(log, Path(copy.name) if piped else path, erased_too)


async def _restore(log: Log, path: Path, erased_too: bool) -> Imported:
    await finish_erasures(log)
    totals, cuts, loose = Imported(), dict[bytes, bytes](), list[Counted]()
    erasures = {} if erased_too else {digest: each async for digest, each in log.erasures}
    for line in read_lines(path):
        if isinstance(line, archive.CounterLine):
            loose.append((line.table, line.field, line.count))
        elif isinstance(line, archive.ForgottenLine):
            cuts[line.name] = line.cut.encode()
        elif isinstance(line, archive.BlobLine):
            await log.blobs.put({line.name: line.data})
            totals.blobs += 1
        elif isinstance(line, archive.ErasureLine):
            if erasures.get(line.name, Erasure()).time <= line.time:
                erasures.pop(line.name, None)
            await log.erasures.note(line.name, Erasure.unpack(line.time, line.events))
    erased, retired = ErasedSince(erasures), Retired(log.counters)
    # Before the streams, whose counts depend on the cuts, and which retention may make loose.
    await _restore_cuts(log, cuts)
    for table, counts in groupby(sorted(erased.counts(loose)), key=itemgetter(0)):
        await _restore_loose(log, table, {field: count for _, field, count in counts})

    for stream, group in groupby(read_lines(path), key=stream_of):
        if stream and (lines := erased.stream(cast(list[StreamLine], [*group]))):
            fate, added = await import_stream(log, stream, lines, retired)
            totals.records += added
            totals.streams += fate in ("added", "merged")
            totals.kept += fate in ("kept", "clashed")
            if fate in ("merged", "clashed"):
                (totals.merged if fate == "merged" else totals.differing).append(" ".join(stream))
    # Last, what sets running workers going: by now, everything that it refers to is there.
    for line in read_lines(path):
        if isinstance(line, archive.DocumentLine):
            await _restore_document(log, line, totals)
        elif isinstance(line, archive.WaitingLine) and erased.keeps_event(line.data):
            await log.publisher.add(line.inbox, envelope_of(line.data).stream_id, line.data)
            totals.waiting_events += 1
        elif isinstance(line, archive.DeadLine) and erased.keeps_event(line.data):
            totals.dead_letters += await dead.restore(log, line)
    totals.erased = erased.left_out
    return totals


async def _restore_cuts(log: Log, cuts: dict[bytes, bytes]) -> None:
    for keys in log.store.partitions if cuts else ():
        async with locked(log.store, keys) as lock:
            known = await read_cuts(log.store, keys)
            new = {n: c for n, c in cuts.items() if position(c) > position(known.get(n, b"0-0"))}
            await write_cuts(lock, new)
            # They hold for the records that are here already, too.
            if new:
                await Audit(log, mend=True, summaries=False).partition(lock)


async def _restore_loose(log: Log, table: str, counts: dict[bytes, int]) -> None:
    """Each becomes the larger of the backup's and the one here, so nothing counts twice."""
    # All in one partition, where an erasure finds a field beside the note of whose it is.
    async with locked(log.store, log.store.partitions[0]) as lock:
        here = Counter[bytes]()
        for keys in log.store.partitions:
            here.update(await log.counters.read_loose(keys, table))
        short = [field for field, count in counts.items() if abs(count) > abs(here[field])]
        for some in batches(short, 1000):
            moves = tally_of((table, field, counts[field] - here[field]) for field in some)
            await lock.apply(Change().count(lock.keys.loose_counter, moves))


async def _restore_document(log: Log, line: archive.DocumentLine, totals: Imported) -> None:
    if await log.shared.put(line.name, line.data, if_version=ABSENT):
        totals.documents += 1
        return
    totals.kept += 1
    if (here := await log.shared.get(line.name)) and here.data != line.data:
        totals.differing.append(f"document {line.name}")
