"""The typed side of the commit script, which finishes a batch of one partition's events."""

import secrets
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, Literal, cast

import msgspec

from turnstream.contract.log import Stream
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import lua
from turnstream.log.service import Count, Spec
from turnstream.log.store import Store

DAY_MS = 24 * 3600 * 1000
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


class Result(msgspec.Struct, frozen=True):
    verdict: Verdict
    head: bytes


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
    inbox = spec.inbox
    keys = KeyList(
        partition.inbox(inbox),
        partition.dead(inbox),
        partition.attempts(inbox),
        partition.sessions,
        partition.paused,
    )
    packed = msgspec.msgpack.encode([_for_lua(step, spec, partition, keys) for step in steps])
    token = secrets.token_hex(6)
    replies = await store.run(COMMIT, keys, spec.name, REMEMBER_MS, DEAD_LETTER_MS, packed, token)
    split = (reply.partition(b":") for reply in replies)
    return [Result(cast(Verdict, verdict.decode()), head) for verdict, _, head in split]


def _for_lua(step: Step, spec: Spec, partition: PartitionKeys, keys: KeyList) -> dict[str, Any]:
    """`key`, and the first member of each count, are indexes into KEYS."""
    fields: dict[str, Any] = {"id": step.id.decode(), "sha": step.sha}
    if step.deadline_ms:
        fields["deadline"] = step.deadline_ms
    if step.channel:
        fields.update(channel=step.channel, reply=lua_string(step.reply))
    if step.reason:
        fields["reason"] = step.reason
    if not step.records:
        return fields

    stream, counter = step.stream, partition.counter
    if stream.kind == "throwaway":
        fields["lifetime"], counter = THROWAWAY_MS, partition.loose_counter
    elif stream.kind == "session":
        fields["listed"] = stream.id
    fields["key"] = len(keys) + 1
    keys += (partition.records(stream), partition.heads(stream), partition.seen(stream))
    fields.update(
        records=list(map(lua_string, step.records)),
        head=step.head.decode(),
        digest=lua_string(event_digest(spec.name, step.event_id)),
        counts=[(keys.place(counter(c.table)), lua_string(c.field), c.by) for c in step.counts],
    )
    return fields
