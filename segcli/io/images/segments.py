"""A TIFF's values as a lazy array, which decodes only the tiles or strips that a window needs."""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Shape, Window
from segcli.imaging.lazy import check_fits_memory, copied, is_large, lazy, remembered
from segcli.imaging.tiles import shape_of, whole, within

_BAND_PIXELS = 2**22


def series_values(series: Any, shape: Shape) -> NDArray[Any]:
    """The values of a `tifffile.TiffPageSeries`, in a shape that has all its axes but idle ones."""
    page = series.keyframe
    outer = shape[: len(shape) - len(page.shape)]

    def read(window: Window) -> NDArray[Any]:
        if window == whole(shape) or shape[len(outer) :] != page.shape:
            return np.asarray(series.asarray(maxworkers=1, buffersize=2**22).reshape(shape)[window])
        if series.dataoffset is not None:
            path, dtype = series.parent.filehandle.path, series.parent.byteorder + series.dtype.char
            return copied(lambda: np.memmap(path, dtype, "r", series.dataoffset, shape), window)
        numbers = np.arange(math.prod(outer)).reshape(outer)[window[: len(outer)]]
        parts = [_part(series[int(n)], window[len(outer) :]) for n in numbers.flat]
        return np.array(parts).reshape(shape_of(window))

    values = lazy(shape, series.dtype, read)
    if page.is_tiled or series.dataoffset is not None or not is_large(shape):
        return values
    # A strip spans the picture, and would be decoded again for every window along it.
    rows = page.rowsperstrip * max(_BAND_PIXELS // (page.rowsperstrip * page.imagewidth), 1)
    chunk = (
        rows if axis == "Y" else side for axis, side in zip(page.axes, page.shape, strict=True)
    )
    is_wide = page.imagewidth > 4096 or is_large(shape[-3:])
    return remembered(values, (*[1] * len(outer), *chunk)) if is_wide else values


def page_values(page: Any) -> NDArray[Any]:
    return lazy(page.shape, page.dtype, lambda window: _part(page, window))


def _part(page: Any, window: Window) -> NDArray[Any]:
    """tifffile places every segment on five axes: planes, depth, rows, columns and samples."""
    key, file = page.keyframe, page.parent.filehandle
    spans = dict(zip(key.axes, window, strict=True))
    letters = "SZYX-" if key.axes[0] == "S" else "-ZYXS"
    wanted = tuple(spans.get(letter, slice(0, 1)) for letter in letters)
    rows, columns = (
        (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, key.imagewidth)
    )
    sides = 1, key.tiledepth, rows, columns
    check_fits_memory(sides[1:])
    counts = [-(-length // side) for length, side in zip(key.shaped, sides, strict=False)]
    values = np.full(shape_of(wanted), key.nodata, key.dtype)
    needed = (range(e.start // n, -(-e.stop // n)) for e, n in zip(wanted, sides, strict=False))
    for place in product(*needed):
        index = int(np.ravel_multi_index(place, counts))
        if page.databytecounts[index]:  # GDAL leaves out the tiles that hold no data.
            file.seek(page.dataoffsets[index])
            data = file.read(page.databytecounts[index])
            segment, corner, _ = key.decode(data, index, jpegtables=page.jpegtables)
            own = tuple(slice(a, a + n) for a, n in zip(corner, (1, *segment.shape), strict=True))
            pairs = zip(own, wanted, strict=True)
            shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs)
            values[within(shared, wanted)] = segment[None][within(shared, own)]
    return values.reshape(shape_of(window))
