"""Smoothing and squashing maps of numbers."""

from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

from segcli.arrays import Floats, Ints


def blur(values: Floats, size: int) -> Floats:
    """Average over a square of odd size along the last two axes, as SciPy's `uniform_filter`."""
    for axis in (-2, -1):
        sums = _sums_along(values, size, axis, float)
        values = np.divide(sums, size, out=np.empty(values.shape, values.dtype))
    return values


def square_sums(values: Floats, size: int) -> Floats:
    """Return `blur` times size². This is quicker, since it sums in single precision."""
    return _sums_along(_sums_along(values, size, -2, np.float32), size, -1, np.float32)


def _sums_along(values: Floats, size: int, axis: int, dtype: DTypeLike) -> Floats:
    """Sum `size` neighbours, mirrored at the ends, from runs that double in length."""
    count = values.shape[axis]
    lines, (before, after) = values.swapaxes(0, axis), _mirrored(count, size // 2)
    runs, length = np.concatenate([lines[before], lines, lines[after]], dtype=dtype), 1
    sums = runs[:count]
    while 2 * length <= size:
        runs, length = runs[:-length] + runs[length:], 2 * length
        if size & length:
            sums = sums + runs[size % length :][:count]
    return sums.swapaxes(0, axis)


@lru_cache
def _mirrored(count: int, margin: int) -> tuple[Ints, Ints]:
    """Return the lines that a mirror shows before the first line, and after the last."""
    lines = np.pad(np.arange(count), margin, "symmetric")
    return lines[:margin], lines[margin + count :]


def sigmoid(values: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(values / 2)) / 2
    return chances


def softmax(logits: Floats, axis: int) -> Floats:
    chances: Floats = np.exp(np.maximum(logits - logits.max(axis, keepdims=True), -60))
    chances /= chances.sum(axis, keepdims=True)
    return chances
