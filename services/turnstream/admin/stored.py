"""Everything that Redis holds of a stream, as of one instant."""

from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import chain
from typing import Any, cast

import msgspec
from msgspec import Struct

from turnstream.contract.log import Record, Stream
from turnstream.insight import counting, index, summary
from turnstream.insight.summary import Summary
from turnstream.insight.zone import settle_zone
from turnstream.log import Log
from turnstream.log.keys import PartitionKeys, stream_name
from turnstream.log.maintenance import Change
from turnstream.log.service import Counted, Tally, tally_of, time_of_record
from turnstream.log.shared import batches
from turnstream.log.streams import FORKED, Entry, entries_in, fields_of, pages, position, time_of

STREAMS_AT_ONCE = 16
FIRST_PAGE = 100


class _AnyRecord(Struct):
    event_id: str = ""
    time: int = 0
    turn: int | str | None = None
    user_id: str | None = None
    agent_id: str | None = None
    tags: tuple[str, ...] = ()
    occurred: int | None = None


def common_fields(entry: Entry) -> Record:
    """What can be read of a record of any service or version."""
    try:
        return cast(Record, msgspec.json.decode(entry[1].get(b"data", b""), type=_AnyRecord))
    except msgspec.DecodeError:
        return cast(Record, _AnyRecord(time=time_of(entry[0])))


def service_of(entry: Entry) -> str:
    return entry[1].get(b"service", b"").decode()


def age_from(entry: Entry) -> int:
    """When retention starts counting for a record. A fork's copy is as old as the fork."""
    return max(time_of_record(common_fields(entry)), int(entry[1].get(FORKED, 0)))


class Base(Struct, frozen=True):
    """What the records that retention has removed added up to. Folds and tallies start from it."""

    cut: bytes = b""
    """The id of the last of them."""
    states: dict[str, bytes] = {}
    """By service, as JSON."""
    summary: bytes = b""
    counts: list[Counted] = []
    first: bytes = b""
    """The id of the first of them, by which an import knows a copy of the same stream."""

    @classmethod
    def read(cls, fields: dict[bytes, bytes]) -> "Base":
        first, cut, packed = map(fields.pop, (b"first", b"cut", b"summary"))
        counts = msgspec.msgpack.decode(fields.pop(b"counts"), type=list[Counted])
        states = {name.decode().removeprefix("state:"): state for name, state in fields.items()}
        return cls(cut, states, packed, counts, first)

    def write(self, change: Change, key: str) -> None:
        states = (part for name, state in self.states.items() for part in (f"state:{name}", state))
        counts = msgspec.msgpack.encode(self.counts)
        change.add("HSET", key, "first", self.first, "cut", self.cut, "summary", self.summary)
        change.add("HSET", key, "counts", counts, *states)

    def uncounted(self) -> "Base":
        """For a copy of a stream that has been counted elsewhere."""
        return msgspec.structs.replace(self, counts=[], summary=summary.copied(self.summary))


class Stored:
    @staticmethod
    def reads(keys: PartitionKeys, stream: Stream) -> list[tuple[Any, ...]]:
        records = keys.records(stream)
        return [
            ("XLEN", records),
            ("XRANGE", records, "-", "+", "COUNT", FIRST_PAGE),
            ("XREVRANGE", records, "+", "-", "COUNT", 1),
            ("HGETALL", keys.heads(stream)),
            ("GET", keys.summary(stream.id)),
            ("HGETALL", keys.base(stream)),
            ("ZSCORE", keys.oldest, stream_name(stream)),
            ("ZSCORE", keys.sessions, stream.id),
            ("EXISTS", keys.snapshots(stream)),
            ("HGET", keys.journal, records),
            ("EXISTS", keys.forgotten),
        ]

    def __init__(
        self, log: Log, keys: PartitionKeys, stream: Stream, zone: str, replies: Sequence[Any]
    ) -> None:
        """`zone` is the namespace's time zone, and `replies` are those to `reads`."""
        length, page, last, heads, packed, base, oldest, active, snapshots, journal, cuts = replies
        is_session = stream.kind == "session"
        self.log, self.keys, self.stream, self.zone = log, keys, stream, zone
        self.length: int = length
        self.first_page, self.heads = entries_in(page), fields_of(heads)
        self.last_id: bytes = last[0][0] if last else b""
        self.summary: bytes | None = packed if is_session else None
        self.base = Base.read(fields_of(base)) if base else Base()
        self.exists = bool(length or self.base.cut)
        self.oldest = None if oldest is None else float(oldest)
        self.active = float(active) if is_session and active else None
        """When it was last active, if it is listed."""
        self.has_snapshots = bool(snapshots)
        self.journal: bytes | None = journal
        """During a rebuild: its first record since that began, and its summary before that."""
        self.forgetting = bool(cuts)
        """Whether any counter of the partition has been forgotten."""

    async def again(self) -> "Stored":
        return await read_one(self.log, self.stream)

    async def pages(self, after: bytes = b"") -> AsyncIterator[list[Entry]]:
        """The records that were there when it was read."""
        if not after and self.first_page:
            yield self.first_page
            after = self.first_page[-1][0]
        if self.length and position(after) < position(self.last_id):
            key = self.keys.records(self.stream)
            async for page in pages(self.log.store, key, b"(" + after, self.last_id, size=200):
                yield page

    async def entries(self, after: bytes = b"") -> AsyncIterator[Entry]:
        async for page in self.pages(after):
            for entry in page:
                yield entry

    def unchanged(self) -> Change:
        """A change that applies only if no commit has come since. Commits only ever append."""
        return Change().expect(self.length, "XLEN", self.keys.records(self.stream))

    def set_heads(self, change: Change, heads: dict[bytes, bytes]) -> None:
        change.unlink(key := self.keys.heads(self.stream))
        if heads:
            change.add("HSET", key, *chain.from_iterable(heads.items()))

    def set_oldest(self, change: Change, time: int | None) -> None:
        """When retention is to look at it; None for never."""
        if time is None:
            change.add("ZREM", self.keys.oldest, stream_name(self.stream))
        else:
            change.add("ZADD", self.keys.oldest, time, stream_name(self.stream))

    def swap_summary(self, change: Change, new: Summary | None) -> Tally:
        """As a commit does, with the lists and the report. Returns how the report moves."""
        keys, session_id, old = self.keys, self.stream.id, readable_summary(self.summary)
        if self.stream.kind != "session":
            return Tally()
        if members := index.members(old, session_id):
            change.add("ZREM", keys.index, *members)
        if new is None:
            change.unlink(keys.summary(session_id)).add("ZREM", keys.sessions, session_id)
        else:
            change.add("SET", keys.summary(session_id), summary.pack(new))
            change.add("ZADD", keys.sessions, "GT", new.time, session_id)
            for member in index.members(new, session_id):
                change.add("ZADD", keys.index, 0, member)
        moves = tally_of(counting.share_moves(old, new or summary.EMPTY))
        change.count(keys.counter, moves)
        return moves


def readable_summary(packed: bytes | None) -> Summary:
    try:
        return summary.unpack(packed)
    except msgspec.DecodeError:
        return summary.EMPTY


async def read_stored(
    log: Log, keys: PartitionKeys, streams: Iterable[Stream]
) -> AsyncIterator[Stored]:
    for some in batches(sorted(streams), STREAMS_AT_ONCE):
        zone, reads = await settle_zone(log.store), [Stored.reads(keys, each) for each in some]
        replies = await log.store.read(chain.from_iterable(reads))
        for stream, its in zip(some, batches(replies, len(reads[0])), strict=True):
            yield Stored(log, keys, stream, zone, its)


async def read_one(log: Log, stream: Stream) -> Stored:
    (stored,) = [s async for s in read_stored(log, log.store.partition_for(stream.id), [stream])]
    return stored
