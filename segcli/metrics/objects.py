"""The figures of one picture's objects, and the mistakes behind them."""

from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, Ints
from segcli.metrics.matching import THRESHOLDS, Matching

MEANS = ("accuracy", "accuracy_50", "f1_50", "count_error", "count_bias")
"""The figures that are averaged over pictures."""
TOTALS = ("found", "true", "merged", "split", "missed", "spurious")
"""The figures that count objects, and so are added up."""


class Mistakes(NamedTuple):
    """Each field says, by their numbers, which objects it holds for."""

    merged: Bools
    """Found objects that hold most of each of several true ones."""
    split: Bools
    """True objects that hold most of each of several found ones."""
    pieces: Bools
    """The found objects that those were split into."""
    missed: Bools
    """True objects with no match, which no merge or split explains."""
    spurious: Bools
    """Found objects with no match, which no merge or split explains."""

    @classmethod
    def of(cls, pairs: Matching) -> "Mistakes":
        are_objects = (pairs.found > 0) & (pairs.true > 0)
        true_is_inside = are_objects & (2 * pairs.shared > pairs.true_areas[pairs.true])
        found_is_inside = are_objects & (2 * pairs.shared > pairs.found_areas[pairs.found])
        merged = _counts(pairs.found, true_is_inside) > 1
        split = _counts(pairs.true, found_is_inside) > 1
        is_piece = found_is_inside & split[pairs.true]
        is_explained = (pairs.ious > THRESHOLDS[0]) | is_piece
        is_explained |= true_is_inside & merged[pairs.found]
        missed, spurious = (
            (_counts(each, each > 0) > 0) & (_counts(each, is_explained) == 0)
            for each in (pairs.true, pairs.found)
        )
        return cls(merged, split, _counts(pairs.found, is_piece) > 0, missed, spurious)


def figures_of(pairs: Matching) -> dict[str, float]:
    """Give each of `MEANS` and `TOTALS`."""
    accuracies, bias, mistakes = pairs.accuracies(), pairs.count_bias(), Mistakes.of(pairs)
    loosest = float(accuracies[0])
    means = float(accuracies.mean()), loosest, 2 * loosest / (1 + loosest), abs(bias), bias
    kinds = mistakes.merged, mistakes.split, mistakes.missed, mistakes.spurious
    totals = pairs.found_count, pairs.true_count, *(int(each.sum()) for each in kinds)
    return dict(zip(MEANS + TOTALS, means + totals, strict=True))


def _counts(numbers: Ints, chosen: Bools) -> Ints:
    """How many of the chosen pairs each object is in."""
    return np.bincount(numbers[chosen], minlength=int(numbers.max()) + 1)
