"""Matching the objects that were found to the true ones, and the measures that follow from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from segcli.arrays import Floats, Ints

THRESHOLDS = np.arange(10, 20) / 20
"""Two objects match if their IoU exceeds a threshold. From ½ up, each has at most one match."""


@dataclass(frozen=True, eq=False)
class Matching:
    """Every pair of a found and a true object that share a pixel. Number 0 is the background."""

    found: Ints
    true: Ints
    shared: Floats
    """How many pixels each pair shares."""

    @classmethod
    def of(cls, found: Ints, true: Ints) -> Self:
        """Compare two maps of numbered objects."""
        found, true = found.ravel(), true.ravel()
        # Most pixels repeat the one before them, so runs are counted instead.
        changes = np.flatnonzero((found[1:] != found[:-1]) | (true[1:] != true[:-1])) + 1
        starts, base = np.append(0, changes), int(true.max()) + 1
        codes = found[starts].astype(np.int64) * base + true[starts]
        pairs, runs = np.unique(codes, return_inverse=True)
        return cls(*np.divmod(pairs, base), _sums(runs, np.diff(starts, append=len(true))))

    @cached_property
    def found_areas(self) -> Floats:
        return _sums(self.found, self.shared)

    @cached_property
    def true_areas(self) -> Floats:
        return _sums(self.true, self.shared)

    @property
    def found_count(self) -> int:
        return int(np.count_nonzero(self.found_areas[1:]))

    @property
    def true_count(self) -> int:
        return int(np.count_nonzero(self.true_areas[1:]))

    @cached_property
    def ious(self) -> Floats:
        """Each pair's intersection over union. It is 0 for a pair with the background."""
        either = self.found_areas[self.found] + self.true_areas[self.true] - self.shared
        return np.where((self.found > 0) & (self.true > 0), self.shared / either, 0)

    def accuracies(self) -> Floats:
        """TP / (TP + FP + FN) at each threshold. It is 1 if neither side has an object."""
        matches = np.count_nonzero(self.ious[:, None] > THRESHOLDS, axis=0)
        total = self.found_count + self.true_count
        return matches / (total - matches) if total else np.ones(len(THRESHOLDS))

    def count_bias(self) -> float:
        """(found − true) / max(true, 1). Its size is the count's error."""
        return (self.found_count - self.true_count) / max(self.true_count, 1)


def _sums(numbers: Ints, weights: Floats | Ints) -> Floats:
    return np.asarray(np.bincount(numbers, weights), float)
