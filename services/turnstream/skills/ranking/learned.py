"""What the queries that led to loads of one item have taught about it: vectors, never text."""

from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

# A unit vector's components stay under 0.3 or so, and this spreads them over a byte.
PACKING_SCALE = 400
_SAMPLE_SIZE = 24


def packed(vectors: NDArray[np.floating]) -> NDArray[np.int8]:
    """One scale serves all vectors, so that they can be summed."""
    return np.rint(vectors * PACKING_SCALE).clip(-127, 127).astype(np.int8)


def pack_query(vector: NDArray[np.floating]) -> bytes:
    return packed(vector).tobytes()


class LearnedQueries(NamedTuple):
    """Bounded in size, and the same in whatever order the queries came, so replicas agree."""

    queries: int = 0
    total: NDArray[np.int64] | None = None
    sample: tuple[bytes, ...] = ()

    def plus(self, query: bytes, times: int = 1) -> "LearnedQueries":
        """`query` comes from `pack_query`."""
        added = np.frombuffer(query, np.int8).astype(np.int64) * times
        sample = sorted({*self.sample, query}, key=lambda each: (crc32(each), each))
        return LearnedQueries(
            self.queries + times,
            added if self.total is None else self.total + added,
            tuple(sample[:_SAMPLE_SIZE]),
        )
