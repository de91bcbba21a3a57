"""Which pixels of its bounds an object covers.

For most objects that is a mask. A long slanted one fills little of its bounds, so its pixels are
listed instead, and it costs time and memory by its area.
"""

import math
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from segcli.arrays import Bools, Ints, Shape

SPARSENESS, _LEAST_BOUNDS = 16, 10_000
"""A cover is listed if it fills under one part in so many of bounds that are at least so large."""


def is_sparse(area: Any, bounds: Any) -> Any:
    """Both are counts of pixels, or arrays of those."""
    return (bounds >= _LEAST_BOUNDS) & (SPARSENESS * area < bounds)


def spelled_out(starts: Ints, lengths: Ints) -> Ints:
    """All the numbers in runs that begin at `starts`."""
    return np.asarray(
        np.arange(lengths.sum()) + (starts + lengths - lengths.cumsum()).repeat(lengths)
    )


class Sparse(NamedTuple):
    shape: Shape
    places: Ints
    """(axes, pixels): the coordinates within the bounds, in reading order."""

    @classmethod
    def of_runs(cls, shape: Shape | Ints, starts: Ints, lengths: Ints) -> Self:
        """The runs begin at (axes, runs) places in reading order, and go along the last axis."""
        places = starts.astype(np.int32).repeat(lengths, axis=1)
        places[-1] = spelled_out(starts[-1], lengths)
        return cls(tuple(map(int, shape)), places)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def as_mask(self) -> Bools:
        mask = np.zeros(self.shape, bool)
        mask[*self.places] = True
        return mask


Cover: TypeAlias = Bools | Sparse


def cover_of(places: Ints) -> tuple[Cover, Shape]:
    """Also give the corner of its bounds. The (axes, pixels) places may repeat, in any order."""
    if not places.size:
        return np.zeros([0] * len(places), bool), (0,) * len(places)
    corner = places.min(axis=1)
    shape = tuple((places.max(axis=1) + 1 - corner).tolist())
    own = Sparse(shape, places - corner[:, None])
    if not is_sparse(places.shape[1], own.size):
        return own.as_mask(), tuple(corner.tolist())
    flat = np.sort(np.ravel_multi_index([*own.places], shape), kind="stable")
    distinct = flat[np.diff(flat, prepend=-1) > 0]
    return Sparse(shape, np.array(np.unravel_index(distinct, shape), np.int32)), tuple(
        corner.tolist()
    )
