"""The lines of an export. A release reads every format up to its own."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from turnstream.contract.limits import Id
from turnstream.contract.log import Inbox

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
    """What sessionless requests counted; every other counter is rebuilt from the records."""

    table: str
    field: bytes
    count: int


class WaitingLine(_Line, frozen=True, tag="waiting"):
    inbox: Inbox
    data: bytes


class DeadLine(_Line, frozen=True, tag="dead"):
    inbox: Inbox
    time: Annotated[int, Meta(ge=1)]
    reason: str
    data: bytes


class RecordLine(_Line, frozen=True, tag="record"):
    """A stream's records stand together, in order."""

    kind: Literal["session", "agent"]
    stream: Id
    id: _RecordId
    service: str
    record: dict[str, Any]
    forked: bool = False


class End(_Line, frozen=True, tag="end"):
    """Without it, or with another count of the lines before it, the file is incomplete."""

    lines: int


Line = Header | DocumentLine | BlobLine | CounterLine | WaitingLine | DeadLine | RecordLine | End
