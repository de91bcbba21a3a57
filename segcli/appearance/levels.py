"""How a picture's numbers compare with the training set's. Their number type plays no part."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from segcli.imaging.tones import Tones, tones_of
from segcli.imaging.view import View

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


class Levels(Struct, frozen=True, forbid_unknown_fields=True):
    """The least and the greatest of each measure among the training pictures."""

    median: _Range
    """It spans the medians of their backgrounds too, which is what a blank picture would have."""
    bulk: _Range
    """From the least `low` to the greatest `high`, and over those backgrounds."""
    noise: _Range
    peak: _Range
    contrast: _Number
    """Their median."""

    @classmethod
    def of(cls, pictures: Sequence[Tones], backgrounds: Sequence[float]) -> Self:
        medians = [*(each.median for each in pictures), *backgrounds]
        bulks = [*medians, *(each.low for each in pictures), *(each.high for each in pictures)]
        measures = medians, bulks, [e.noise for e in pictures], [e.peak for e in pictures]
        median, bulk, noise, peak = ((min(each), max(each)) for each in measures)
        contrast = float(np.median([each.contrast for each in pictures]))
        return cls(median, bulk, noise, peak, contrast)

    @property
    def usual(self) -> float:
        return sum(self.median) / 2

    def conversion(self, tones: Tones) -> float:
        """1, or the factor between 8 bits, 16 bits and shares of white that clearly fits better."""
        up = 255 if tones.peak <= _SHARES else 257
        down = 255 if self.peak[1] <= _SHARES else 257
        factors = [up, 1 / down, 65535, 1 / 65535]
        best = min([1, *factors], key=lambda factor: self._misfit(tones.times(factor)))
        before, after = self._misfit(tones), self._misfit(tones.times(best))
        return best if after < min(before - _BENEFIT_OF_DOUBT, before / 2) else 1

    def gain(self, tones: Tones, is_unusual: bool) -> float:
        """1, or a factor that explains at once a picture's level and its noise or contrast."""
        least, greatest = self.median
        if tones.median <= 0 or least <= 0:
            return 1
        if greatest < _TIGHT * least and not _is_near(tones.median, self.median):
            relit = tones.times(gain := self.usual / tones.median)
            is_possible = relit.is_blank or self.contrast / 3 < relit.contrast < self.contrast
            has_its_contrast = _is_near(relit.contrast, (self.contrast, self.contrast))
            if (is_possible and _is_near(relit.noise, self.noise)) or (
                has_its_contrast and relit.noise < 3 * self.noise[1] and not relit.is_blank
            ):
                return gain
        is_flattened = self.is_faint(tones) and tones.noise < self.noise[0] / 2
        is_steep = tones.contrast > 4 * self.contrast
        if (is_unusual or is_flattened or is_steep) and not tones.is_blank:
            relit = tones.times(gain := self.contrast / tones.contrast)
            if _is_near(relit.median, self.median) and _is_near(relit.noise, self.noise, 2):
                return gain
        return 1

    def is_far(self, tones: Tones, black: float, white: float) -> bool:
        """A set that varies much, as photos do, allows more."""
        (least, greatest), span = self.median, white - black
        gap = max(tones.low - self.bulk[1], self.bulk[0] - tones.high)
        return (
            gap > _SLACK * span + greatest - least
            or tones.peak < least - _SLACK * span / 2
            or tones.high > white + _FAR * span
            or tones.low < black - _FAR * span
            or (self.is_faint(tones) and tones.noise < self.noise[0] / 5)
        )

    def is_faint(self, tones: Tones) -> bool:
        return tones.contrast < self.contrast / 3

    def _misfit(self, tones: Tones) -> float:
        """A low peak counts only a little, since a blank picture has one too."""
        floor = max(map(abs, (*self.median, *self.peak))) / 500 or 1
        median = _log_excess(tones.median, self.median, floor)
        peak = _log_excess(tones.peak, self.peak, floor)
        return abs(median) + (peak if peak > 0 else min(-peak, 1))


def _is_near(value: float, limits: _Range, factor: float = _SAME) -> bool:
    return limits[0] / factor <= value <= limits[1] * factor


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

    def is_inside(factor: float) -> bool:
        return black <= factor * tones.median <= white and factor * tones.peak < white + span

    def fills_the_range(factor: float) -> bool:
        return is_inside(factor) and factor * tones.contrast > span / 3

    read, factors = tones.times(own), (own, 1, 1 / 255, 1 / 65535)
    if black < 0 < read.contrast < span / 5000:  # a no-data value was taken for the set's black
        return None
    if black > 0 and is_inside(own):
        return own
    is_too_bright = read.low > white + span or read.high > white + 3 * span
    is_too_dark = not read.is_blank and (read.peak < black - span or read.peak < black / 20)
    usable = filter(is_inside, factors) if is_too_bright or is_too_dark else [own]
    return next(chain(filter(fills_the_range, factors), usable), None)
