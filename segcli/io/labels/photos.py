"""Telling a photo from a picture of labels by its pixels, where its name could mean either."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from segcli.errors import InputError
from segcli.imaging.lazy import blocks
from segcli.io.atomic import stamp
from segcli.io.images.decoding import read_raster, source_of
from segcli.io.images.source import Reading
from segcli.io.labels.levels import FEW
from segcli.io.labels.values import values_of


def is_photo(path: Path) -> bool:
    return _is_photo(path.absolute(), stamp(path))


@lru_cache(2**16)
def _is_photo(path: Path, _changed: object) -> bool:
    """Labels have few values, or flat areas of each, or lie nearly all at black and white."""
    try:
        source = source_of(path, reading := Reading(is_labels=True))
        if source and source.frames > 1:
            reading = replace(reading, frame=0)
        if source and source.is_windowed:
            reading = replace(reading, window=next(blocks(source.shape)))
        raster = read_raster(path, reading)
        if raster.has_bands:
            return True
        if raster.alpha is not None or (raster.values.min() >= 0 and not values_of(raster).is_soft):
            return False
    except (InputError, OSError):
        return False
    values = np.atleast_3d(raster.colours[:: 1 + len(raster.values) // 256])
    keys = values.sum(axis=2, dtype=float)
    levels, counts = np.unique(keys, return_counts=True)
    if len(levels) <= FEW:
        return False
    painted = keys[:, 1:] != levels[counts.argmax()]
    is_flat = np.count_nonzero(painted & (keys[:, 1:] == keys[:, :-1])) > 0.5 * painted.sum()
    top = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    black, white = np.mean(values < 0.03 * top), np.mean(values > 0.97 * top)
    return not (is_flat or (black + white > 0.7 and min(black, white) > 0.002))
