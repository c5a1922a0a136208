"""A worker's copy of the corrections, and which of them speaks for a request."""

import asyncio
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from turnstream.intent.correcting.tables import Stored, read_buckets, read_checksums
from turnstream.intent.matching.examples import Floats
from turnstream.log.counters import Counters

MAX_CORRECTIONS = 10_000

# Likeness is the mean of two cosines, of meaning and of phrasing. Chosen on the dev splits.
SAME, CLOSE = 0.97, 0.85
_TIE = 0.002


class Nearest(NamedTuple):
    intent: str | None
    likeness: float


class _Bucket(NamedTuple):
    checksum: tuple[int, int]
    stored: list[Stored]
    vectors: Floats


def pack(vector: Floats) -> bytes:
    """One byte for each number. Rows have length 1, so their scale need not be kept."""
    scaled = vector * (127 / np.abs(vector).max(axis=1, keepdims=True))
    return bytes(scaled.round().astype(np.int8).tobytes())


def _unpack(stored: list[Stored]) -> Floats:
    packed = np.frombuffer(b"".join(each.vector for each in stored), np.int8)
    rows = packed.reshape(len(stored), 2, -1).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=2, keepdims=True)
    return rows.reshape(len(stored), -1)


class Corrections:
    """`nearest` may run in a thread: the buckets are replaced, and never changed in place."""

    def __init__(self, stored: list[Stored] | None = None) -> None:
        self._buckets = {0: _Bucket((0, 0), stored, _unpack(stored))} if stored else {}
        self._reading = asyncio.Lock()

    def __len__(self) -> int:
        return sum(len(bucket.stored) for bucket in self._buckets.values())

    def __iter__(self) -> Iterator[Stored]:
        return (stored for bucket in self._buckets.values() for stored in bucket.stored)

    async def refresh(self, counters: Counters) -> None:
        async with self._reading:
            checksums = await read_checksums(counters)
            kept = {n: old for n, old in self._buckets.items() if checksums.get(n) == old.checksum}
            changed = [bucket for bucket in checksums if bucket not in kept]
            for bucket, stored in zip(changed, await read_buckets(counters, changed), strict=True):
                if stored:
                    kept[bucket] = _Bucket(checksums[bucket], stored, _unpack(stored))
            self._buckets = kept

    def nearest(self, vector: Floats, intents: Collection[str]) -> Nearest | None:
        """Of two for the same text, the later counts. One for an intent that is gone is idle."""
        query = vector.reshape(-1) / 2
        close = [
            (float(likeness[row]), bucket.stored[row].correction)
            for bucket in self._buckets.values()
            for likeness in [np.vecdot(bucket.vectors, query)]
            for row in np.flatnonzero(likeness >= CLOSE)
        ]
        close = [
            (alike, each) for alike, each in close if each.name is None or each.name in intents
        ]
        if not close:
            return None
        best = max(alike for alike, _ in close)
        latest = max((each for alike, each in close if alike > best - _TIE), key=lambda c: c.time)
        return Nearest(latest.name, round(min(best, 1.0), 3))
