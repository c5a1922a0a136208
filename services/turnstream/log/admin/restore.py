"""Importing an export. It overwrites nothing, so an interrupted import can be run again."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any, cast

from msgspec import DecodeError

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.log import Stream, Transferred
from turnstream.files import numbered_lines
from turnstream.log import Log
from turnstream.log.admin import archive
from turnstream.log.admin.rebuild import rebuild
from turnstream.log.admin.staging import staged
from turnstream.log.commit import DEAD_LETTER_MS
from turnstream.log.script import lua
from turnstream.log.service import Spec
from turnstream.log.shared import ABSENT
from turnstream.log.streams import FORKED, Entry
from turnstream.log.worker.intake import envelope_of

_RESTORE_DEAD = lua("restore_dead")
_PAGE = 500


async def restore(log: Log, specs: Sequence[Spec], path: Path) -> Transferred:
    _check(path, specs)
    await log.store.connect()
    totals = Transferred()
    for stream, lines in groupby(_read(path), key=_stream_of):
        if stream:
            await _restore_stream(log, stream, cast(Iterator[archive.RecordLine], lines), totals)
        else:
            for line in lines:
                await _restore_passive(log, line, totals)
    await rebuild(log, specs, verify=False)
    # Last, what sets running workers going: by now, everything that it refers to is there.
    for line in _read(path):
        await _restore_active(log, line, totals)
    return totals


def _read(path: Path) -> Iterator[archive.Line]:
    for number, text in numbered_lines(path):
        try:
            line: archive.Line = decode(text, cast(Any, archive.Line))
        except InvalidInput as error:
            raise InvalidInput(f"{path}, line {number}, is no line of an export: {error}") from None
        yield line


def _stream_of(line: archive.Line) -> Stream | None:
    return Stream(line.kind, line.stream) if isinstance(line, archive.RecordLine) else None


def _check(path: Path, specs: Sequence[Spec]) -> None:
    """The whole file, before anything is written."""
    lines = _read(path)
    header = last = next(lines, None)
    if not isinstance(header, archive.Header):
        raise InvalidInput(f"{path} does not start with the header of `turnstream export`")
    if header.format > archive.FORMAT:
        raise InvalidInput(f"{path} is of format {header.format}; upgrade turnstream to import it")
    count, begun = 0, set[Stream]()
    for stream, group in groupby(lines, key=_stream_of):
        latest = (0, 0)
        for last in group:
            count += 1
            if stream and isinstance(last, archive.RecordLine):
                position = cast(tuple[int, int], tuple(map(int, last.id.split("-"))))
                if position <= latest or stream in begun:
                    raise InvalidInput(f"{path} has record {last.id} out of order; export again")
                _check_record(path, specs, last)
                latest = position
        if stream:
            begun.add(stream)
    if last != archive.End(count):
        raise InvalidInput(f"{path} is cut short or has lines added or missing; export again")


def _check_record(path: Path, specs: Sequence[Spec], line: archive.RecordLine) -> None:
    try:
        for spec in specs:
            if spec.name == line.service:
                spec.read_record(encode(line.record))
    except DecodeError as error:
        raise InvalidInput(f"{path} has a damaged record {line.id}: {error}") from None


async def _restore_stream(
    log: Log, stream: Stream, lines: Iterable[archive.RecordLine], totals: Transferred
) -> None:
    entries = map(_entry, lines)
    async with staged(log.store, stream) as copy:
        while page := list(islice(entries, _PAGE)):
            await copy.add(page)
        if await copy.install():
            totals.streams += 1
            totals.records += copy.heads.length
        else:
            totals.kept += 1


def _entry(line: archive.RecordLine) -> Entry:
    token = secrets.token_hex(6).encode()
    fields = {b"service": line.service.encode(), b"token": token, b"data": encode(line.record)}
    return line.id.encode(), {**fields, FORKED: b"1"} if line.forked else fields


async def _restore_passive(log: Log, line: archive.Line, totals: Transferred) -> None:
    store = log.store
    if isinstance(line, archive.BlobLine):
        await log.blobs.put({line.name: line.data})
        totals.blobs += 1
    elif isinstance(line, archive.CounterLine):
        key = store.partition_for(line.table).loose_counter(line.table)
        await store.call("HSETNX", key, line.field, line.count)
    elif isinstance(line, archive.DeadLine):
        key = store.partition_for(envelope_of(line.data).stream_id).dead(line.inbox)
        letter = (line.time, line.data, line.reason, DEAD_LETTER_MS)
        totals.dead_letters += await store.run(_RESTORE_DEAD, [key], *letter)


async def _restore_active(log: Log, line: archive.Line, totals: Transferred) -> None:
    if isinstance(line, archive.DocumentLine):
        if await log.shared.put(line.name, line.data, if_version=ABSENT):
            totals.documents += 1
        else:
            totals.kept += 1
    elif isinstance(line, archive.WaitingLine):
        await log.publisher.add(line.inbox, envelope_of(line.data).stream_id, line.data)
        totals.waiting_events += 1
