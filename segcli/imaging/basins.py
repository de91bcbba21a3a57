"""A watershed with no seeds: every pixel belongs to the peak that it climbs to."""

import math
from itertools import product

import numpy as np

from segcli.arrays import Bools, Floats, Ints
from segcli.imaging.components import components
from segcli.imaging.grid import flat_step


def basins(height: Floats, region: Bools, thickness: float = 1.0) -> tuple[Ints, int]:
    """Number the basins within a region from 1. Return that map and how many there are.

    All pixels climb at once, and then leap, so this is several times as quick as flooding.
    A stack's slices lie `thickness` pixels apart.
    """
    inside = np.pad(region, 1)
    heights = np.pad(np.where(region, height, np.float32(-np.inf)), 1, constant_values=-np.inf)
    pixels = np.flatnonzero(inside)
    uphill = _steepest_neighbours(heights, pixels, thickness)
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
    return numbers[(slice(1, -1),) * region.ndim], count


def _steepest_neighbours(heights: Floats, pixels: Ints, thickness: float) -> Ints:
    """The flat index of each pixel's neighbour that is most steeply above it, or else its own."""
    flat, best = heights.ravel(), pixels.copy()
    own, steepest = flat[pixels], np.zeros(len(pixels), np.float32)
    for step in product((-1, 0, 1), repeat=heights.ndim):
        if any(step):
            neighbours = pixels + flat_step(step, heights.shape)
            length = math.hypot(*step[-2:], *(thickness * each for each in step[:-2]))
            slope = (flat[neighbours] - own) / np.float32(length)
            np.copyto(best, neighbours, where=slope > steepest)
            np.maximum(steepest, slope, out=steepest)
    return best
