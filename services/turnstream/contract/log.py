"""What every event and record has, and how the log reports on itself."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypedDict

from msgspec import Meta, Struct

from turnstream.contract.limits import EARLIEST_MS, Id
from turnstream.contract.relay import ReceiverStatus

VERSION = 1

Inbox = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_-]{0,31}\Z")]
INBOXES: tuple[Inbox, ...] = ("turns", "queries", "intents")
"""Those of the built-in services."""

Order = Literal["asc", "desc"]
StreamKind = Literal["session", "agent", "throwaway"]


Turn = Annotated[int, Meta(ge=0, le=2**53)] | Id
"""One user message and what follows from it."""
Tags = Annotated[tuple[Annotated[str, Meta(min_length=1, max_length=64)], ...], Meta(max_length=10)]
Traceparent = Annotated[
    str,
    Meta(
        pattern=r"^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}\Z",
        description="a W3C traceparent: 00-<32 hex digits>-<16 hex digits>-01",
    ),
]
UnixMs = Annotated[int, Meta(ge=EARLIEST_MS, le=10**13)]


class Metadata(TypedDict, total=False):
    """What any `Client` call that publishes an event takes, beside `turn` and `agent_id`."""

    user_id: str | None
    tags: tuple[str, ...]
    traceparent: str | None
    occurred: int | None


class EventFields(Metadata, total=False):
    """What any event can carry."""

    event_id: str | None
    turn: int | str | None
    agent_id: str | None


class Stream(NamedTuple):
    """One ordered run of records. A throwaway is a session that is unlisted and soon expires."""

    kind: StreamKind
    id: str


class Event(Struct, frozen=True, kw_only=True, tag_field="type"):
    """Something that a host published. It waits in an inbox until a worker commits it."""

    v: Annotated[int, Meta(ge=1)] = VERSION
    event_id: Id | None = None
    session_id: Id | None = None
    turn: Turn | None = None
    user_id: Id | None = None
    agent_id: Id | None = None
    tags: Tags = ()
    traceparent: Traceparent | None = None
    occurred: UnixMs | None = None
    """Unix milliseconds, or an ISO time with its zone; by default, when it was published."""
    past: bool = False
    """It is history: it is scored and reported, but calls no LLM, webhook or alert."""

    @property
    def stream(self) -> Stream:
        """Where this event's records go."""
        if self.session_id is None:
            return Stream("throwaway", self.event_id or "")
        return Stream("session", self.session_id)


class Request(Event, frozen=True, kw_only=True):
    """An event that somebody waits on. It is dropped once `timeout_ms` has passed."""

    timeout_ms: Annotated[int, Meta(ge=1, le=600_000)] = 10_000


class Record(Struct, frozen=True, kw_only=True, tag_field="type"):
    """A fact in a stream. The worker loop fills in these fields, from the event and the clock."""

    sparse: ClassVar[tuple[str, ...]] = ("user_id", "tags", "traceparent", "past")
    """Fields that are not stored when empty, since Redis holds every record in memory."""

    v: int = VERSION
    event_id: str = ""
    time: int = 0
    """When it was made, in Unix milliseconds."""
    turn: int | str | None = None
    user_id: str | None = None
    agent_id: str | None = None
    tags: tuple[str, ...] = ()
    traceparent: str | None = None
    occurred: int | None = None
    past: bool = False


class Accepted(Struct, frozen=True):
    event_id: str


class RecordPage(Struct, frozen=True):
    """Records with their `id`. Pass `next` as `after` for the rest; it is null at the end."""

    records: list[dict[str, Any]]
    next: str | None


class FeedPage(Struct, frozen=True):
    """Records with their `id` and `session_id`. Pass `next` as `after` for those that follow."""

    records: list[dict[str, Any]]
    next: str


class DeadLetter(Struct, frozen=True):
    """An event that could not be handled. Its text stays in Redis and is not reported."""

    id: str
    inbox: Inbox
    reason: str
    time: int
    session_id: str | None
    event_id: str | None


class Health(Struct, frozen=True):
    """What a replica says of itself in its heartbeat."""

    ready: bool = True
    versions: dict[str, str] = {}
    """The shared documents that it has fully loaded, by name."""
    details: dict[str, Any] = {}
    note: str | None = None
    """Why it is not ready, in one line."""
    loading: bool = False
    """It is not ready only until work under way has ended."""


class Replica(Struct, frozen=True):
    id: str
    service: str
    health: Health
    address: str | None = None
    """Where its /healthz, /readyz and /metrics are."""
    partitions: list[int] = []
    fold: str | None = None
    """Differs between replicas whose settings would fold the same records differently."""
    hurried: bool = False
    """In the last 30 seconds it refused a request, or answered one cheaply, for lack of time."""


class Status(Struct, frozen=True):
    ready: bool
    backlog: dict[str, int]
    oldest_seconds: dict[str, float]
    dead_letters: dict[str, int]
    partitions: int
    unowned: dict[str, int]
    replicas: list[Replica]
    waiting_for: list[str]
    """One line for each reason that `ready` is false."""
    starting: bool = False
    """It is not ready only because workers are on their way."""
    warnings: list[str] = []
    """What is wrong without stopping the pipeline, such as a receiver that does not answer."""
    receivers: list[ReceiverStatus] = []
    pressure: dict[str, int] = {}
    """For each inbox, how many of its replicas are `hurried`."""


class Rebuilt(Struct, frozen=True):
    streams: int
    records: int
    differences: list[str]
    """What was stored, and was not what the records add up to."""
    skipped: list[str] = []
    """What was left alone, and why: an unknown service's records, or other fold settings."""


class Transferred(Struct):
    """What an export wrote, or an import added."""

    streams: int = 0
    records: int = 0
    waiting_events: int = 0
    dead_letters: int = 0
    documents: int = 0
    blobs: int = 0
    kept: int = 0
    """Streams and documents that were already there, and which an import left as they were."""
    merged: list[str] = []
    """Sessions and agents that had new records here, to which an import added the backup's."""
