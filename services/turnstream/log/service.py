"""What plugs into the log: services, and whoever summarises sessions."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar, Union

import msgspec

from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.log import VERSION, Event, Health, Inbox, Record, StreamKind
from turnstream.settings import Settings

if TYPE_CHECKING:
    from turnstream.log import Log

State = TypeVar("State", bound=msgspec.Struct)


class Count(NamedTuple):
    """One move of a counter. `table` holds at most one user-given id, last."""

    table: str
    field: str | bytes
    by: int = 1


Counted = tuple[str, bytes, int]
"""A `Count` as it is stored."""
Tally = Counter[tuple[str, bytes]]
"""By table and field."""


def tally_of(counts: Iterable[tuple[str, str | bytes, int]]) -> Tally:
    tally = Tally()
    for table, field, by in counts:
        tally[table, field.encode() if isinstance(field, str) else field] += by
    return tally


def time_of_record(record: Record) -> int:
    """A host's clock may run ahead, and a record of the first release has no `occurred`."""
    return min(record.occurred or record.time, record.time)


@dataclass(frozen=True)
class Fold(Generic[State]):
    """A pure step from a state and a record to a new state; states are never changed in place.

    Raise `version` when `step` changes its meaning: it and `parameters` key the snapshots.
    """

    version: int
    initial: State
    step: Callable[[State, Any], State]
    parameters: Any = None

    @cached_property
    def signature(self) -> str:
        return f"{self.version}:{blake2b(encode(self.parameters), digest_size=6).hexdigest()}"


class _RecordHeader(msgspec.Struct):
    type: str = ""
    v: int = VERSION


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The pure half of a service: all that reading, rebuilding and erasing need."""

    name: str
    inbox: Inbox
    events: tuple[type[Event], ...]
    """It gets every published event of these kinds. One with no `type` is of the first."""
    records: tuple[type[Record], ...]
    session: Fold[Any]
    agent: Fold[Any] | None = None
    counts: Callable[[Any], Iterable[Count]] = lambda record: ()
    marks: Callable[[Any, Any], Any] = lambda record, state: None
    """Given a record and the state after it: what the session's summary is to know of it."""
    known_everywhere: bool = False
    """Every process has this spec, so its records need not carry their counts for an erase."""

    def __post_init__(self) -> None:
        try:
            msgspec.convert([self.name, self.inbox], list[Inbox])
        except msgspec.ValidationError:
            raise InvalidInput(
                "a service's name and inbox must be lower-case words, such as `contacts`"
            ) from None

    def fold_for(self, kind: StreamKind) -> Fold[Any]:
        return self.agent if kind == "agent" and self.agent else self.session

    @cached_property
    def event_type(self) -> Any:
        return Union[self.events]  # noqa: UP007

    @cached_property
    def event_decoder(self) -> msgspec.json.Decoder[Event]:
        return msgspec.json.Decoder(self.event_type)

    @cached_property
    def record_types(self) -> dict[str, type[Record]]:
        return {str(kind.__struct_config__.tag): kind for kind in self.records}

    def read_record(self, data: bytes) -> Record | None:
        """None for a type or a version that this release does not know."""
        header = msgspec.json.decode(data, type=_RecordHeader)
        kind = self.record_types.get(header.type)
        if kind is None or header.v > VERSION:
            return None
        return msgspec.json.decode(data, type=kind)


class Outcome(NamedTuple):
    """A waiting publisher gets the first record and, if there is one, `reply`."""

    records: Sequence[Record]
    reply: msgspec.Struct | None = None
    attachment: bytes | None = None
    """Kept beside the records for `teach_hours` only; `log.attachments` reads it back."""


class Moment(msgspec.Struct, frozen=True):
    now_ms: int
    """By Redis's clock. It becomes the records' `time`."""
    deadline: float
    """By the event loop's clock: when the handler will be cancelled."""
    hurried: bool = False
    """Requests are queueing: answer in the cheapest way, and say so in the reply."""


class Service(ABC):
    """The working half of a service. Heavy work belongs in a thread, off the event loop."""

    spec: Spec
    concurrency = 256
    """Handlers running at once. An event's timeout starts when its handler does."""

    async def prepare(self) -> None:  # noqa: B027
        """Load what handling needs. No partition is taken until it returns; it is retried."""

    async def run(self) -> None:  # noqa: B027
        """Background work after `prepare`. It is restarted if it raises."""

    @abstractmethod
    async def handle(self, event: Any, state: Any, moment: Moment) -> Outcome:
        """Turn an event into records. It may run more than once for one event.

        Raise `Unavailable` for an outage, which is waited out, and any other `TurnstreamError`
        to refuse the event.
        """

    def committed(self, event: Any, records: Sequence[Any]) -> None:  # noqa: B027
        """Called after this replica has appended `records`; the place for metrics."""

    def expected_wait(self) -> float:
        """Seconds until a request started now would have its best answer, if work is queueing."""
        return 0.0

    def health(self) -> Health:
        return Health()


class ServiceDefinition(NamedTuple):
    """What the `services` setting names. Every process calls `spec`; only workers call `worker`."""

    spec: Callable[[Settings], Spec]
    worker: Callable[[Settings, "Log"], Service]


Marked = list[tuple[Record, Any]]
"""One event's records, each with what its spec's `marks` gave."""


class Revision(msgspec.Struct, frozen=True):
    """A new summary, and all that must change together with it."""

    summary: bytes
    time: int
    """When the session was last active."""
    unindex: Sequence[bytes]
    index: Sequence[bytes]
    counts: Sequence[Count]
    notices: Mapping[int, tuple[str, bytes]]
    """By an event's place: one more field, as JSON, for its last record in the feed."""
    news: Mapping[str, int]
    """For `Summariser.committed`."""


class Summariser(Protocol):
    """The commit stores a session's summary, whose contents are not its business."""

    signature: str
    """Differs between processes that would summarise the same records differently."""

    async def prepare(self) -> None:
        """Called before each batch of revisions."""

    def revise(self, session_id: str, summary: bytes, events: Sequence[Marked]) -> Revision:
        """Pure. `summary` is empty for a new session."""

    def committed(self, revision: Revision) -> None: ...
