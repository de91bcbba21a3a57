"""How a picture's numbers compare with the training set's. Their number type plays no part."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
from msgspec import Meta, Struct

from segcli.imaging.view import View, cached

_SAMPLES = 20_000
_SHARES = 1.5
"""Values up to this may be shares of white, as in a float picture."""
_BENEFIT_OF_DOUBT = 0.5
"""By how much, in natural logarithms, a conversion must fit better than the stored numbers."""
_SAME = 1.3
"""Two measures that are within this factor of each other agree."""
_TIGHT = 1.5
"""If the training pictures' medians are within this factor, they can reveal another gain."""
_SLACK, _FAR = 0.15, 0.5  # shares of the set's range

_Number = Annotated[float, Meta(gt=-1e31, lt=1e31)]
_Range = tuple[_Number, _Number]


class Tones(NamedTuple):
    """Quantiles of one picture's grey values."""

    low: float
    median: float
    high: float
    """Three fifths of the pixels lie between `low` and `high`."""
    peak: float

    def __str__(self) -> str:
        return f"{self.low:.5g} to {self.high:.5g}"

    @property
    def spread(self) -> float:
        return self.high - self.low

    def times(self, gain: float) -> "Tones":
        return Tones(*(gain * each for each in self))


@cached
def tones_of(view: View) -> Tones:
    step = 1 + int(math.sqrt(math.prod(view.image.shape) / _SAMPLES))
    grey = view.image.sample(step).mean(axis=1)
    return Tones(*np.quantile(grey if grey.size else [0], [0.2, 0.5, 0.8, 0.995]).tolist())


class Levels(Struct, frozen=True, forbid_unknown_fields=True):
    """The least and the greatest of each measure among the training pictures."""

    median: _Range
    """It spans the medians of their backgrounds too, which is what a blank picture would have."""
    spread: _Range
    peak: _Range

    @classmethod
    def of(cls, pictures: Sequence[Tones], backgrounds: Sequence[float]) -> Self:
        medians = [*(each.median for each in pictures), *backgrounds]
        measures = medians, [each.spread for each in pictures], [each.peak for each in pictures]
        return cls(*((min(each), max(each)) for each in measures))

    @property
    def usual(self) -> float:
        return sum(self.median) / 2

    def conversion(self, tones: Tones) -> float:
        """1, or the factor between 8 bits, 16 bits and shares of white that clearly fits better."""
        up = 255 if tones.peak <= _SHARES else 257
        down = 255 if self.peak[1] <= _SHARES else 257
        contrast = tones.peak - tones.low
        # A conversion that would flatten the picture only hides an offset.
        factors = [
            factor
            for factor in (up, 1 / down, 65535, 1 / 65535)
            if not 0 < factor * contrast < self.spread[0] / 8
        ]
        best = min([1, *factors], key=lambda factor: self._misfit(tones.times(factor)))
        before, after = self._misfit(tones), self._misfit(tones.times(best))
        return best if after < min(before - _BENEFIT_OF_DOUBT, before / 2) else 1

    def gain(self, tones: Tones) -> float:
        """1, or the factor that explains both an unusual level and the picture's contrast."""
        least, greatest = self.median
        if not (self._gap(tones) and tones.median > 0 and 0 < greatest < _TIGHT * least):
            return 1
        gain = self.usual / tones.median
        contrast, usual_contrast = gain * tones.peak - self.usual, self.peak[1] - self.usual
        has_its_spread = self.spread[0] / _SAME < gain * tones.spread < self.spread[1] * _SAME
        has_its_peak = usual_contrast / _SAME < contrast < usual_contrast * _SAME
        is_explained = has_its_peak or (has_its_spread and contrast < usual_contrast * _SAME)
        return gain if is_explained and not 1 / _SAME < gain < _SAME else 1

    def is_far(self, tones: Tones, black: float, white: float) -> bool:
        """A set that varies much, as photos do, allows more."""
        span = white - black
        allowed = max(_SLACK * span, self.spread[1] + self.median[1] - self.median[0])
        is_beyond = tones.high > white + _FAR * span or tones.low < black - _FAR * span
        return is_beyond or self._gap(tones) > allowed or 0 < tones.peak < self.median[0] / 4

    def _gap(self, tones: Tones) -> float:
        """Between the bulk of a picture's values and the training pictures' medians."""
        return max(0, tones.low - self.median[1], self.median[0] - tones.high)

    def _misfit(self, tones: Tones) -> float:
        """A low peak counts only a little, since a blank picture has one too."""
        floor = max(map(abs, (*self.median, *self.peak))) / 500 or 1
        median = _log_excess(tones.median, self.median, floor)
        peak = _log_excess(tones.peak, self.peak, floor)
        return abs(median) + (peak if peak > 0 else min(-peak, 1))


def _log_excess(value: float, limits: _Range, floor: float) -> float:
    """How far a magnitude lies above those in a range or, if negative, below them."""
    least, greatest = sorted(map(abs, limits))
    nearest = np.clip(abs(value), 0 if limits[0] < 0 < limits[1] else least, greatest)
    return math.log((abs(value) + floor) / (nearest + floor))


def share_factor(view: View, black: float, white: float) -> float | None:
    """For a look without `Levels`, whose black and white are shares of a number type's white.

    The picture's own type is believed, unless another puts its values clearly better in that range.
    None means that they lie far outside it whatever the type.
    """
    dtype, tones, span = view.image.values.dtype, tones_of(view), white - black
    own = 1 if dtype.kind in "bf" else 1 / 255 if dtype == np.uint8 else 1 / 65535

    def fits(factor: float) -> bool:
        low, median, _, peak = tones.times(factor)
        return black <= median <= white and peak < white + span and peak - low > span / 4

    low, median, high, peak = tones.times(own)
    is_inside = 0 < black <= median <= white
    if not (is_inside or fits(own)) and (other := next(filter(fits, (1, 1 / 255, 1 / 65535)), 0)):
        return other
    return None if low > white + span or high > white + 3 * span or peak < black - span else own
