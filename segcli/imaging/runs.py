"""Going through a map of objects' numbers by runs, which are far fewer than its pixels."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, Floats, Ints, Window
from segcli.imaging.covers import Sparse, is_sparse
from segcli.imaging.lazy import blocks
from segcli.imaging.tiles import corner_of


class Runs(NamedTuple):
    """The stretches of one number along the rows of a block. Sums over them are quick."""

    window: Window
    numbers: Ints
    starts: Ints
    """(axes, runs): where each begins in the whole picture."""
    lengths: Ints
    inside: Bools
    """Which pixels of the block they cover."""

    @classmethod
    def of(cls, numbers: Ints) -> Iterator[Self]:
        for window in blocks(numbers.shape):
            block = np.ascontiguousarray(numbers[window])
            is_start = np.ones(block.shape, bool)
            np.not_equal(block[..., 1:], block[..., :-1], out=is_start[..., 1:])
            places = np.flatnonzero(is_start)
            lengths, own = np.diff(places, append=block.size), block.take(places)
            if (kept := own > 0).any():
                starts = np.array(np.unravel_index(places[kept], block.shape))
                starts += np.array(corner_of(window))[:, None]
                yield cls(window, own[kept].astype(np.intp), starts, lengths[kept], block > 0)

    def sums(self, values: NDArray[Any]) -> Floats:
        """Add up a block's values along each run."""
        firsts = np.cumsum(self.lengths) - self.lengths
        return np.asarray(np.add.reduceat(values[self.inside], firsts, dtype=float))


class Extents(NamedTuple):
    """The size and the place of objects 1 to n. The last axis of each array runs over those."""

    areas: Ints
    firsts: Ints
    """The flat index of each one's first pixel."""
    bounds: Ints
    """(2, axes, objects): their least coordinates, and those just beyond their greatest."""

    @classmethod
    def of(cls, numbers: Ints, objects: int) -> Self:
        count, shape = objects + 1, numbers.shape
        areas, firsts = np.zeros(count, int), np.full(count, numbers.size)
        low, high = np.full((len(shape), count), max(shape)), np.zeros((len(shape), count), int)
        for runs in Runs.of(numbers):
            np.add.at(areas, runs.numbers, runs.lengths)
            np.minimum.at(firsts, runs.numbers, np.ravel_multi_index([*runs.starts], shape))
            stops = [*(runs.starts[:-1] + 1), runs.starts[-1] + runs.lengths]
            for axis, stop in enumerate(stops):
                np.minimum.at(low[axis], runs.numbers, runs.starts[axis])
                np.maximum.at(high[axis], runs.numbers, stop)
        return cls(areas[1:], firsts[1:], (np.array([low, high]) * (areas > 0))[..., 1:])


def sparse_covers(numbers: Ints, areas: Ints, bounds: Ints) -> dict[int, Sparse]:
    """By number, the pixels of the objects that fill little of their bounds, all in one pass."""
    low, high = bounds
    is_wanted = np.append(False, is_sparse(areas, (high - low).prod(axis=0)))
    if not is_wanted.any():
        return {}
    parts = [
        np.vstack([each.numbers, each.starts, each.lengths])[:, is_wanted[each.numbers]]
        for each in Runs.of(numbers)
    ]
    runs = np.hstack(parts)
    runs = runs[:, np.lexsort(runs[-2::-1])]
    found = {}
    for own in np.split(runs, np.flatnonzero(np.diff(runs[0])) + 1, axis=1):
        number = int(own[0, 0])
        first, last = bounds[..., number - 1]
        found[number] = Sparse.of_runs(last - first, own[1:-1] - first[:, None], own[-1])
    return found
