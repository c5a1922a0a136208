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
    counts: list[tuple[str, bytes, int]]


class RecordLine(_Line, frozen=True, tag="record"):
    """A stream's records stand together and in order, after its base if it has one."""

    kind: Literal["session", "agent"]
    stream: Id
    id: _RecordId
    service: str
    record: dict[str, Any]
    forked: bool = False
    forked_at: Annotated[int, Meta(ge=1, le=10**13)] = 1
    counts: list[tuple[str, bytes, int]] | None = None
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
