"""Filters for any number of channels, and for the slices before and behind one of a stack.

Saved classifiers rely on what these compute, so better filters must make a new classifier.
"""

import math
from itertools import pairwise

import numpy as np

from segcli.arrays import Floats
from segcli.imaging.pyramid import curves, enlarged, filter_pyramid, halve, smooth

_MOST_FILTERED = 8
"""More channels are filtered as the means of so many groups. Each one's own value counts too."""
_CURVED_LEVELS = (1, 2)
_STEPS = (1, 2, 4, 8)
"""A slice is compared with what lies so many pixels before and behind it."""
PLANES = 1 + 2 * len(_STEPS)


def band_pyramid(colours: Floats, planes: int = 1) -> list[Floats]:
    """Like `filter_pyramid`, for (channels × planes, height, width) values.

    Each channel's first plane is the picture, and any others are made by `depth_weights`.
    """
    own = colours.reshape(-1, planes, *colours.shape[1:])
    bands = grouped(own, _MOST_FILTERED)
    found = [filter_pyramid(bands[:, 0].mean(axis=0)[None].repeat(3, axis=0))]
    if len(own) > 1:
        found.append(_spectral(own[:, 0], bands[:, 0], len(found[0])))
    if planes > 1:
        found.append(_in_depth(grouped(bands, _MOST_FILTERED // 2), len(found[0])))
    return [np.concatenate(each) for each in zip(*found, strict=True)]


def grouped(channels: Floats, most: int) -> Floats:
    """The means of runs of channels, if there are more than `most`."""
    if len(channels) <= most:
        return channels
    return np.array([each.mean(axis=0) for each in np.array_split(channels, most)])


def as_rgb(channels: Floats) -> Floats:
    """Three planes that show all the channels, for what knows only colours."""
    return channels[[0, -1, 0]] if len(channels) < 3 else grouped(channels, 3)


def depth_reach(thickness: float) -> int:
    """How many slices before and behind one its planes are made of."""
    return math.ceil(max(2 * _STEPS[-1] / thickness, 1))


def depth_weights(z: int, slices: range, thickness: float) -> Floats:
    """(PLANES, slices) weights that make the planes of slice `z`. A stack's ends are repeated."""
    reach = depth_reach(thickness)
    offsets, weights = np.arange(-reach, reach + 1), np.zeros((len(slices), PLANES), np.float32)
    steps = np.array([0, *(sign * max(step / thickness, 1) for step in _STEPS for sign in (-1, 1))])
    bells = np.exp(-0.5 * ((offsets[:, None] - steps) / np.maximum(np.abs(steps) / 3, 0.1)) ** 2)
    np.add.at(weights, (z + offsets).clip(slices[0], slices[-1]) - slices[0], bells / bells.sum(0))
    return weights.T


def _spectral(channels: Floats, bands: Floats, count: int) -> list[Floats]:
    """Each band's value and shape. Its ratio to each later band is what shade leaves alone."""
    logs, means = np.log(bands.clip(0) + np.float32(0.01)), [smooth(bands)]
    for _ in range(1, count):
        means.append(smooth(halve(means[-1])))
    steps = [a - enlarged(b, 2, *map(np.arange, a.shape[1:])) for a, b in pairwise(means[1:])]
    first, second = np.triu_indices(len(bands), 1)
    levels = [
        [channels, logs, logs[first] - logs[second], means[0]],
        *([each] for each in (*steps, means[-1])),
    ]
    for level in _CURVED_LEVELS:
        levels[level] += curves(means[level])
    return [*map(np.concatenate, levels)]


def _in_depth(bands: Floats, count: int) -> list[Floats]:
    """At each level, how the planes at about its distance differ from the slice, and bend."""
    levels, (channels, _, *sides) = list[Floats](), bands.shape
    planes = bands.reshape(-1, *sides)
    for level in range(count):
        smoothed = smooth(planes)
        own = smoothed.reshape(channels, PLANES, *smoothed.shape[1:])
        near = own[:, 1 + 2 * max(min(level, len(_STEPS)) - 2, 0) : 5 + 2 * level]
        found: list[Floats] = [(near - own[:, :1]).reshape(-1, *smoothed.shape[1:])]
        if level < len(_STEPS):
            pair = own[:, 1 + 2 * level : 3 + 2 * level].reshape(-1, *smoothed.shape[1:])
            found += curves(pair) + _slopes(pair)
        levels.append(np.concatenate(found))
        planes = halve(smoothed)
    return levels


def _slopes(maps: Floats) -> list[Floats]:
    framed = np.pad(maps, ((0, 0), (1, 1), (1, 1)), "edge")
    return [framed[:, 1:-1, 2:] - framed[:, 1:-1, :-2], framed[:, 2:, 1:-1] - framed[:, :-2, 1:-1]]
