"""Resizing one window at a time, along any number of axes.

The arithmetic is Pillow's, so that a picture gives the same numbers by window as it does whole.
Only where Pillow takes the axes in another order can the last bit differ.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image

from segcli.arrays import Floats, Ints, Shape, Window
from segcli.imaging.lazy import in_memory, is_lazy, lazy
from segcli.imaging.tiles import shape_of

_BITS = 22
"""The weights for bytes are whole numbers, with this many bits for the fraction."""

Stretch = Callable[[NDArray[Any]], NDArray[Any]]


def interpolated(
    values: NDArray[Any],
    shape: Shape,
    dtype: DTypeLike,
    combine: Callable[[NDArray[Any], Stretch], NDArray[Any]] | None = None,
) -> NDArray[Any]:
    """Resize the first axes linearly, averaging where they shrink. It is lazy if `values` are.

    `combine` may make the result of a block in another way, with the function that resizes it.
    """

    def read(window: Window) -> NDArray[Any]:
        taps = [*map(_taps, values.shape, shape, window)]
        source = tuple(slice(int(e.min()), int(e.max()) + 1) for e, _ in taps)
        block, stretch = values[source], partial(_stretched, taps)
        return combine(block, stretch) if combine else stretch(block.astype(dtype, copy=False))

    return _like(values, lazy(shape, dtype, read, values.shape[len(shape) :]))


def nearest(labels: NDArray[Any], shape: Shape) -> NDArray[Any]:
    def read(window: Window) -> NDArray[Any]:
        axes = zip(labels.shape, shape, window, strict=True)
        places = [_nearest(old, new)[span] for old, new, span in axes]
        block = labels[*(slice(int(each[0]), int(each[-1]) + 1) for each in places)]
        for axis, each in enumerate(places):
            block = block.take(each - each[0], axis)
        return block

    return _like(labels, lazy(shape, labels.dtype, read))


def _like(source: NDArray[Any], result: NDArray[Any]) -> NDArray[Any]:
    return result if is_lazy(source) else in_memory(result)


@lru_cache(16)
def _nearest(old: int, new: int) -> Ints:
    places = Image.fromarray(np.arange(old, dtype=np.int32)[None])
    return np.asarray(places.resize((new, 1), Image.Resampling.NEAREST)).ravel()


def _taps(old: int, new: int, span: slice) -> tuple[Ints, Floats]:
    """The (taps, pixels) old places that each new pixel of a span is made of, and their weights."""
    if old == new:
        return np.arange(span.start, span.stop)[None], np.ones((1, *shape_of((span,))))
    reach, centres = max(old / new, 1), (np.arange(span.start, span.stop) + 0.5) * (old / new)
    first, stop = ((centres + side + 0.5).astype(int).clip(0, old) for side in (-reach, reach))
    places = first + np.arange((stop - first).max())[:, None]
    weights = (1 - np.abs((places - centres + 0.5) * (1 / reach))).clip(0) * (places < stop)
    return np.minimum(places, stop - 1), weights / weights.sum(axis=0)


def _stretched(taps: list[tuple[Ints, Floats]], block: NDArray[Any]) -> NDArray[Any]:
    """Resize one axis after another, from the last. Bytes are rounded after each."""
    for axis, (places, weights) in reversed([*enumerate(taps)]):
        if len(places) == 1 and block.shape[axis] == places.size:
            continue
        is_bytes = block.dtype == np.uint8
        shares = (weights * 2**_BITS + 0.5).astype(np.int32) if is_bytes else weights
        shares = shares.reshape(*shares.shape, *[1] * (block.ndim - axis - 1))
        pairs = zip(places - places.min(), shares, strict=True)
        total: Any = sum(block.take(own, axis) * share for own, share in pairs)
        block = ((total + 2 ** (_BITS - 1)) >> _BITS if is_bytes else total).astype(block.dtype)
    return block
