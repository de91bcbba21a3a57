"""A few numbers that describe a picture's values, whatever their type."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats
from segcli.imaging.image import Image
from segcli.imaging.view import View, cached

_SAMPLES, _MOST_PIXELS = 20_000, 4_000_000
_NOISE_RANGE = 7
"""Gaussian noise has a `contrast` of 5.5 times its `noise`, and this allows a little more."""
_TAILS = 2.5
"""The extremes of noise span less than this many times its `contrast`."""


class Tones(NamedTuple):
    """The first five fields are the quantiles 0.005, 0.3, 0.5, 0.7 and 0.995 of the valid greys.

    If the objects are too sparse to reach the outer quantiles, `dip` and `peak` are the extremes.
    `noise` is the mean step between neighbours, without the greatest tenth, which are edges.
    """

    dip: float
    low: float
    median: float
    high: float
    peak: float
    noise: float

    def __str__(self) -> str:
        return f"{self.low:.5g} to {self.high:.5g}"

    @property
    def contrast(self) -> float:
        return self.peak - self.dip

    @property
    def is_blank(self) -> bool:
        """Whether it shows nothing but noise."""
        return self.contrast <= _NOISE_RANGE * self.noise

    def times(self, gain: float) -> "Tones":
        return Tones(*(gain * each for each in self))


@cached
def tones_of(view: View) -> Tones:
    image = view.image.excerpt
    if image.is_void:
        return Tones(0, 0, 0, 0, 0, 0)
    dip, low, median, high, peak = _quantiles(
        _grey(image.sample(_step(image))), 0.005, 0.3, 0.5, 0.7, 0.995
    )
    least, greatest = _grey_range(image)
    if greatest - least > _TAILS * (peak - dip):
        dip, peak = least, greatest
    return Tones(dip, low, median, high, peak, noise_of(image))


def _quantiles(values: Floats, *shares: float) -> list[float]:
    """`np.quantile` takes several times as long, which shows on a batch of small pictures."""
    places = np.linspace(0, 1, values.size)
    return [*map(float, np.interp(shares, places, np.sort(values, axis=None)))]


def _step(image: Image) -> int:
    return 1 + int(math.sqrt(math.prod(image.shape) / _SAMPLES))


def noise_of(image: Image) -> float:
    step = _step(image)
    left, right = image.filled[::step, :-1:step], image.filled[::step, 1::step]
    steps = np.abs(_grey(np.subtract(left, right, dtype=float)))
    if image.valid is not None:
        steps = steps[image.valid[::step, :-1:step]]
    return float(steps[steps <= _quantiles(steps, 0.9)[0]].mean()) if steps.size else 0.0


def _grey_range(image: Image) -> tuple[float, float]:
    if image.channels == 1:
        return image.range
    step = math.ceil(math.sqrt(math.prod(image.shape) / _MOST_PIXELS))
    return Image(_grey(image.filled[::step, ::step], np.float32)[..., None]).range


def _grey(values: NDArray[Any], dtype: type = float) -> Floats:
    """The mean of the channels. NumPy's own is slow along so short an axis."""
    first, *others = np.moveaxis(values, -1, 0)
    return np.asarray(sum(others, first.astype(dtype)) / values.shape[-1])
