"""The connected components of a mask, as SciPy's `label` finds them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, Ints


def components(mask: Bools, *, at_corners: bool = True) -> tuple[Ints, int]:
    """Number the components from 1 in reading order. Return that map and how many there are."""
    runs = _Runs(mask, at_corners)
    is_first = runs.firsts == np.arange(len(runs.firsts))
    return runs.painted(is_first.cumsum(dtype=np.int32)[runs.firsts]), int(is_first.sum())


def components_holding(mask: Bools, seeds: Bools) -> Bools:
    """Keep only the components that hold a seed."""
    runs = _Runs(mask, at_corners=True)
    held = np.zeros(len(runs.firsts), bool)
    held[runs.firsts[runs.starts.searchsorted(np.flatnonzero(seeds & mask), "right") - 1]] = True
    return runs.painted(held[runs.firsts])


class _Runs:
    """This holds a mask as its runs along the rows, which are far fewer than its pixels."""

    def __init__(self, mask: Bools, at_corners: bool) -> None:
        self._shape, pitch = mask.shape, mask.shape[1] + 1
        padded = np.zeros(len(mask) * pitch + 1, bool)  # A gap parts each row from the next.
        padded[1:].reshape(-1, pitch)[:, :-1] = mask
        changes = np.flatnonzero(padded[1:] != padded[:-1])
        self._changes = changes - changes // pitch
        self.starts = self._changes[::2]
        starts, stops = changes[::2], changes[1::2]
        # The runs that touch one from the row above follow each other.
        low = stops.searchsorted(starts - pitch - at_corners, "right")
        counts = starts.searchsorted(stops - pitch + at_corners) - low
        lower = np.arange(len(starts)).repeat(counts)
        upper = np.arange(len(lower)) + (low + counts - counts.cumsum()).repeat(counts)
        self.firsts = _first_joined(len(starts), lower, upper)
        """For each run, this gives the first run of its component."""

    def painted(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return a map with the given value on each run, and 0 between the runs."""
        stretches = np.zeros(2 * len(values) + 1, values.dtype)
        stretches[1::2] = values
        lengths = np.diff(self._changes, prepend=0, append=math.prod(self._shape))
        return stretches.repeat(lengths).reshape(self._shape)


def _first_joined(count: int, these: Ints, those: Ints) -> Ints:
    """Join the pairs (these, those), and return the least member of each item's group."""
    firsts = np.arange(count)
    while len(these):
        np.minimum.at(firsts, np.maximum(these, those), np.minimum(these, those))
        while (firsts != (further := firsts[firsts])).any():
            firsts = further
        apart = firsts[these] != firsts[those]
        these, those = firsts[these[apart]], firsts[those[apart]]
    return firsts
