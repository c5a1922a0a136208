"""Everything that Redis holds of a stream, as of one instant."""

from collections.abc import Sequence
from typing import Any, cast

import msgspec
from msgspec import Struct

from turnstream.admin.rebuilding.tally import Tally, move_counters, tally_of
from turnstream.contract.log import Stream, StreamKind
from turnstream.insight import counting, index, summary
from turnstream.insight.summary import Summary
from turnstream.insight.zone import settle_zone
from turnstream.log.keys import PartitionKeys
from turnstream.log.maintenance import keys as admin_keys
from turnstream.log.maintenance.change import Change, read_together
from turnstream.log.store import Store
from turnstream.log.streams import Entry, fields_of

STREAMS_AT_ONCE = 16
FIRST_PAGE = 100

Counts = list[tuple[str, bytes, int]]


class Base(Struct, frozen=True):
    """What the records that retention has removed added up to. Folds and tallies start from it."""

    cut: bytes = b""
    """The id of the last of them."""
    states: dict[str, bytes] = {}
    """By service, as JSON."""
    summary: bytes = b""
    counts: Counts = []
    first: bytes = b""
    """The id of the first of them, by which an import knows a copy of the same stream."""

    def write(self, change: Change, key: str) -> None:
        states = (part for name, state in self.states.items() for part in (f"state:{name}", state))
        counts = msgspec.msgpack.encode(self.counts)
        change.add("HSET", key, "first", self.first, "cut", self.cut, "summary", self.summary)
        change.add("HSET", key, "counts", counts, *states)


class Stored(Struct, frozen=True):
    keys: PartitionKeys
    stream: Stream
    length: int
    first_page: list[Entry]
    last_id: bytes
    heads: dict[bytes, bytes]
    summary: bytes | None
    base: Base
    oldest: float | None
    listed: bool
    has_snapshots: bool
    journal: bytes | None
    """During a rebuild: its first record since that began, and its summary before that record."""
    forgetting: bool
    """Whether any counter of the partition has been forgotten."""
    zone: str
    """The namespace's time zone."""

    @property
    def exists(self) -> bool:
        return bool(self.length or self.base.cut)

    def unchanged(self) -> Change:
        """A change that applies only if no commit has come since. Commits only ever append."""
        change = Change()
        change.expect(self.length, "XLEN", self.keys.records(self.stream))
        return change

    def swap_summary(self, change: Change, new: Summary | None) -> Tally:
        """As a commit does, with the lists and the report. Returns how the report moves."""
        keys, session_id, old = self.keys, self.stream.id, readable_summary(self.summary)
        if self.stream.kind != "session":
            return Tally()
        if members := index.members(old, session_id):
            change.add("ZREM", keys.index, *members)
        if new is None:
            change.add("UNLINK", keys.summary(session_id))
            change.add("ZREM", keys.sessions, session_id)
        else:
            change.add("SET", keys.summary(session_id), summary.pack(new))
            change.add("ZADD", keys.sessions, "GT", new.time, session_id)
            for member in index.members(new, session_id):
                change.add("ZADD", keys.index, 0, member)
        moves = tally_of(counting.share_moves(old, new or summary.EMPTY))
        move_counters(change, keys.counter, moves)
        return moves


def readable_summary(packed: bytes | None) -> Summary:
    try:
        return summary.unpack(packed)
    except msgspec.DecodeError:
        return summary.EMPTY


def name_in_oldest(stream: Stream) -> str:
    return ":".join(stream)


def stream_named(name: bytes) -> Stream:
    kind, _, stream_id = name.decode().partition(":")
    return Stream(cast(StreamKind, kind), stream_id)


async def read_stored(store: Store, keys: PartitionKeys, streams: Sequence[Stream]) -> list[Stored]:
    zone, commands = await settle_zone(store), [_reads(keys, stream) for stream in streams]
    replies = iter(await read_together(store, (read for reads in commands for read in reads)))
    return [
        _stored(keys, stream, zone, *(next(replies) for _ in reads))
        for stream, reads in zip(streams, commands, strict=True)
    ]


async def read_one(store: Store, stream: Stream) -> Stored:
    return (await read_stored(store, store.partition_for(stream.id), [stream]))[0]


def _reads(keys: PartitionKeys, stream: Stream) -> list[tuple[Any, ...]]:
    records = keys.records(stream)
    return [
        ("XLEN", records),
        ("XRANGE", records, "-", "+", "COUNT", FIRST_PAGE),
        ("XREVRANGE", records, "+", "-", "COUNT", 1),
        ("HGETALL", keys.heads(stream)),
        ("GET", keys.summary(stream.id)),
        ("HGETALL", admin_keys.base(keys, stream)),
        ("ZSCORE", keys.oldest, name_in_oldest(stream)),
        ("ZSCORE", keys.sessions, stream.id),
        ("EXISTS", keys.snapshots(stream)),
        ("HGET", keys.journal, records),
        ("EXISTS", admin_keys.forgotten(keys)),
    ]


def _stored(keys: PartitionKeys, stream: Stream, zone: str, *replies: Any) -> Stored:
    length, page, last, heads, packed, base, oldest, listed, snapshots, journal, forgot = replies
    is_session = stream.kind == "session"
    return Stored(
        keys,
        stream,
        length,
        [(entry_id, fields_of(flat)) for entry_id, flat in page],
        last[0][0] if last else b"",
        fields_of(heads),
        packed if is_session else None,
        _base(fields_of(base)) if base else Base(),
        None if oldest is None else float(oldest),
        is_session and listed is not None,
        bool(snapshots),
        journal,
        bool(forgot),
        zone,
    )


def _base(fields: dict[bytes, bytes]) -> Base:
    first, cut, packed = map(fields.pop, (b"first", b"cut", b"summary"))
    counts = msgspec.msgpack.decode(fields.pop(b"counts"), type=Counts)
    states = {name.decode().removeprefix("state:"): state for name, state in fields.items()}
    return Base(cut, states, packed, counts, first)
