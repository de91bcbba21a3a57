"""A watershed with no seeds: every pixel belongs to the peak that it climbs to."""

from itertools import product

import numpy as np

from segcli.arrays import Bools, Floats, Ints
from segcli.imaging.components import components


def basins(height: Floats, region: Bools) -> tuple[Ints, int]:
    """Number the basins within a region from 1. Return that map and how many there are.

    All pixels climb at once, and then leap, so this is several times as quick as flooding.
    """
    inside = np.pad(region, 1)
    heights = np.pad(np.where(region, height, np.float32(-np.inf)), 1, constant_values=-np.inf)
    pixels = np.flatnonzero(inside)
    uphill = _steepest_neighbours(heights, pixels)
    is_peak = np.zeros(inside.shape, bool)
    is_peak.flat[pixels[uphill == pixels]] = True
    numbers, count = components(is_peak)  # A flat top is one peak.
    flat = numbers.ravel()
    places = np.empty(inside.size, np.int32)
    places[pixels] = np.arange(len(pixels))
    goals = places[uphill]
    while not np.array_equal(further := goals[goals], goals):
        goals = further
    flat[pixels] = flat[pixels[goals]]
    return numbers[1:-1, 1:-1], count


def _steepest_neighbours(heights: Floats, pixels: Ints) -> Ints:
    """The flat index of each pixel's neighbour that is most steeply above it, or else its own."""
    flat, best = heights.ravel(), pixels.copy()
    own, steepest = flat[pixels], np.zeros(len(pixels), np.float32)
    for down, across in product((-1, 0, 1), repeat=2):
        if down or across:
            neighbours = pixels + (down * heights.shape[1] + across)
            slope = (flat[neighbours] - own) / np.float32(np.hypot(down, across))
            np.copyto(best, neighbours, where=slope > steepest)
            np.maximum(steepest, slope, out=steepest)
    return best
