"""A few numbers that describe a picture's values, whatever their type."""

import math
from typing import NamedTuple

import numpy as np

from segcli.imaging.view import View, cached

_SAMPLES = 20_000
_NOISE_RANGE = 7
"""Gaussian noise has a `contrast` of 5.5 times its `noise`, and this allows a little more."""


class Tones(NamedTuple):
    """Of the valid pixels' greys: the quantiles 0.005, 0.3, 0.5, 0.7 and 0.995, and their noise."""

    dip: float
    low: float
    median: float
    high: float
    peak: float
    noise: float
    """The mean difference between neighbouring pixels, less the greatest tenth, which are edges."""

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
    image = view.image
    if image.is_void:
        return Tones(0, 0, 0, 0, 0, 0)
    step = 1 + int(math.sqrt(math.prod(image.shape) / _SAMPLES))
    quantiles = np.quantile(image.sample(step).mean(axis=1), [0.005, 0.3, 0.5, 0.7, 0.995])
    left, right = (image.filled[::step, each][:, ::step] for each in (np.s_[:-1], np.s_[1:]))
    steps = np.abs(np.subtract(left, right, dtype=float).mean(axis=2))
    if image.valid is not None:
        steps = steps[image.valid[::step, :-1:step]]
    noise = steps[steps <= np.quantile(steps, 0.9)].mean() if steps.size else 0
    return Tones._make([*quantiles.tolist(), float(noise)])
