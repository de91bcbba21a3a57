"""Arrays that are too large for memory, and are read or computed one window at a time.

They are typed as NumPy's, and code that only takes slices serves both. Any other operation on one
fails, so that nothing fills the memory by accident.
"""

import math
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from segcli.arrays import Shape, Window, size_text
from segcli.errors import InputError
from segcli.imaging.tiles import clipped, shape_of, tiles, widened, within

LARGE = 2**25
"""A picture of more pixels is read by window, if its format allows that."""
MOST_IN_MEMORY = 250 * 10**6
"""What needs all of a picture at once, as a prompt does, takes no more pixels than this."""
BLOCK_SIDES = {1: 2**20, 2: 1024, 3: 128}
"""By the number of axes, the side of a block of one or two million pixels."""
_MOST_MAPPED = 2**25


class Lazy:
    """`read` gives a window of the axes in `space`. Any `channels` are a last axis, read whole."""

    def __init__(
        self,
        space: Shape,
        dtype: DTypeLike,
        read: Callable[[Window], NDArray[Any]],
        channels: Shape = (),
    ) -> None:
        self.space, self.shape, self.dtype = space, (*space, *channels), np.dtype(dtype)
        self.ndim, self.size, self._read = len(self.shape), math.prod(self.shape), read

    def __getitem__(self, window: Window) -> NDArray[Any]:
        assert len(window) <= len(self.space), "channels are read whole"
        return self._read(clipped(window, self.space))

    def __array__(self, *_: object, **__: object) -> NDArray[Any]:
        raise TypeError("a lazy array must be read by window")

    __eq__ = __ne__ = __array__  # type: ignore[assignment]


class _Scratch(Lazy):
    """An array of zeros in a nameless temporary file, which not even a killed run leaves behind."""

    def __init__(self, space: Shape, dtype: DTypeLike, channels: Shape) -> None:
        shape, folder = (*space, *channels), tempfile.gettempdir()
        if shutil.disk_usage(folder).free < (size := math.prod(shape) * np.dtype(dtype).itemsize):
            raise InputError(
                f"it needs another {size / 1e9:.1f} GB in {folder}; set TMPDIR to a larger disk"
            )
        file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the array)
        file.truncate(size)
        weakref.finalize(self, file.close)
        self._open_map: Any = partial(np.memmap, file, dtype, "r+", shape=shape)
        super().__init__(space, dtype, partial(copied, self._open_map), channels)

    def __setitem__(self, window: Window, values: NDArray[Any]) -> None:
        self._open_map()[window] = values


def copied(open_map: Callable[[], NDArray[Any]], window: Window) -> NDArray[Any]:
    """Copy a window out of a mapped file. Pages count as memory until their map is closed."""
    values = open_map()[window]
    step = max(_MOST_MAPPED // max(values.strides[0], 1), 1)
    copy = np.empty(values.shape, values.dtype.newbyteorder("="))
    for start in range(0, len(copy), step):
        copy[start : start + step] = values[start : start + step]
        values = open_map()[window] if start + step < len(copy) else values
    return copy


def lazy(
    space: Shape, dtype: DTypeLike, read: Callable[[Window], NDArray[Any]], channels: Shape = ()
) -> NDArray[Any]:
    return cast(NDArray[Any], Lazy(space, dtype, read, channels))


def is_lazy(values: object) -> bool:
    return isinstance(values, Lazy)


def is_large(space: Shape) -> bool:
    return math.prod(space) > LARGE


def zeros(space: Shape, dtype: DTypeLike, on_disk: bool, channels: Shape = ()) -> NDArray[Any]:
    if on_disk:
        return cast(NDArray[Any], _Scratch(space, dtype, channels))
    return np.zeros((*space, *channels), dtype)


def blocks(space: Shape) -> Iterator[Window]:
    return (tile for tile, _, _ in tiles(space, BLOCK_SIDES[len(space)], 0))


def mapped(function: Callable[..., Any], dtype: DTypeLike, *arrays: NDArray[Any]) -> NDArray[Any]:
    """Apply a function of single pixels. If any array is lazy, the result is too."""
    if not any(map(is_lazy, arrays)):
        return np.asarray(function(*arrays), dtype)
    return lazy(
        arrays[0].shape,
        dtype,
        lambda window: np.asarray(function(*(each[window] for each in arrays)), dtype),
    )


def remembered(values: NDArray[Any], chunk: Shape) -> NDArray[Any]:
    """Compute each chunk of a lazy array once, when a window first needs it."""
    space, done = values.shape[: len(chunk)], set[Shape]()
    is_heavy = values.size * values.dtype.itemsize > LARGE
    store = zeros(space, values.dtype, is_heavy, values.shape[len(chunk) :])

    def read(window: Window) -> NDArray[Any]:
        pairs = zip(window, chunk, strict=True)
        for corner in product(*(range(e.start // n * n, e.stop, n) for e, n in pairs)):
            if corner not in done:
                own = tuple(map(slice, corner, np.add(corner, chunk).tolist()))
                store[own] = values[own]
                done.add(corner)
        return store[window]

    return lazy(space, values.dtype, read, values.shape[len(chunk) :])


def kept(values: NDArray[Any]) -> NDArray[Any]:
    """A map that will be read several times. If it is lazy, each block is computed only once."""
    is_computed = is_lazy(values) and not isinstance(cast(object, values), _Scratch)
    return remembered(values, (BLOCK_SIDES[values.ndim],) * values.ndim) if is_computed else values


def turned(values: NDArray[Any], order: Sequence[int], flips: Sequence[bool]) -> NDArray[Any]:
    """Put the first axes in this `order`, and then reverse those that `flips` marks."""
    axes = (*order, *range(len(order), values.ndim))
    steps = tuple(slice(None, None, -1 if each else 1) for each in flips)
    if not is_lazy(values):
        return values.transpose(axes)[steps]
    space = tuple(values.shape[axis] for axis in order)

    def read(window: Window) -> NDArray[Any]:
        own = {
            axis: slice(side - span.stop, side - span.start) if flip else span
            for axis, span, side, flip in zip(order, window, space, flips, strict=True)
        }
        return values[tuple(own[axis] for axis in sorted(own))].transpose(axes)[steps]

    return lazy(space, values.dtype, read, values.shape[len(order) :])


def in_memory(values: NDArray[Any]) -> NDArray[Any]:
    if not isinstance(source := cast(object, values), Lazy):
        return values
    check_fits_memory(source.space)
    whole = np.empty(source.shape, source.dtype)
    for block in blocks(source.space):
        whole[block] = source[block]
    return whole


def check_fits_memory(space: Shape) -> None:
    if math.prod(space) > MOST_IN_MEMORY:
        raise InputError(
            f"{size_text(space)} is over the limit of {MOST_IN_MEMORY / 1e6:g} megapixels for "
            "what must be held whole"
        )


def padded(values: NDArray[Any], window: Window, margin: int) -> NDArray[Any]:
    """A window and a margin round it, which is 0 beyond the array's edges."""
    around = tuple(slice(span.start - margin, span.stop + margin) for span in window)
    inside, whole = widened(window, margin, values.shape), np.zeros(shape_of(around), values.dtype)
    whole[within(inside, around)] = values[inside]
    return whole
