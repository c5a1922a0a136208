"""The typed side of the commit script, which finishes a batch of one partition's events."""

import secrets
from collections.abc import Sequence
from hashlib import blake2b
from math import ceil
from typing import Any, Literal, cast

import msgspec

from turnstream import metrics
from turnstream.contract.codec import encode
from turnstream.contract.log import Record, Stream
from turnstream.log import summary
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


class Result(msgspec.Struct, frozen=True):
    verdict: Verdict
    head: bytes = b""
    summary: bytes = b""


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
    packed = msgspec.msgpack.encode(list(map(batch.for_lua, steps)))
    arguments = (spec.name, REMEMBER_MS, DEAD_LETTER_MS, packed, secrets.token_hex(6))
    replies = await store.run(COMMIT, batch.keys, *arguments)

    results, outdated = [], {}
    for place, (step, reply) in enumerate(zip(steps, replies, strict=True)):
        verdict, _, rest = reply.partition(b":")
        if verdict == b"outdated":
            outdated[place] = msgspec.structs.replace(step, summary=rest)
        if verdict == b"appended":
            results.append(Result("appended", rest, batch.appended(step)))
        else:
            results.append(Result(cast(Verdict, verdict.decode()), b"", step.summary))
    # Another service has added to these sessions. Only their summaries need folding again.
    if outdated:
        again = await commit(store, partition, spec, list(outdated.values()))
        for place, result in zip(outdated, again, strict=True):
            results[place] = result
    return results


class _Batch:
    """Steps as the script reads them. `key`, and the first member of a count, index its KEYS."""

    def __init__(self, settings: Settings, partition: PartitionKeys, spec: Spec) -> None:
        self._settings, self._partition, self._spec = settings, partition, spec
        self._summaries: dict[bytes, tuple[bytes, bool]] = {}
        self.keys = KeyList(*partition.of_every_commit(spec.inbox))

    def for_lua(self, step: Step) -> dict[str, Any]:
        fields: dict[str, Any] = {"id": step.id.decode(), "sha": step.sha}
        if step.deadline_ms:
            fields["deadline"] = step.deadline_ms
        if step.channel:
            fields.update(channel=step.channel, reply=lua_string(step.reply))
        if step.reason:
            fields["reason"] = step.reason
        if step.records:
            self._add_records(step, fields)
        return fields

    def appended(self, step: Step) -> bytes:
        """The session's summary, now that the step is committed."""
        packed, newly_troubled = self._summaries.get(step.id, (b"", False))
        if packed and not step.summary:
            metrics.SESSIONS.inc()
        if newly_troubled:
            metrics.TROUBLED_SESSIONS.inc()
        return packed

    def _add_records(self, step: Step, fields: dict[str, Any]) -> None:
        keys, partition, stream, counts = self.keys, self._partition, step.stream, step.counts
        fields["key"] = len(keys) + 1
        keys += (partition.records(stream), partition.heads(stream), partition.seen(stream))
        counter, lifetime = partition.counter, self._settings.teach_hours * 3600 * 1000
        if stream.kind == "throwaway":
            fields["lifetime"] = lifetime = THROWAWAY_MS
            counter = partition.loose_counter
        elif not step.head and step.marked:
            fields["oldest"] = (summary.time_of_record(step.marked[0][0]), ":".join(stream))
        if stream.kind == "session":
            keys.append(partition.summary(stream.id))
            counts = [*counts, *self._add_summary(step, fields)]
        if step.attachment is not None:
            key = attachment_key(partition, self._spec.name, stream, step.event_id)
            fields["attachment"] = (keys.place(key), lua_string(step.attachment), ceil(lifetime))
        if step.own_counts:
            fields["own_counts"] = list(map(lua_string, step.own_counts))
        fields.update(
            records=list(map(lua_string, step.records)),
            head=step.head.decode(),
            digest=lua_string(event_digest(self._spec.name, step.event_id)),
            counts=[(keys.place(counter(c.table)), lua_string(c.field), c.by) for c in counts],
        )

    def _add_summary(self, step: Step, fields: dict[str, Any]) -> list[Count]:
        """Returns how the session's share of the report moves."""
        session_id = step.stream.id
        before = after = summary.unpack(step.summary)
        for record, marks in step.marked:
            after = summary.fold(after, record, marks, self._settings)
        packed = summary.pack(after)
        fields["session"] = (session_id, lua_string(step.summary), lua_string(packed), after.time)
        if after.indexed:
            fields["unindex"] = list(map(lua_string, summary.members(before, session_id)))
            fields["index"] = list(map(lua_string, summary.members(after, session_id)))
        if newly_troubled := after.trouble.troubled and not before.trouble.troubled:
            fields["trouble"] = lua_string(encode(after.trouble.view()))
        self._summaries[step.id] = (packed, newly_troubled)
        return summary.share_moves(before, after)
