"""Cutting the foreground into fragments, so small that hardly any spans two objects."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from segcli.arrays import Bools, ClassMap, Floats, Ints, Shape, Window
from segcli.classifiers.classifier import Maps
from segcli.imaging.basins import basins
from segcli.imaging.filters import gaussian
from segcli.imaging.tiles import clipped, nested, shape_of, tile_side, tiles
from segcli.imaging.zones import ObjectMaps, deep_probabilities, zone_count

_POSSIBLE, _LIKELY = 0.2, 0.45
"""Only pixels above the first probability can be in an object. Shapes are judged at the second."""
_FOREGROUND_BLUR, _HEIGHT_BLUR = 0.7, 1.0
_TILE = 1024
"""The classifier also works on a wide margin round a tile, so small tiles would be slow."""


class Seams(NamedTuple):
    """Each pair of fragments that touch, from the highest saddle between them to the lowest."""

    pairs: Ints
    """(seams, 2)."""
    saddle: Floats
    """The greatest height along the seam."""
    height: Floats
    contact: Floats
    """This and `height` are means along the seam."""
    length: Floats
    """It counts only likely pixels."""


@dataclass(frozen=True, eq=False)
class Fragments:
    """The basins of the objects' depth. Past the first three, each field has a value per pixel."""

    count: int
    foreground: Floats
    """A map of probabilities."""
    seams: Seams
    pixels: Ints
    """The flat indices of the pixels that could be in an object."""
    numbers: Ints
    """Fragments count from 0."""
    chances: Floats
    heights: Floats
    classes: ClassMap
    votes: Floats
    """The pixel's say in its object's class. A rim has none, since all classes share its zones."""

    @classmethod
    def of(cls, maps: Maps, window: Window) -> Self:
        """Only the maps are computed by tile. So an object on a seam of the tiles stays whole."""
        (foreground, depth, contact, votes), classes = _stitched(maps, window)
        thickness = maps.thickness or 1.0
        foreground = gaussian(foreground, _FOREGROUND_BLUR, thickness)
        height = gaussian(depth - contact, _HEIGHT_BLUR, thickness)
        numbers, count = basins(height, foreground > _POSSIBLE, thickness)
        numbers, pixels = np.ascontiguousarray(numbers), np.flatnonzero(numbers)
        seams = _seams(numbers, height, contact, foreground > _LIKELY)
        chances, heights, votes = (each.take(pixels) for each in (foreground, height, votes))
        own = numbers.take(pixels) - 1, chances, heights, classes.take(pixels), votes
        return cls(count, foreground, seams, pixels, *own)

    @property
    def shape(self) -> Shape:
        return self.foreground.shape

    @property
    def is_likely(self) -> Bools:
        return np.asarray(self.chances > _LIKELY)

    def sums(self, values: Floats | Bools | Ints) -> Floats:
        """Add up a value of each pixel by fragment."""
        return np.bincount(self.numbers, values, self.count).astype(float)

    def painted(self, values: Ints) -> Ints:
        """A map with a value for each pixel of the fragments, and 0 elsewhere."""
        painted = np.zeros(self.shape, values.dtype)
        painted.ravel()[self.pixels] = values
        return painted


def _stitched(maps: Maps, window: Window) -> tuple[list[Floats], ClassMap]:
    """A window's foreground, depth, contact and votes, and the class that each pixel votes for."""
    assert maps.zones, "`check` has made sure that the classifier knows zones"
    window = clipped(window, maps.shape)
    shape, outputs = shape_of(window), zone_count(len(maps.classes) or 2)
    side = tile_side(outputs, most=_TILE)
    planes, classes = [np.empty(shape, np.float32) for _ in range(4)], np.empty(shape, np.uint8)
    for tile, _, _ in tiles(shape, round(side ** (2 / len(shape))), 0):
        zones = maps.zones(nested(window, tile))
        deep = deep_probabilities(zones)
        for plane, part in zip(planes, (*ObjectMaps.of(zones)[:3], deep.max(axis=0)), strict=True):
            plane[tile] = part
        classes[tile] = 1 + deep.argmax(axis=0) if len(deep) > 1 else 1
    return planes, classes


def _seams(numbers: Ints, height: Floats, contact: Floats, is_likely: Bools) -> Seams:
    first, second = _steps_across_seams(numbers)
    ends, base = np.sort([numbers.take(first), numbers.take(second)], axis=0), numbers.max() + 1
    codes, seam = np.unique(ends[0].astype(np.int64) * base + ends[1], return_inverse=True)
    heights, contacts = ((e.take(first) + e.take(second)) / 2 for e in (height, contact))
    saddle, steps = np.full(len(codes), -np.inf, np.float32), np.bincount(seam)
    np.maximum.at(saddle, seam, heights)
    means = (np.bincount(seam, each) / steps for each in (heights, contacts))
    length = np.bincount(seam, is_likely.take(first) & is_likely.take(second))
    seams: tuple[Any, ...] = np.column_stack(np.divmod(codes, base)) - 1, saddle, *means, length
    order = np.argsort(-saddle, kind="stable")
    return Seams(*(each[order] for each in seams))


def _steps_across_seams(numbers: Ints) -> tuple[Ints, Ints]:
    """The flat indices of the pairs of pixels, side by side, that lie in two fragments."""
    starts, stops = [], []
    for axis in range(numbers.ndim):
        one, other = (numbers[(*[slice(None)] * axis, part)] for part in (np.s_[:-1], np.s_[1:]))
        places = np.nonzero((one != other) & (one > 0) & (other > 0))
        starts.append(np.ravel_multi_index(places, numbers.shape))
        stops.append(starts[-1] + math.prod(numbers.shape[axis + 1 :]))
    return np.concatenate(starts), np.concatenate(stops)
