"""How much drawing one picture's shapes may ask for, so that a small file cannot take minutes."""

from collections.abc import Iterable

import numpy as np

from segcli.arrays import Floats, Shape
from segcli.errors import InputError

_MOST_POINTS, _MOST_CROSSINGS = 2_000_000, 20_000_000
_MOST_COVERED, _MOST_LAYERS = 1_000_000_000, 50


class Budget:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._points = self._crossings = self._covered = 0.0

    def outline(self, polygons: Iterable[Floats]) -> None:
        """Count those of one object, before they are filled.

        Even a chequerboard's outline has only four points, and crosses a row twice, for each pixel.
        """
        height, width = self.shape
        points = crossings = 0.0
        for each in (each.clip(0, (width, height)) for each in polygons if len(each)):
            points += len(each)
            crossings += abs(each[:, 1] - np.roll(each[:, 1], 1)).sum()
            self.cover(np.ptp(each, axis=0).prod())
        self._points, self._crossings = self._points + points, self._crossings + crossings
        is_too_long = self._points > _MOST_POINTS or self._crossings > _MOST_CROSSINGS
        if is_too_long or max(points, crossings) > 8 * height * width + 10_000:
            raise InputError(f"the outlines are far too long for a {width}×{height} picture")

    def cover(self, pixels: float) -> None:
        """Each object takes the room of its bounds."""
        self._covered += pixels
        if self._covered > max(_MOST_COVERED, _MOST_LAYERS * self.shape[0] * self.shape[1]):
            raise InputError("the objects' bounds cover over a billion pixels in all")
