"""The typed side of the commit script, which finishes a batch of one partition's events."""

import secrets
from collections.abc import Sequence
from hashlib import blake2b
from math import ceil
from typing import Any, Literal, cast

import msgspec
from msgspec.structs import replace

from turnstream.contract.codec import encode
from turnstream.contract.log import Record, Stream
from turnstream.insight import summary
from turnstream.log import metrics
from turnstream.log.attachments import attachment_key
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import lua
from turnstream.log.service import Count, Marks, Spec
from turnstream.log.store import Store
from turnstream.settings import Settings

DAY_MS = summary.DAY_MS
REMEMBER_MS = DAY_MS
DEAD_LETTER_MS = 7 * DAY_MS
THROWAWAY_MS = 10 * 60 * 1000

COMMIT = lua("commit")

Verdict = Literal["appended", "repeated", "dropped", "expired", "dead", "gone", "refused", "broken"]


class Step(msgspec.Struct, frozen=True):
    """What to do with one inbox entry. With no records and no reason, it is only removed."""

    id: bytes
    sha: str
    """Of the entry's bytes as the worker read them."""
    stream: Stream
    deadline_ms: int | None = None
    channel: str | None = None
    reply: bytes = b""
    reason: str | None = None
    """Why it becomes a dead letter."""
    records: Sequence[bytes] = ()
    head: bytes = b""
    """The service's last record that the worker folded."""
    event_id: str = ""
    counts: Sequence[Count] = ()
    own_counts: Sequence[bytes] = ()
    """Each record's counts, stored with it for processes that do not know its service."""
    attachment: bytes | None = None
    marked: Sequence[tuple[Record, Marks]] = ()
    """What the session's summary is to fold."""
    summary: bytes = b""
    """The summary as the worker last saw it. A wrong guess only costs a round trip."""
    then: Sequence["Step"] = ()
    """The stream's next events, each handled on the state that the one before it left."""


class Result(msgspec.Struct, frozen=True):
    verdict: Verdict
    head: bytes = b""
    summary: bytes = b""
    events: int = 1
    """How many of the step's events the verdict is about: all, or only the first."""


def event_digest(service: str, event_id: str) -> bytes:
    return blake2b(f"{service}:{event_id}".encode(), digest_size=12).digest()


def lua_string(value: str | bytes) -> str | msgspec.Raw:
    """Redis's MessagePack reader knows no binary type, but takes any bytes as a string."""
    if isinstance(value, str):
        return value
    return msgspec.Raw(b"\xdb" + len(value).to_bytes(4) + value)


class KeyList(list[str]):
    """A script's KEYS."""

    def __init__(self, *fixed: str) -> None:
        super().__init__(fixed)
        self._places: dict[str, int] = {}

    def place(self, key: str) -> int:
        """Its index in Lua; a key that is named twice is passed once."""
        if key not in self._places:
            self.append(key)
            self._places[key] = len(self)
        return self._places[key]


async def commit(
    store: Store, partition: PartitionKeys, spec: Spec, steps: Sequence[Step]
) -> list[Result]:
    batch = _Batch(store.settings, partition, spec)
    lua_steps, token = list(map(batch.for_lua, steps)), secrets.token_hex(6)
    packed = msgspec.msgpack.encode((spec.name, REMEMBER_MS, DEAD_LETTER_MS, lua_steps, token))
    replies = await store.run(COMMIT, batch.keys, packed)

    results, again = [], {}
    for place, (step, reply) in enumerate(zip(steps, replies, strict=True)):
        verdict, _, rest = reply.partition(b":")
        if verdict == b"outdated":
            # Another service has added to the session, so only its summary is folded again.
            again[place] = replace(step, summary=rest)
        elif verdict == b"split":
            # One of its events is a repeat, so those after that one saw a state that never was.
            again[place] = replace(step, then=())
        if verdict == b"appended":
            results.append(Result("appended", rest, batch.appended(step), 1 + len(step.then)))
        else:
            results.append(Result(cast(Verdict, verdict.decode()), b"", step.summary))
    if again:
        retried = await commit(store, partition, spec, list(again.values()))
        for place, result in zip(again, retried, strict=True):
            results[place] = result
    return results


class _Batch:
    """Steps as the script reads them. `key`, and the first member of a count, index its KEYS."""

    def __init__(self, settings: Settings, partition: PartitionKeys, spec: Spec) -> None:
        self._settings, self._partition, self._spec = settings, partition, spec
        self._summaries: dict[bytes, tuple[bytes, bool]] = {}
        self.keys = KeyList(*partition.of_every_commit(spec.inbox))

    def for_lua(self, step: Step) -> dict[str, Any]:
        steps = (step, *step.then)
        events = [{"id": each.id.decode(), "sha": each.sha} for each in steps]
        fields: dict[str, Any] = {"events": events}
        if step.deadline_ms:
            fields["deadline"] = step.deadline_ms
        if step.channel:
            fields.update(channel=step.channel, reply=lua_string(step.reply))
        if step.reason:
            fields["reason"] = step.reason
        if step.records:
            self._add_records(steps, fields)
        return fields

    def appended(self, step: Step) -> bytes:
        """The session's summary, now that the step is committed."""
        packed, newly_troubled = self._summaries.get(step.id, (b"", False))
        if packed and not step.summary:
            metrics.SESSIONS.inc()
        if newly_troubled:
            metrics.TROUBLED_SESSIONS.inc()
        return packed

    def _add_records(self, steps: Sequence[Step], fields: dict[str, Any]) -> None:
        keys, partition, first = self.keys, self._partition, steps[0]
        stream, moves = first.stream, [count for step in steps for count in step.counts]
        fields.update(key=len(keys) + 1, head=first.head.decode())
        keys += (partition.records(stream), partition.heads(stream), partition.seen(stream))
        counter, lifetime = partition.counter, ceil(self._settings.teach_hours * 3600 * 1000)
        if stream.kind == "throwaway":
            fields["lifetime"] = lifetime = THROWAWAY_MS
            counter = partition.loose_counter
        elif not first.head and first.marked:
            fields["oldest"] = (summary.time_of_record(first.marked[0][0]), ":".join(stream))
        if stream.kind == "session":
            keys.append(partition.summary(stream.id))
            moves += self._add_summary(steps, fields)

        for step, event in zip(steps, fields["events"], strict=True):
            event["records"] = list(map(lua_string, step.records))
            event["digest"] = lua_string(event_digest(self._spec.name, step.event_id))
            if step.own_counts:
                event["own_counts"] = list(map(lua_string, step.own_counts))
            if step.attachment is not None:
                key = attachment_key(partition, self._spec.name, stream, step.event_id)
                event["attachment"] = (keys.place(key), lua_string(step.attachment), lifetime)
        totals: dict[tuple[str, str | bytes], int] = {}
        for table, field, by in moves:
            totals[table, field] = totals.get((table, field), 0) + by
        fields["counts"] = [
            (keys.place(counter(table)), lua_string(field), by)
            for (table, field), by in totals.items()
        ]

    def _add_summary(self, steps: Sequence[Step], fields: dict[str, Any]) -> list[Count]:
        """Returns how the session's share of the report moves."""
        session_id, stored = steps[0].stream.id, steps[0].summary
        before = after = summary.unpack(stored)
        for step, event in zip(steps, fields["events"], strict=True):
            troubled = after.trouble.troubled
            for record, marks in step.marked:
                after = summary.fold(after, record, marks, self._settings)
            if after.trouble.troubled and not troubled:
                event["trouble"] = lua_string(encode(after.trouble.view()))
        packed = summary.pack(after)
        fields["session"] = (session_id, lua_string(stored), lua_string(packed), after.time)
        if after.indexed:
            fields["unindex"] = list(map(lua_string, summary.members(before, session_id)))
            fields["index"] = list(map(lua_string, summary.members(after, session_id)))
        self._summaries[steps[0].id] = (packed, after.trouble.troubled > before.trouble.troubled)
        return summary.share_moves(before, after)
