"""Reading an export, and checking it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, cast

from msgspec import DecodeError

from turnstream.admin.backup import archive
from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MIB
from turnstream.contract.log import Stream
from turnstream.inputs.files import numbered_lines
from turnstream.insight import summary
from turnstream.log.service import Spec
from turnstream.log.streams import position

StreamLine = archive.BaseLine | archive.RecordLine
# One line holds the list of a whole catalogue's items and their files.
_LONGEST_LINE_BYTES = 128 * MIB


def read_lines(path: Path) -> Iterator[archive.Line]:
    for number, text in numbered_lines(path, _LONGEST_LINE_BYTES):
        try:
            line: archive.Line = decode(text, cast(Any, archive.Line))
        except InvalidInput as error:
            raise InvalidInput(f"{path}, line {number}, is no line of an export: {error}") from None
        yield line


def stream_of(line: archive.Line) -> Stream | None:
    return Stream(line.kind, line.stream) if isinstance(line, StreamLine) else None


def check(path: Path, specs: Sequence[Spec]) -> None:
    """The whole file, before anything is written."""
    lines = read_lines(path)
    header = last = next(lines, None)
    if not isinstance(header, archive.Header):
        raise InvalidInput(f"{path} does not start with the header of `turnstream export`")
    if header.format > archive.FORMAT:
        raise InvalidInput(f"{path} is of format {header.format}; upgrade turnstream to import it")
    count, begun = 0, set[Stream]()
    for stream, group in groupby(lines, key=stream_of):
        latest = (0, 0)
        for last in group:
            count += 1
            if stream and isinstance(last, StreamLine):
                place, is_base = position(last.id.encode()), isinstance(last, archive.BaseLine)
                if place <= latest or stream in begun or (is_base and latest > (0, 0)):
                    raise InvalidInput(f"{path} has record {last.id} out of order; export again")
                _check_record(path, specs, last)
                latest = place
        if stream:
            begun.add(stream)
    if last != archive.End(count):
        raise InvalidInput(f"{path} is cut short or has lines added or missing; export again")


def _check_record(path: Path, specs: Sequence[Spec], line: StreamLine) -> None:
    try:
        if isinstance(line, archive.BaseLine):
            summary.unpack(line.summary)
            return
        for spec in specs:
            if spec.name == line.service:
                spec.read_record(encode(line.record))
    except DecodeError as error:
        raise InvalidInput(f"{path} has a damaged record {line.id}: {error}") from None
