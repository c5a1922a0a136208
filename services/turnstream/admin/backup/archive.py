"""The lines of an export, and checking them. A release reads every format up to its own."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import IO, Annotated, Any, Literal, cast

from msgspec import DecodeError, Meta, Struct

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import MIB, Id
from turnstream.contract.log import Inbox, Stream
from turnstream.inputs.files import numbered_lines
from turnstream.insight import summary
from turnstream.log.service import Counted, Spec
from turnstream.log.streams import position

FORMAT = 1

_RecordId = Annotated[str, Meta(pattern=r"^[0-9]{1,18}-[0-9]{1,18}\Z")]


class _Line(Struct, frozen=True, tag_field="line", omit_defaults=True):
    pass


class Header(_Line, frozen=True, tag="header"):
    format: int


class DocumentLine(_Line, frozen=True, tag="document"):
    name: str
    data: bytes


class BlobLine(_Line, frozen=True, tag="blob"):
    name: str
    data: bytes


class CounterLine(_Line, frozen=True, tag="counter"):
    """What belongs to no stored session; every other count is made again from the records."""

    table: str
    field: bytes
    count: int


class ForgottenLine(_Line, frozen=True, tag="forgotten"):
    """Records up to `cut` no longer count in the table or field of which `name` is a digest."""

    name: bytes
    cut: _RecordId


class ErasureLine(_Line, frozen=True, tag="erasure"):
    """When the session, user or agent of which `name` is a digest was erased."""

    name: bytes
    time: Annotated[int, Meta(ge=1, le=10**13)]
    events: bytes
    """Digests of the ids of the events that went with it."""


class WaitingLine(_Line, frozen=True, tag="waiting"):
    inbox: Inbox
    data: bytes


class DeadLine(_Line, frozen=True, tag="dead"):
    inbox: Inbox
    time: Annotated[int, Meta(ge=1)]
    reason: str
    data: bytes


class BaseLine(_Line, frozen=True, tag="base"):
    """What a stream's records from `first` to `id` added up to, before retention removed them."""

    kind: Literal["session", "agent"]
    stream: Id
    id: _RecordId
    first: _RecordId
    states: dict[str, Any]
    summary: bytes
    counts: list[Counted]


class RecordLine(_Line, frozen=True, tag="record"):
    """A stream's records stand together and in order, after its base if it has one."""

    kind: Literal["session", "agent"]
    stream: Id
    id: _RecordId
    service: str
    record: dict[str, Any]
    forked: bool = False
    forked_at: Annotated[int, Meta(ge=1, le=10**13)] = 1
    counts: list[Counted] | None = None
    """Of a record of a service that is not built in."""


class End(_Line, frozen=True, tag="end"):
    """Without it, or with another count of the lines before it, the file is incomplete."""

    lines: int


Line = (
    Header
    | DocumentLine
    | BlobLine
    | CounterLine
    | ForgottenLine
    | ErasureLine
    | WaitingLine
    | DeadLine
    | BaseLine
    | RecordLine
    | End
)
StreamLine = BaseLine | RecordLine
# One line holds the list of a whole catalogue's items and their files.
_LONGEST_LINE_BYTES = 128 * MIB


def read_lines(path: Path, copy: IO[bytes] | None = None) -> Iterator[Line]:
    for number, text in numbered_lines(path, _LONGEST_LINE_BYTES):
        try:
            line: Line = decode(text, cast(Any, Line))
        except InvalidInput as error:
            raise InvalidInput(f"{path}, line {number}, is no line of an export: {error}") from None
        if copy:
            copy.write(text + b"\n")
        yield line


def stream_of(line: Line) -> Stream | None:
    return Stream(line.kind, line.stream) if isinstance(line, StreamLine) else None


def check(path: Path, specs: Sequence[Spec], copy: IO[bytes] | None) -> None:
    """The whole file, before anything is written."""
    lines = read_lines(path, copy)
    header = last = next(lines, None)
    if not isinstance(header, Header):
        raise InvalidInput(f"{path} does not start with the header of `turnstream export`")
    if header.format > FORMAT:
        raise InvalidInput(f"{path} is of format {header.format}; upgrade turnstream to import it")
    count, begun = 0, set[Stream]()
    for stream, group in groupby(lines, key=stream_of):
        latest = (0, 0)
        for last in group:
            count += 1
            if stream and isinstance(last, StreamLine):
                place, is_base = position(last.id.encode()), isinstance(last, BaseLine)
                if place <= latest or stream in begun or (is_base and latest > (0, 0)):
                    raise InvalidInput(f"{path} has record {last.id} out of order; export again")
                _check_record(path, specs, last)
                latest = place
        if stream:
            begun.add(stream)
    if last != End(count):
        raise InvalidInput(f"{path} is cut short or has lines added or missing; export again")


def _check_record(path: Path, specs: Sequence[Spec], line: StreamLine) -> None:
    try:
        if isinstance(line, BaseLine):
            summary.unpack(line.summary)
            return
        for spec in specs:
            if spec.name == line.service:
                spec.read_record(encode(line.record))
    except DecodeError as error:
        raise InvalidInput(f"{path} has a damaged record {line.id}: {error}") from None
