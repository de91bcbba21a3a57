"""How a backbone's patches cover a picture of any size: in tiles that fade into each other."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from segcli.arrays import Floats, Shape, Window
from segcli.classifiers import dino
from segcli.imaging.bands import as_rgb
from segcli.plan.prepared import PreparedImage

MOST_PATCHES, TILE_PATCHES = 48, 36
"""Attention slows with the square of the area, so a side of more patches is cut into tiles."""
OVERLAP = 8
"""Tiles overlap by this many patches."""
_LEAST_PATCH, _MOST_PATCH = 8.0, 16.0


class Span(NamedTuple):
    """A tile along one axis: its first pixel, the one after its last, and its patches."""

    start: int
    stop: int
    patches: int


class Tile(NamedTuple):
    down: Span
    across: Span

    @property
    def window(self) -> Window:
        return tuple(slice(each.start, each.stop) for each in self)

    @property
    def grid(self) -> Shape:
        return self.down.patches, self.across.patches

    def features(self, image: PreparedImage, checkpoint: str) -> Floats:
        return dino.patch_features(rgb_of(image, self.window), self.grid, checkpoint)


def patch_for(side: float, patches: int = 32) -> float:
    """The side of a patch in pixels. Within limits, a picture of this side is so many wide."""
    return round(float(np.clip(side / patches, _LEAST_PATCH, _MOST_PATCH)), 2)


def rgb_of(image: PreparedImage, window: Window) -> Floats:
    return as_rgb(image.own_colours(window))


def tiles_of(shape: Shape, patch: float) -> list[Tile]:
    return [Tile(*each) for each in product(*(_spans(side, patch) for side in shape))]


def interpolated(
    values_of: Callable[[Tile], Floats], shape: Shape, patch: float, y: Floats, x: Floats
) -> Floats:
    """(rows, columns, channels) values at these places, where pixel n lies from n to n + 1.

    `values_of` gives (rows, columns, channels) for an even grid of cells over one tile.
    """
    total: Floats = np.zeros((), np.float32)
    for (down, y_fade), (across, x_fade) in product(
        _fades(shape[0], patch, y), _fades(shape[1], patch, x)
    ):
        values = values_of(Tile(down, across))
        to_rows = _shares(down, values.shape[0], y, y_fade)
        to_columns = _shares(across, values.shape[1], x, x_fade)
        total = total + to_columns @ np.tensordot(to_rows, values, 1)
    return total


def _spans(side: int, patch: float) -> list[Span]:
    if (patches := max(1, round(side / patch))) <= MOST_PATCHES:
        return [Span(0, side, patches)]
    count = -(-(patches - OVERLAP) // (TILE_PATCHES - OVERLAP))
    own = OVERLAP - (-(patches - OVERLAP) // count)
    starts = np.linspace(0, side - round(own * patch), count).round().astype(int).tolist()
    return [Span(start, start + round(own * patch), own) for start in starts]


def _fades(side: int, patch: float, places: Floats) -> Iterator[tuple[Span, Floats]]:
    """Each tile that covers some of these places, with its weight at each.

    The weight fades towards its ends, where it has the least context, so that tiles leave no seams.
    """
    spans, at = _spans(side, patch), places.clip(0.5, side - 0.5)
    fades = np.array([np.minimum(at - each.start, each.stop - at).clip(0) for each in spans])
    weights = zip(spans, fades / fades.sum(axis=0), strict=True)
    return ((span, fade) for span, fade in weights if fade.any())


def _shares(span: Span, cells: int, places: Floats, fade: Floats) -> Floats:
    """(places, cells) weights that interpolate a tile's cells linearly."""
    index = (places - span.start) * cells / (span.stop - span.start) - 0.5
    gaps = np.abs(index.clip(0, cells - 1)[:, None] - np.arange(cells))
    return np.asarray(fade[:, None] * (1 - gaps).clip(0), np.float32)
