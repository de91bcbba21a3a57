"""Estimates of a batch's count, total size and percentiles of size, given some checked pictures."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from segcli.arrays import Floats
from segcli.estimation.objects import Objects, Pair, diameters
from segcli.estimation.regression import LEAST_SAMPLE, Interval, more_to_halve, unchecked_total

PERCENTILES = (10, 50, 90)
Total = Callable[[Objects], float]
"""Anything that adds up over pictures."""


class Quantity(NamedTuple):
    """What the masks give, and its corrected value with a 95% interval. None is unknown."""

    predicted: float | None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, eq=False)
class Survey:
    predicted: Objects
    """All that the masks hold, in checked pictures too."""
    sample: Sequence[Pair]
    """These were drawn at random from all that are not `known`."""
    known: Sequence[Pair]
    """These count as they were checked, and say nothing of the others."""
    unchecked: int
    axes: int = 2

    @property
    def needed(self) -> int:
        """How many more pictures the sample needs, to give an interval."""
        return min(max(LEAST_SAMPLE - len(self.sample), 0), self.unchecked)

    @property
    def to_halve(self) -> int | None:
        if self.needed or not self.unchecked:
            return None
        return more_to_halve(len(self.sample), self.unchecked)

    def of_class(self, label: str) -> Self:
        def own(pairs: Sequence[Pair]) -> list[Pair]:
            return [pair.changed(lambda each: each.of_class(label)) for pair in pairs]

        predicted = self.predicted.of_class(label)
        return replace(self, predicted=predicted, sample=own(self.sample), known=own(self.known))

    def count(self) -> Quantity:
        return self._amount(attrgetter("count"), 1)

    def size(self) -> Quantity:
        sizes = self._all_sizes
        return self._amount(attrgetter("size"), float(np.median(sizes)) if len(sizes) else 1)

    def percentile(self, percent: float) -> Quantity:
        """That of the diameters. Its interval holds each size for which the count of smaller
        objects could be that share of all."""
        predicted = self._percentile_of(self.predicted, percent)
        if self.needed or not len(self._all_sizes):
            return Quantity(predicted)
        if not self.unchecked and (self._checked.true.shares == 1).all():
            return Quantity(predicted, *[self._percentile_of(self._checked.true, percent)] * 3)
        return Quantity(predicted, *self._inverted(percent / 100))

    def _amount(self, total: Total, least_error: float) -> Quantity:
        if self.needed:
            return Quantity(total(self.predicted))
        certain = total(self._checked.true) if self.unchecked else 0
        found = self._estimate(total, total, least_error)
        return Quantity(total(self.predicted), *(max(each, certain) for each in found))

    def _estimate(self, true: Total, predicted: Total, least_error: float) -> Interval:
        """The batch's `true` total. The other total of its masks helps to estimate that."""
        certain = true(self._checked.true)
        rest = predicted(self.predicted) - predicted(self._checked.predicted)
        if not self.unchecked:  # What is left are the large objects that no tile held whole.
            return Interval(*[certain + round(rest, 6)] * 3)
        x, y = np.transpose([(predicted(e.predicted), true(e.true)) for e in self.sample])
        found = unchecked_total(x, y, rest, self.unchecked, least_error)
        return Interval(*(certain + each for each in found))

    def _inverted(self, share: float) -> Sequence[float]:
        """The estimate and its bounds, or nothing if too few objects were seen to bound it."""
        sizes, own = np.unique(self._all_sizes), self.predicted.sizes
        # The masks are compared at their own percentile, which any bias in their sizes shifts.
        theirs = float(np.quantile(own, share)) if len(own) else 0

        def surplus(size: float) -> Total:
            return lambda objects: objects.up_to(size) - share * objects.count

        @cache
        def at(index: int) -> Interval:
            return self._estimate(surplus(sizes[index] if index >= 0 else 0), surplus(theirs), 1)

        if at(-1).high >= 0 or at(len(sizes) - 1).low < 0:
            return ()
        middle, high, low = (
            bisect_left(range(len(sizes)), True, key=lambda index: at(index)[side] >= 0)
            for side in range(3)
        )
        # A percentile lies between two sizes, so the bounds take in their neighbours.
        places = np.clip([middle, min(low, middle) - 1, max(high, middle) + 1], 0, len(sizes) - 1)
        return [*diameters(sizes[places], self.axes).tolist()]

    def _percentile_of(self, objects: Objects, percent: float) -> float | None:
        own = diameters(objects.sizes, self.axes)
        return float(np.percentile(own, percent)) if len(own) else None

    @cached_property
    def _checked(self) -> Pair:
        pairs = [*self.sample, *self.known]
        return Pair(*(Objects.joined([pair[side] for pair in pairs]) for side in range(2)))

    @cached_property
    def _all_sizes(self) -> Floats:
        return np.append(self.predicted.sizes, self._checked.true.sizes)
