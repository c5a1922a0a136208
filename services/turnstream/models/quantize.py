"""Turning weights into 8-bit integers and scales."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Quantized = tuple[NDArray[np.int8], Floats]


def quantize_rows(table: Floats) -> Quantized:
    """An embedding table, with one scale a row."""
    return _rounded(table, np.abs(table).max(axis=1, keepdims=True))


def quantize_columns(matrix: Floats) -> Quantized:
    """A weight matrix [in, out], with one scale an output.

    Processors without VNNI add the products of two neighbouring weights with their unsigned
    8-bit inputs in 16 bits, which overflows once the pair sums past 128. The usual cure gives up
    a bit of every weight; bounding the pairs themselves keeps most of that bit.
    """
    pairs = np.abs(matrix[:-1] + matrix[1:]).max(axis=0)
    return _rounded(matrix, np.maximum(pairs, np.abs(matrix).max(axis=0)))


def _rounded(values: Floats, peaks: Floats) -> Quantized:
    scales = (np.where(peaks > 0, peaks, 1) / 127).astype(np.float32)
    return np.rint(values / scales).astype(np.int8), scales
