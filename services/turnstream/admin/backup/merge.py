"""Importing one stream, which may have begun anew since the backup was taken."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from turnstream.admin.backup import archive
from turnstream.admin.backup.archive import StreamLine
from turnstream.admin.erasure.retired import Retired
from turnstream.admin.rebuilding.replay import COUNTS, Replay
from turnstream.admin.rebuilding.upgrade import upgrade
from turnstream.admin.staging import Staged
from turnstream.admin.stored import Base, Stored, age_from, common_fields, read_one, service_of
from turnstream.contract.codec import encode
from turnstream.contract.log import Stream
from turnstream.log import Log
from turnstream.log.commit import REMEMBER_MS
from turnstream.log.maintenance import locked
from turnstream.log.shared import batches
from turnstream.log.streams import COUNTED_BEFORE, FORKED, Entry, position, time_of

Fate = Literal["added", "merged", "kept", "clashed"]


async def import_stream(
    log: Log, stream: Stream, lines: Sequence[StreamLine], retired: Retired
) -> tuple[Fate, int]:
    """Also returns how many records it added."""
    base = _base(lines[0]) if isinstance(lines[0], archive.BaseLine) else Base()
    counted_until = await retired.counted_until(stream, base.first or lines[0].id.encode())
    base = base.uncounted() if counted_until else base
    backup = [_entry(line, counted_until) for line in lines if isinstance(line, archive.RecordLine)]
    async with locked(log.store, log.store.partition_for(stream.id)) as lock:
        await upgrade(log, lock)
        stored = await read_one(log, stream)
        live = [entry async for entry in stored.entries()]
        missing = _missing(backup, live)
        if fate := _unmergeable(stored, base, live, missing):
            return fate, 0
        here = Replay(stored)
        await here.catch_up(stored)
        async with Staged(stored, base) as copy:
            for page in batches(sorted([*missing, *live], key=lambda e: position(e[0])), 500):
                await copy.add(page)
            while not await copy.install(lock, stored, await here.tally()):
                stored = await stored.again()
                async for page in stored.pages(here.last_id):
                    if position(page[0][0]) <= position(copy.replay.last_id or b"0-0"):
                        return "clashed", 0
                    await copy.add(page)
                await here.catch_up(stored)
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
        first, last = position(stored.base.first), position(stored.base.cut)
        # Retention also takes old records from behind newer ones, which leaves them past the cut.
        summed_up = all(
            first <= position(entry[0])
            and (position(entry[0]) <= last or age_from(entry) < (stored.oldest or 0))
            for entry in missing
        )
        same_start = base.first in (b"", stored.base.first)
        return "kept" if summed_up and same_start and cut <= last else "clashed"
    if live and position(live[0][0]) <= cut:
        return "clashed" if missing else "kept"
    return None if missing or base.cut else "kept"


def _event(entry: Entry) -> tuple[str, str]:
    return service_of(entry), common_fields(entry).event_id


def _base(line: archive.BaseLine) -> Base:
    states = {service: encode(state) for service, state in line.states.items()}
    return Base(line.id.encode(), states, line.summary, line.counts, line.first.encode())


def _entry(line: archive.RecordLine, counted_until: int) -> Entry:
    fields = {b"service": line.service.encode(), b"token": b"", b"data": encode(line.record)}
    if line.counts is not None:
        fields[COUNTS] = msgspec.msgpack.encode(line.counts)
    if line.forked:
        fields[FORKED] = b"%d" % line.forked_at
    elif time_of(line.id.encode()) <= counted_until:
        fields[FORKED] = COUNTED_BEFORE
    return line.id.encode(), fields
