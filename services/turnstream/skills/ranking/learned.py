"""What the queries that led to loads of one item have taught about it: vectors, never text."""

from collections.abc import Collection, Iterable, Mapping
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

# A unit vector's components stay under 0.3 or so, and this spreads them over a byte.
PACKING_SCALE = 400
_SAMPLE_SIZE = 24
_PLENTY, _AFTER_TRIMMING, MOST_LEARNED = 64, 96, 128


def packed(vectors: NDArray[np.floating]) -> NDArray[np.int8]:
    """One scale serves all vectors, so that they can be summed."""
    return np.rint(vectors * PACKING_SCALE).clip(-127, 127).astype(np.int8)


def pack_query(vector: NDArray[np.floating]) -> bytes:
    return packed(vector).tobytes()


def digest(queries: Mapping[bytes, int]) -> NDArray[np.int8]:
    """The mean of the queries, each as often as it was learned, and then a sample of them.

    It is the same in whatever order they came, so that replicas agree.
    """
    total = np.array(list(queries.values()), np.float32) @ _matrix(queries)
    mean = packed(total / (np.linalg.norm(total) or 1))
    return np.vstack([mean, _matrix(_shuffled(queries)[:_SAMPLE_SIZE])])


def wants_query(held: int, *, missed: bool) -> bool:
    """Once an item has many, only a query for which it was not suggested first adds anything."""
    return missed or held < _PLENTY


def surplus(queries: Collection[bytes]) -> list[bytes]:
    """What an item over its bound lets go of: the queries that are most like another."""
    if len(queries) <= MOST_LEARNED:
        return []
    order = _shuffled(queries)
    compared = _matrix(order[: 2 * MOST_LEARNED]).astype(np.int64)
    nearest_earlier = np.tril(compared @ compared.T, -1).max(axis=1)
    kept = set(nearest_earlier.argsort(kind="stable")[:_AFTER_TRIMMING].tolist())
    return [query for place, query in enumerate(order) if place not in kept]


def _shuffled(queries: Iterable[bytes]) -> list[bytes]:
    return sorted(queries, key=lambda query: (crc32(query), query))


def _matrix(queries: Collection[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(queries), np.int8).reshape(len(queries), -1)
