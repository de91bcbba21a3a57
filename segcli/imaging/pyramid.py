"""Colour and texture filters at six scales, each worked out on a picture half the last one's size.

Saved looks rely on what these compute, so they never change: better filters make a new look.
"""

from itertools import pairwise

import numpy as np

from segcli.arrays import Floats, Ints

LEVELS, FILTERS = 6, 135
_GRAIN_LEVELS = 3
STRIDE = 2 ** (LEVELS - 1)
"""A crop gives the whole picture's responses if it starts at a multiple of this,"""
REACH = 5 * STRIDE
"""and if they are read this far inside it."""


def filter_pyramid(rgb: Floats) -> list[Floats]:
    """From (3, height, width) colours to (filters, height, width) responses for each level."""
    red, green, blue = rgb
    colours = np.array([(red + green + blue) / 3, red - green, (red + green) / 2 - blue])
    levels: list[Floats] = []
    energies: list[Floats] = []  # of each finer level, averaged down to this one
    grain: list[Floats] = []  # of the level before
    for level in range(LEVELS):
        smoothed = smooth(colours)
        shape, energy, slope = _responses(smoothed, colours[0] - smoothed[0])
        textures = [np.sqrt(each) for each in energies[::-2]]
        levels.append(np.concatenate([smoothed, shape, *textures, *grain]))
        grain = [_grain(*slope)] if level < _GRAIN_LEVELS else []
        energies = [smooth(halve(each)) for each in (*energies, energy)]
        colours = halve(smoothed)
    # Colours as differences from their surroundings depend less on the lighting. The finest are
    # also kept as they are, for the inside of an object that is larger than any seen in training.
    plain = levels[0][:3].copy()
    for fine, coarse in pairwise(levels):
        fine[:3] -= _enlarged(coarse[:3], 2, *map(np.arange, fine.shape[1:]))
    return [np.concatenate([levels[0], plain]), *levels[1:]]


def responses_on(levels: list[Floats], rows: Ints, columns: Ints) -> Floats:
    """(filters, pixels) on a few whole rows, in reading order."""
    grids = [_enlarged(level, 2**n, rows, columns) for n, level in enumerate(levels)]
    return np.concatenate(grids).reshape(-1, len(rows) * len(columns))


def responses_at(levels: list[Floats], rows: Ints, columns: Ints) -> Floats:
    """(filters, pixels) at scattered pixels: the same numbers as `responses_on` gives there."""
    found = []
    for n, level in enumerate(levels):
        top, bottom, down = _neighbours(rows, 2**n, level.shape[1])
        left, right, across = _neighbours(columns, 2**n, level.shape[2])
        upper, lower = (_mix(level[:, y, left], level[:, y, right], across) for y in (top, bottom))
        found.append(_mix(upper, lower, down))
    return np.concatenate(found)


def _responses(smoothed: Floats, detail: Floats) -> tuple[Floats, Floats, list[Floats]]:
    """Edges, ridges and blobs; energies whose averages describe texture; and the light's slope."""
    padded = _padded(smoothed)
    across, down = (
        padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2],
        padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1],
    )
    slopes, light = across**2 + down**2, padded[0]
    xx = light[1:-1, 2:] + light[1:-1, :-2] - 2 * smoothed[0]
    yy = light[2:, 1:-1] + light[:-2, 1:-1] - 2 * smoothed[0]
    xy = (light[2:, 2:] + light[:-2, :-2] - light[2:, :-2] - light[:-2, 2:]) / 4
    mean, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy**2)  # the Hessian's eigenvalues
    edges = np.sqrt(np.sqrt([slopes[0], slopes[1] + slopes[2]]))
    valley, ridge, slope = mean + spread, mean - spread, [across[0], down[0]]
    energy = [*slope, detail, np.maximum(valley, 0), np.minimum(ridge, 0), edges[1] ** 2]
    return np.array([*edges, valley, ridge, *slope, xx - yy, detail]), np.abs(energy), slope


def _grain(across: Floats, down: Floats) -> Floats:
    """For the next level, from the structure tensor: how far the slopes nearby run one way."""
    tensor = np.array([across**2 - down**2, 2 * across * down, across**2 + down**2])
    straight, diagonal, total = smooth(halve(tensor))
    aligned = np.sqrt(straight**2 + diagonal**2)
    sizes = np.sqrt(np.sqrt([aligned, np.maximum(total - aligned, 0)]))
    return np.array([*sizes, aligned / (total + 1e-5), diagonal / (total + 1e-5)])


def _padded(maps: Floats) -> Floats:
    return np.pad(maps, ((0, 0), (1, 1), (1, 1)), "edge")


def smooth(maps: Floats) -> Floats:
    padded = _padded(maps)
    rows = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16


def halve(maps: Floats) -> Floats:
    even = np.pad(maps, [(0, 0), *((0, side % 2) for side in maps.shape[1:])], "edge")
    rows = even[:, ::2] + even[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def _enlarged(maps: Floats, stride: int, rows: Ints, columns: Ints) -> Floats:
    """Bilinear, at runs of rows and columns that are `stride` times as fine as the maps'."""
    if stride == 1:
        return maps[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    top, bottom, down = _neighbours(rows, stride, maps.shape[1])
    left, right, across = _neighbours(columns, stride, maps.shape[2])
    needed = maps[:, top[0] : bottom[-1] + 1]
    wide = _mix(needed.take(left, axis=2), needed.take(right, axis=2), across)
    return _mix(wide.take(top - top[0], axis=1), wide.take(bottom - top[0], axis=1), down[:, None])


def _neighbours(pixels: Ints, stride: int, cells: int) -> tuple[Ints, Ints, Floats]:
    """The cells on either side of each pixel, and the second one's share."""
    places = ((pixels + 0.5) / stride - 0.5).clip(0, cells - 1)
    first = places.astype(int)
    return first, np.minimum(first + 1, cells - 1), (places - first).astype(np.float32)


def _mix(first: Floats, second: Floats, share: Floats) -> Floats:
    """In place, since this is most of the work."""
    second -= first
    second *= share
    second += first
    return second
