"""Folding a stream into a state, from a snapshot or what retention kept, plus the tail."""

from collections.abc import Iterable
from contextlib import suppress
from time import perf_counter
from typing import Any

import msgspec
from redis.exceptions import ResponseError

from turnstream.contract.codec import encode
from turnstream.contract.errors import Unavailable
from turnstream.contract.log import Stream
from turnstream.log import metrics
from turnstream.log.keys import PartitionKeys
from turnstream.log.script import Key, script
from turnstream.log.service import Fold, Spec
from turnstream.log.store import Store
from turnstream.log.streams import Entry, entries_in, pages

SNAPSHOT_EVERY = 64
_FIRST_PAGE = 2 * SNAPSHOT_EVERY


@script
def _read_projection(
    *, records: Key, heads: Key, snapshots: Key, base: Key, service: str, name: str, count: int
) -> tuple[bytes, bytes | None, list[Any], bytes | None]:
    """Returns the service's head, a state to start from, the first page of records after that
    state, and the last record that retention has removed. An empty `name` takes no snapshot.
    """


@script
def _save_snapshot(*, records: Key, snapshots: Key, name: str, head: bytes, state: bytes) -> None:
    """Only while the head's record exists."""


class Projection(msgspec.Struct, frozen=True):
    state: Any
    head: bytes = b""
    """The service's last record: its id, its token, and the stream's length at that time."""


def snapshot_due(before: bytes, after: bytes) -> bool:
    """Going by the whole stream's length bounds the tail, however the services interleave."""
    lengths = [int(head.rpartition(b" ")[2] or 0) for head in (before, after)]
    return lengths[0] // SNAPSHOT_EVERY != lengths[1] // SNAPSHOT_EVERY


class Projections:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def state(self, spec: Spec, stream: Stream) -> Any:
        return (await self.read(spec, stream)).state

    async def read(
        self, spec: Spec, stream: Stream, keys: PartitionKeys | None = None
    ) -> Projection:
        """`keys` is for a throwaway stream, which lives wherever its event was added."""
        started = perf_counter()
        keys = keys or await self._store.home_of(stream.id)
        projection, folded = await self._fold(spec, stream, keys, _snapshot_name(spec, stream))
        if folded > SNAPSHOT_EVERY:
            await self.save(spec, stream, projection)
        metrics.FOLD_SECONDS.labels(spec.name).observe(perf_counter() - started)
        return projection

    async def _fold(
        self, spec: Spec, stream: Stream, keys: PartitionKeys, snapshot: str
    ) -> tuple[Projection, int]:
        """Also returns the length of the first page."""
        fold = spec.fold_for(stream.kind)
        records, base = keys.records(stream), keys.base(stream)
        read = _read_projection(
            records=records,
            heads=keys.heads(stream),
            snapshots=keys.snapshots(stream),
            base=base,
            service=spec.name,
            name=snapshot,
            count=_FIRST_PAGE,
        )
        head, saved, page, cut = await self._store.eval(read)
        state = decoded_state(fold, saved)
        if state is None and snapshot:
            return await self._fold(spec, stream, keys, "")
        tail = entries_in(page)
        state = _apply(spec, fold, fold.initial if state is None else state, tail)
        if len(tail) == _FIRST_PAGE:
            async for more in pages(self._store, records, b"(" + tail[-1][0], head.split()[0]):
                state = _apply(spec, fold, state, more)
            # Retention may have removed records between two pages.
            if await self._store.call("HGET", base, "cut") != cut:
                return await self._fold(spec, stream, keys, snapshot)
        return Projection(state, head), len(tail)

    async def save(self, spec: Spec, stream: Stream, projection: Projection) -> None:
        """A snapshot only saves time, so failing to write one is no error."""
        if stream.kind == "throwaway" or not projection.head:
            return
        keys = self._store.partition_for(stream.id)
        save = _save_snapshot(
            records=keys.records(stream),
            snapshots=keys.snapshots(stream),
            name=_snapshot_name(spec, stream),
            head=projection.head,
            state=encode(projection.state),
        )
        with suppress(Unavailable, ResponseError):
            await self._store.eval(save)


def decoded_state(fold: Fold[Any], saved: bytes | None) -> Any:
    """None for a state that is damaged, or of a shape that the fold no longer has."""
    try:
        return msgspec.json.decode(saved, type=type(fold.initial)) if saved else fold.initial
    except msgspec.DecodeError:
        return None


def _snapshot_name(spec: Spec, stream: Stream) -> str:
    return f"{spec.name}:{spec.fold_for(stream.kind).signature}"


def _apply(spec: Spec, fold: Fold[Any], state: Any, entries: Iterable[Entry]) -> Any:
    service = spec.name.encode()
    for _, fields in entries:
        if fields.get(b"service") == service and (record := spec.read_record(fields[b"data"])):
            state = fold.step(state, record)
    return state
