"""Finishing a batch of one partition's events, in one call of the commit script."""

import asyncio
import secrets
from collections.abc import Sequence
from hashlib import blake2b
from math import ceil
from typing import Any, Literal, NoReturn, cast

import msgspec
from msgspec.structs import replace

from turnstream.contract.log import Stream
from turnstream.log import Log
from turnstream.log.keys import PartitionKeys, stream_name
from turnstream.log.script import KeyList, MoreKeys, lua_string, script
from turnstream.log.service import Count, Marked, Revision, Spec, time_of_record

DAY_MS = 24 * 3600 * 1000
REMEMBER_MS = DAY_MS
DEAD_LETTER_MS = 7 * DAY_MS
THROWAWAY_MS = 10 * 60 * 1000
_BATCH_EVENTS = 200

Verdict = Literal["appended", "repeated", "dropped", "expired", "dead", "gone", "refused", "broken"]


@script
def _commit(
    *,
    keys: MoreKeys,
    service: str,
    steps: list[dict[str, Any]],
    token: str,
    remember_ms: int,
    dead_ms: int,
) -> list[bytes]: ...


class Step(msgspec.Struct):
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
    records: list[bytes] = []
    head: bytes = b""
    """The service's last record that the worker folded."""
    event_id: str = ""
    counts: list[Count] = []
    own_counts: list[bytes] = []
    """Each record's counts, stored with it for processes that do not know its service."""
    attachment: bytes | None = None
    marked: Marked = []
    """What the session's summary is to fold."""
    then: list["Step"] = []
    """The stream's next events, each handled on the state that the one before it left."""


class Result(msgspec.Struct, frozen=True):
    verdict: Verdict
    head: bytes = b""
    events: int = 1
    """How many of the step's events the verdict is about: all, or only the first."""


def event_digest(service: str, event_id: str) -> bytes:
    return blake2b(f"{service}:{event_id}".encode(), digest_size=12).digest()


class Committer:
    """Commits whatever has finished in a partition, many streams to a script call."""

    def __init__(self, log: Log, keys: PartitionKeys, spec: Spec) -> None:
        self._log, self._keys, self._spec = log, keys, spec
        self._finished: dict[bytes, tuple[Step, asyncio.Future[Result]]] = {}
        self._wake = asyncio.Event()

    def submit(self, step: Step) -> asyncio.Future[Result]:
        """A lane awaits each result, so a batch holds at most one step of a stream."""
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._finished[step.id] = (step, result)
        self._wake.set()
        return result

    def join(self, first: Step, later: Step) -> bool:
        """Commit `later` together with `first`, unless that is already on its way."""
        if waits := first.id in self._finished:
            first.then.append(later)
        return waits

    async def run(self) -> NoReturn:
        while True:
            await self._wake.wait()
            batch, events = [], 0
            while self._finished and events < _BATCH_EVENTS:
                batch.append(self._finished.pop(next(iter(self._finished))))
                events += 1 + len(batch[-1][0].then)
            if not self._finished:
                self._wake.clear()
            results = await commit(self._log, self._keys, self._spec, [step for step, _ in batch])
            for (_, waiter), result in zip(batch, results, strict=True):
                if not waiter.done():
                    waiter.set_result(result)


async def commit(
    log: Log, partition: PartitionKeys, spec: Spec, steps: Sequence[Step]
) -> list[Result]:
    await log.summariser.prepare()
    ids = [step.stream.id for step in steps if step.records and step.stream.kind == "session"]
    stored = await log.store.call("MGET", *map(partition.summary, ids)) if ids else []
    batch = _Batch(log, partition, spec, dict(zip(ids, stored, strict=True)))
    call = _commit(
        steps=list(map(batch.for_lua, steps)),
        keys=batch.keys,
        service=spec.name,
        token=secrets.token_hex(6),
        remember_ms=REMEMBER_MS,
        dead_ms=DEAD_LETTER_MS,
    )
    replies = await log.store.eval(call)

    results, again = [], {}
    for place, (step, reply) in enumerate(zip(steps, replies, strict=True)):
        verdict, _, rest = reply.partition(b":")
        if verdict == b"outdated":
            # Another service has just added to the session, so only its summary is folded again.
            again[place] = step
        elif verdict == b"split":
            # One of its events is a repeat, so those after that one saw a state that never was.
            again[place] = replace(step, then=[])
        if verdict == b"appended":
            batch.appended(step)
            results.append(Result("appended", rest, 1 + len(step.then)))
        else:
            results.append(Result(cast(Verdict, verdict.decode())))
    if again:
        retried = await commit(log, partition, spec, list(again.values()))
        for place, result in zip(again, retried, strict=True):
            results[place] = result
    return results


class _Batch:
    """Steps as the script reads them. `key`, and the first member of a count, index its KEYS."""

    def __init__(
        self, log: Log, partition: PartitionKeys, spec: Spec, summaries: dict[str, bytes | None]
    ) -> None:
        self._settings, self._summariser = log.settings, log.summariser
        self._partition, self._spec, self._summaries = partition, spec, summaries
        self._revisions: dict[bytes, Revision] = {}
        # In the order in which the script takes them.
        self.keys = KeyList(
            *(key(spec.inbox) for key in (partition.inbox, partition.dead, partition.attempts)),
            *(partition.sessions, partition.index, partition.oldest),
            *(partition.feed, partition.journal),
        )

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

    def appended(self, step: Step) -> None:
        if revision := self._revisions.get(step.id):
            self._summariser.committed(revision)

    def _add_records(self, steps: Sequence[Step], fields: dict[str, Any]) -> None:
        keys, partition, first = self.keys, self._partition, steps[0]
        stream, moves = first.stream, [count for step in steps for count in step.counts]
        fields.update(key=len(keys) + 1, head=first.head.decode())
        keys += (partition.records(stream), partition.heads(stream), partition.seen(stream))
        counter, lifetime = partition.counter, ceil(self._settings.teach_hours * 3600 * 1000)
        if stream.kind == "throwaway":
            fields["lifetime"] = lifetime = THROWAWAY_MS
            counter = partition.loose_counter
        elif times := [time_of_record(record) for step in steps for record, _ in step.marked]:
            fields["oldest"] = (min(times), stream_name(stream))
        if stream.kind == "session":
            keys.append(partition.summary(stream.id))
            moves += self._add_summary(steps, fields)

        for step, event in zip(steps, fields["events"], strict=True):
            event["records"] = list(map(lua_string, step.records))
            event["digest"] = lua_string(event_digest(self._spec.name, step.event_id))
            if step.own_counts:
                event["own_counts"] = list(map(lua_string, step.own_counts))
            if step.attachment is not None:
                key = partition.attachment(self._spec.name, stream, step.event_id)
                event["attachment"] = (keys.place(key), lua_string(step.attachment), lifetime)
        totals: dict[tuple[str, str | bytes], int] = {}
        for table, field, by in moves:
            totals[table, field] = totals.get((table, field), 0) + by
        fields["counts"] = [
            (keys.place(counter(table)), lua_string(field), by)
            for (table, field), by in totals.items()
        ]

    def _add_summary(self, steps: Sequence[Step], fields: dict[str, Any]) -> Sequence[Count]:
        """Returns the counters that move with it."""
        session_id = steps[0].stream.id
        stored = self._summaries[session_id] or b""
        new = self._summariser.revise(session_id, stored, [step.marked for step in steps])
        self._revisions[steps[0].id] = new
        fields["session"] = (session_id, lua_string(stored), lua_string(new.summary), new.time)
        fields["unindex"] = list(map(lua_string, new.unindex))
        fields["index"] = list(map(lua_string, new.index))
        for place, (name, value) in new.notices.items():
            fields["events"][place]["notice"] = (name, lua_string(value))
        return new.counts
