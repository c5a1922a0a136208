"""Importing one stream, which may have begun anew since the backup was taken."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

import msgspec

from turnstream.admin.backup import archive
from turnstream.admin.backup.archive_reader import StreamLine
from turnstream.admin.rebuilding.replay import COUNTS, common_fields, entries_of
from turnstream.admin.rebuilding.tally import position
from turnstream.admin.rebuilding.upgrade import upgrade
from turnstream.admin.staging import staged
from turnstream.admin.stored import Base, Stored, read_one
from turnstream.contract.codec import encode
from turnstream.contract.log import Stream
from turnstream.log import Log
from turnstream.log.commit import REMEMBER_MS
from turnstream.log.maintenance.lock import locked
from turnstream.log.service import Spec
from turnstream.log.shared import batches
from turnstream.log.streams import FORKED, Entry, time_of

Fate = Literal["added", "merged", "kept", "clashed"]


async def import_stream(
    log: Log, specs: Sequence[Spec], stream: Stream, lines: Sequence[StreamLine]
) -> tuple[Fate, int]:
    """Also returns how many records it added."""
    base = _base(lines[0]) if isinstance(lines[0], archive.BaseLine) else Base()
    backup = [_entry(line) for line in lines if isinstance(line, archive.RecordLine)]
    async with locked(log.store, log.store.partition_for(stream.id)) as lock:
        await upgrade(log, specs, lock)
        stored = await read_one(log.store, stream)
        live = [entry async for page in entries_of(log.store, stored) for entry in page]
        missing = _missing(backup, live)
        if fate := _unmergeable(stored, base, live, missing):
            return fate, 0
        marked = [*((entry, True) for entry in missing), *((entry, False) for entry in live)]
        marked.sort(key=lambda pair: position(pair[0][0]))
        async with staged(log, specs, stored, base) as copy:
            for counted, run in groupby(marked, key=lambda pair: pair[1]):
                for page in batches([entry for entry, _ in run], 500):
                    await copy.add(page, counted=counted)
            while not await copy.install(lock, stored):
                known, stored = stored.last_id, await read_one(log.store, stream)
                async for page in entries_of(log.store, stored, known):
                    if position(page[0][0]) <= position(copy.replay.last_id or b"0-0"):
                        return "clashed", 0
                    await copy.add(page, counted=False)
    return "merged" if stored.exists else "added", len(missing)


def _missing(backup: list[Entry], live: list[Entry]) -> list[Entry]:
    """An event that a host sent again after the loss stands here under another record id."""
    if not live:
        return backup
    ids, sent = {entry_id for entry_id, _ in live}, {_event(entry): entry[0] for entry in live}
    last = time_of(backup[-1][0]) if backup else 0
    return [
        entry
        for entry in backup
        if entry[0] not in ids
        and not (_event(entry) in sent and time_of(sent[_event(entry)]) - last < REMEMBER_MS)
    ]


def _unmergeable(
    stored: Stored, base: Base, live: list[Entry], missing: list[Entry]
) -> Fate | None:
    """Records cannot be put before a base, and two bases cannot be added up."""
    cut = position(base.cut or b"0-0")
    if stored.base.cut:
        ids = [*filter(None, (base.first, base.cut)), *(entry_id for entry_id, _ in missing)]
        first, last = position(stored.base.first), position(stored.base.cut)
        return "kept" if all(first <= position(each) <= last for each in ids) else "clashed"
    if live and position(live[0][0]) <= cut:
        return "clashed" if missing else "kept"
    return None if missing or base.cut else "kept"


def _event(entry: Entry) -> tuple[bytes, str]:
    return entry[1][b"service"], common_fields(entry).event_id


def _base(line: archive.BaseLine) -> Base:
    states = {service: encode(state) for service, state in line.states.items()}
    return Base(line.id.encode(), states, line.summary, line.counts, line.first.encode())


def _entry(line: archive.RecordLine) -> Entry:
    fields = {b"service": line.service.encode(), b"token": b"", b"data": encode(line.record)}
    if line.counts is not None:
        fields[COUNTS] = msgspec.msgpack.encode(line.counts)
    if line.forked:
        fields[FORKED] = b"%d" % line.forked_at
    return line.id.encode(), fields
