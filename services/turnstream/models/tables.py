"""Tables with a row for each token, read from disk a row at a time.

The word vectors are four fifths of a model, and a text needs a few dozen of their 250,000 rows.
Mapping them would not help for long, since the kernel maps many pages around each one touched.
"""

import os
import weakref
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TABLES: dict[str, type[np.generic]] = {"word_vectors": np.int8, "word_scales": np.float32}
"""Optional inputs of our own graphs. Left out, each is the whole table."""
_KEPT_ROWS = 4096


def table_file(graph: Path, name: str) -> Path:
    return graph.with_name(f"{graph.name}.{name}")


class Table:
    def __init__(self, graph: Path, name: str, width: int) -> None:
        self._type = np.dtype(TABLES[name])
        size = width * self._type.itemsize
        file = os.open(table_file(graph, name), os.O_RDONLY)
        weakref.finalize(self, os.close, file)
        # Each read lets go of the GIL, and may wait milliseconds to have it back.
        self._row = lru_cache(_KEPT_ROWS)(lambda token: os.pread(file, size, token * size))

    def rows(self, ids: Sequence[int]) -> NDArray[Any]:
        data = b"".join(map(self._row, ids))
        return np.frombuffer(data, self._type).reshape(len(ids), -1)
