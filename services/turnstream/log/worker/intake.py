"""Making sense of an inbox entry."""

from hashlib import sha1

import msgspec

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput, TooLarge, TurnstreamError
from turnstream.contract.limits import MAX_EVENT_BYTES
from turnstream.contract.log import VERSION, Event, Request, Stream
from turnstream.log.keys import partition_of
from turnstream.log.service import Spec
from turnstream.log.streams import time_of

_OVERHEAD_BYTES = 500


class Envelope(msgspec.Struct):
    """What can be read of an event of any version or type."""

    v: int = VERSION
    type: str | None = None
    event_id: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    user_id: str | None = None
    timeout_ms: int | None = None

    @property
    def stream_id(self) -> str:
        return self.session_id or self.agent_id or self.event_id or ""


def envelope_of(data: bytes) -> Envelope:
    try:
        return decode(data, Envelope)
    except InvalidInput:
        return Envelope()


class Arrival(msgspec.Struct):
    id: bytes
    time: int
    """When it was published."""
    sha: str
    size: int
    stream: Stream = Stream("throwaway", "")
    """Its lane. An entry that is no event has one to itself, and so holds up nothing."""
    event: Event | None = None
    problem: TurnstreamError | None = None
    """With neither, it is of a newer version, and its lane waits for a newer worker."""
    deadline_ms: int | None = None
    reply_to: str | None = None
    ticket: str = ""

    @property
    def awaited(self) -> bool:
        return bool(self.deadline_ms or self.reply_to)


def receive(
    spec: Spec, entry_id: bytes, fields: dict[bytes, bytes], partition: int, partitions: int
) -> Arrival:
    data = fields.get(b"data", b"")
    sha = sha1(data).hexdigest()
    arrival = Arrival(entry_id, time_of(entry_id), sha, len(data) + _OVERHEAD_BYTES)
    if reply_to := fields.get(b"reply_to"):
        arrival.reply_to = reply_to.decode(errors="replace")
        arrival.ticket = fields.get(b"ticket", b"").decode(errors="replace")
    try:
        event = _decode(spec, data)
        if event.event_id is None:
            event = msgspec.structs.replace(event, event_id=f"{entry_id.decode()}-{sha[:8]}")
        stream = event.stream
        home = partition_of(stream.id, partitions)
        if home != partition and stream.kind != "throwaway":
            raise InvalidInput(f"added to partition {partition}, but its id belongs in {home}")
    except TurnstreamError as problem:
        arrival.stream = Stream("throwaway", f"\n{entry_id!r}")
        envelope = envelope_of(data) if len(data) <= MAX_EVENT_BYTES else Envelope()
        if envelope.v > VERSION:
            _hold_for_newer_worker(arrival, envelope)
        else:
            arrival.problem = problem.with_traceback(None)
        return arrival
    arrival.event, arrival.stream = event, stream
    # Nobody waits for history, so it must not be dropped behind a backlog.
    if isinstance(event, Request) and not event.past:
        arrival.deadline_ms = arrival.time + event.timeout_ms
    return arrival


def _decode(spec: Spec, data: bytes) -> Event:
    if not data:
        raise InvalidInput("the entry has no `data` field holding a JSON object")
    if len(data) > MAX_EVENT_BYTES:
        raise TooLarge("the event is over the limit of 7 MiB")
    try:
        event: Event = _as_published(spec, data) or decode(data, spec.event_type)
    except InvalidInput:
        if envelope_of(data).type is not None:
            raise
        event = decode(data, spec.events[0])
    if event.v > VERSION:
        raise InvalidInput("the event is of a newer version")
    return event


def _as_published(spec: Spec, data: bytes) -> Event | None:
    """What a publisher wrote is spelt right already, and checking that is a fifth of the work."""
    try:
        event = spec.event_decoder.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return event if encode(event) == data else None


def _hold_for_newer_worker(arrival: Arrival, envelope: Envelope) -> None:
    if envelope.session_id:
        arrival.stream = Stream("session", envelope.session_id)
    elif envelope.agent_id:
        arrival.stream = Stream("agent", envelope.agent_id)
    if envelope.timeout_ms:
        arrival.deadline_ms = arrival.time + envelope.timeout_ms
