"""Comparing an image's values with the training set's, to find its unit and its gain."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from segcli.errors import InputError
from segcli.imaging.tones import Tones, tones_of
from segcli.imaging.view import View

_SHARES = 1.5
"""Values up to this may be shares of white, as in a float picture."""
_SAME, _ALIKE = 1.3, 3
"""Two measures agree within the first factor, and are in the same unit within the second."""
_TIGHT = 1.5
"""If the training pictures' medians are within this factor, they can reveal another gain."""
_CLEAR = 30
"""A contrast of this many times the noise comes from objects, even if that noise is smooth."""
_SLACK, _FAR = 0.15, 0.5
"""Values are a little or far outside the set's range if they miss it by these shares of it."""

_Number = Annotated[float, Meta(gt=-1e31, lt=1e31)]
_Range = tuple[_Number, _Number]


class Levels(Struct, frozen=True, forbid_unknown_fields=True):
    """The least and the greatest of each measure among the training pictures."""

    median: _Range
    """It also spans the medians of their backgrounds, which a blank picture would have."""
    bulk: _Range
    """It runs from the least `low` to the greatest `high`, and also spans those backgrounds."""
    noise: _Range
    peak: _Range
    contrast: _Number
    """The median of the pictures' contrasts."""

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

    def gain(self, tones: Tones, black: float, white: float, is_photo: bool = False) -> float:
        """The factor that gives a picture the set's unit and exposure. If in doubt, it is 1."""
        tones = tones.times(conversion := self.conversion(tones))
        # A faint photo was underexposed, whereas a faint field may just hold faint things.
        is_underexposed = is_photo and self._is_faint(tones)
        is_overexposed = tones.peak > white + (white - black)
        is_unusual = is_underexposed or is_overexposed or self.is_far(tones, black, white)
        if _is_near(tones.peak, self.peak) and self._has_its_contrast(tones):
            return conversion  # Its range is the usual one, however crowded it is.
        exposure = self._gain_by_level(tones) or self._gain_by_contrast(tones, is_unusual)
        return conversion * (exposure or 1)

    def conversion(self, tones: Tones) -> float:
        """The factor between 8 bits, 16 bits and shares of white that clearly fits, or else 1."""
        if _is_near(tones.peak, self.peak, _ALIKE):
            return 1
        up = 255 if tones.peak <= _SHARES else 257
        down = 255 if self.peak[1] <= _SHARES else 257
        votes = {f: self._votes(tones.times(f)) for f in (1, up, 1 / down, 65535, 1 / 65535)}
        best = max(votes, key=votes.__getitem__)  # A tie goes to 1, which comes first.
        return best if votes[best] >= 2 else 1

    def _votes(self, tones: Tones) -> int:
        """How many of its level, noise and peak are like the set's. A blank's peak is noise."""
        return (
            _is_near(tones.median, self.median, _ALIKE)
            + _is_near(tones.noise, self.noise, _ALIKE)
            + (_is_near(tones.peak, self.peak, _ALIKE) and not tones.is_blank)
        )

    def _gain_by_level(self, tones: Tones) -> float | None:
        """The factor that gives it the usual level, if its noise or its contrast confirms that."""
        least, greatest = self.median
        if tones.median <= 0 or greatest >= _TIGHT * least or _is_near(tones.median, self.median):
            return None
        relit = tones.times(gain := self.usual / tones.median)
        is_possible = relit.is_blank or self.contrast / 3 < relit.contrast < self.contrast
        is_confirmed = (is_possible and _is_near(relit.noise, self.noise)) or (
            self._has_its_contrast(relit) and relit.noise < 3 * self.noise[1] and not relit.is_blank
        )
        return gain if is_confirmed else None

    def _gain_by_contrast(self, tones: Tones, is_unusual: bool) -> float | None:
        """The factor that gives it the usual contrast, if its noise confirms that.

        Objects may just be fainter or brighter, but that leaves the noise as it was.
        """
        if tones.is_blank or not self.contrast:
            return None
        relit = tones.times(gain := self.contrast / tones.contrast)
        is_on_black = self._is_on_black(relit)
        if not (is_on_black or _is_near(relit.median, self.median)):
            return None
        if is_unusual:
            return gain if _is_near(relit.noise, self.noise, 2) else None
        has_usual_level = not is_on_black and _is_near(tones.median, self.median)
        is_plausible = has_usual_level or _is_near(tones.noise, self.noise)
        return gain if not is_plausible and _is_near(relit.noise, self.noise) else None

    def _has_its_contrast(self, tones: Tones) -> bool:
        return _is_near(tones.contrast, (self.contrast, self.contrast))

    def _is_on_black(self, tones: Tones) -> bool:
        """Whether its background and the set's are lost in noise about 0, which no gain moves."""
        return abs(tones.low) <= tones.noise and abs(self.median[0]) <= 2 * self.noise[1]

    def is_far(self, tones: Tones, black: float, white: float) -> bool:
        """Whether its values lie far from the set's. A set that varies much allows more."""
        (least, greatest), span = self.median, white - black
        gap = max(tones.low - self.bulk[1], self.bulk[0] - tones.high)
        is_only_noise = tones.is_blank and self._is_on_black(tones)
        return (
            gap > _SLACK * span + greatest - least
            or tones.peak < least - _SLACK * span / 2
            or tones.high > white + _FAR * span
            or tones.low < black - _FAR * span
            or (self._is_faint(tones) and tones.noise < self.noise[0] / 5)
            or (tones.peak > white + span and tones.noise > _ALIKE * self.noise[1] > 0)
            or (is_only_noise and tones.noise > self.noise[1] * _SAME)
        )

    def _is_faint(self, tones: Tones) -> bool:
        return tones.contrast < self.contrast / 3


def _is_near(value: float, limits: _Range, factor: float = _SAME) -> bool:
    least, greatest = limits
    return min(least / factor, least * factor) <= value <= max(greatest / factor, greatest * factor)


def gain_by_type(view: View, black: float, white: float) -> float:
    """The gain for a plan of an earlier release, whose black and white are shares of white."""
    gain = 1 if view.image.is_void else _share_of_white(view, black, white)
    if gain is None:
        raise InputError(
            f"its values, mostly {tones_of(view)}, lie far outside the training pictures'; "
            "save it as those were saved, or train on pictures like it"
        )
    return gain


def _share_of_white(view: View, black: float, white: float) -> float | None:
    """One over the white of the picture's own type, or of another if only that is plausible."""
    dtype, tones, span = view.image.values.dtype, tones_of(view), white - black
    own = 1 if dtype.kind in "bf" else 1 / 255 if dtype == np.uint8 else 1 / 65535
    read = tones.times(own)
    if black < 0 < read.contrast < span / 5000:  # A no-data value became the set's black.
        return None
    inside = [
        factor
        for factor in (1 / 65535, 1 / 255, 1)
        if black <= factor * tones.median <= white and factor * tones.peak < white + span
    ]
    is_too_bright = read.low > white + span or read.high > white + 3 * span
    if tones.is_blank:  # Its noise must never be stretched into objects.
        return min(inside, default=None) if is_too_bright else own
    is_too_dark = read.peak < black - span or read.peak < black / 20
    if is_too_bright or is_too_dark:
        return max(inside, default=None)
    if (black > 0 and own in inside) or tones.contrast < _CLEAR * tones.noise:
        return own
    # On a black background every type gives a plausible level, and only the contrast can tell.
    return next((each for each in inside if _is_near(each * tones.contrast, (span, span))), own)
