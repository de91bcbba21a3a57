"""A few dozen numbers that describe how a prepared image looks: its levels, texture and colours.

Saved models hold statistics of these, so they must never change.
"""

import math
from collections.abc import Iterator
from itertools import pairwise, product

import cv2
import numpy as np

from segcli.arrays import Floats, Window
from segcli.imaging.filters import gaussian
from segcli.imaging.lazy import is_lazy
from segcli.imaging.tones import tones_of
from segcli.imaging.view import View
from segcli.plan.plan import Plan
from segcli.plan.prepared import CHANNELS, PreparedImage

_WHOLE_SIDE, _WINDOW_SIDE, _MOST_WINDOWS = 768, 384, 3
"""A longer axis is described by up to so many windows of this side."""
_LEAST_SIDE, _MOST_COLOURS, _OCTAVES = 32, 8, 4
_STEP = 1 / 255
"""It is added before each logarithm, so that what is fainter than an 8-bit level does not count."""
_BLUR, _DIMMING = 2.0, 0.5


def describe(image: PreparedImage, plan: Plan, view: View) -> Floats:
    """Unlike the classifier's inputs, it is not corrected for the exposure."""
    return _described(_windows(image, view), _scale(image, plan, view))


def describe_spoiled(image: PreparedImage, plan: Plan, view: View) -> Floats:
    """(3, features): the descriptors of an image, of a blurred copy and of a darker one."""
    own, scale = _windows(image, view), _scale(image, plan, view)
    blurred = [np.atleast_3d(gaussian(each, _BLUR, thickness=math.inf)) for each in own]
    darker = own if plan.least_clarity else [_DIMMING * each for each in own]
    rounded = np.asarray if image.values.dtype.kind == "f" else np.rint
    return np.array([_described([*map(rounded, each)], scale) for each in (own, blurred, darker)])


def _scale(image: PreparedImage, plan: Plan, view: View) -> Floats:
    """The factor for each channel that makes the training set's range of values 1."""
    levels = None if plan.least_clarity else plan.levels
    unit = levels.conversion(tones_of(plan.seen(view))) if levels else 1
    black, white = (plan.black, plan.white) if plan.least_contrast else (image.black, image.white)
    return np.asarray(unit / np.subtract(white, black), np.float32).reshape(-1, 1, 1)


def _windows(image: PreparedImage, view: View) -> list[Floats]:
    """Each is (channels, height, width). Those that are flat, as no-data is, are left out."""
    channels = 1 if view.image.is_grey else image.values.shape[-1]
    parts = (image.values[window][..., :channels] for window in _places(image))
    found = [np.array(np.moveaxis(e.reshape(e.shape[-3:]), 2, 0), "f4", order="C") for e in parts]
    return [each for each in found if np.ptp(each[0])] or found


def _places(image: PreparedImage) -> Iterator[Window]:
    def spans(length: int, side: int) -> list[slice]:
        count = min(length // side, _MOST_WINDOWS)
        middles = ((2 * number + 1) * length // (2 * count) for number in range(count))
        return [slice(each - side // 2, each - side // 2 + side) for each in middles]

    shape, most = image.shape, _WINDOW_SIDE if is_lazy(image.values) else _WHOLE_SIDE
    sides = [
        *[1] * (len(shape) - 2),
        *(e if e <= most else _WINDOW_SIDE for e in shape[-2:]),
    ]
    return product(*map(spans, shape, sides))


def _described(windows: list[Floats], scale: Floats) -> Floats:
    return np.asarray(np.median([_features(each * scale) for each in windows], axis=0))


def _features(planes: Floats) -> list[float]:
    """All are logarithms, so that a change of gain or of focus shifts any picture's alike."""
    missing = [(0, max(_LEAST_SIDE - side, 0)) for side in planes.shape[1:]]
    planes = np.pad(planes, [(0, 0), *missing], "symmetric") if np.any(missing) else planes
    grey = planes.mean(axis=0)
    return [*_levels(grey), *_texture(grey), *_layout(cv2.pyrDown(grey)), *_colours(planes, grey)]


def _levels(grey: Floats) -> list[float]:
    ranked = np.sort(grey[::3, ::3], axis=None)
    low, median, high, peak = (ranked[int(e * len(ranked))] for e in (0.02, 0.5, 0.98, 0.999))
    skews = (2 * (each - low) / (peak - low + _STEP) for each in (median, high))
    return [_log(low, 4), _log(median), _log(high), _log(peak), *skews]


def _texture(grey: Floats) -> list[float]:
    """The strength of the finest grain, which blur removes first, and of each octave above it."""
    bands, spread = [], _log(cv2.meanStdDev(grey)[1].item(), 0.1)
    for kernel in np.array([1, -2, 1]) / 4, np.array([1, -4, 6, -4, 1]) / 16:
        bands.append(
            np.vstack([cv2.filter2D(grey, -1, e) for e in (kernel[None], kernel[:, None])])
        )
    for _ in range(_OCTAVES):
        coarser = np.asarray(cv2.pyrDown(grey), np.float32)
        bands.append(grey - cv2.pyrUp(coarser, dstsize=grey.shape[::-1]))
        grey = coarser
    squares = [_log(cv2.norm(each, cv2.NORM_L2) / math.sqrt(each.size), 0.1) for each in bands]
    means = [_log(cv2.norm(each, cv2.NORM_L1) / each.size, 0.1) for each in bands]
    slopes = [finer - coarser for finer, coarser in pairwise([*squares[2:], spread])]
    sparseness = [2 * (squares[band] - means[band]) for band in (2, 4)]
    return [*squares, *means, spread, *slopes, means[1] - means[2], *sparseness]


def _layout(grey: Floats) -> list[float]:
    """Which way the edges run, and whether they gather at the top or in the middle."""
    corner = grey[1:, 1:]
    down, across = np.abs(corner - grey[:-1, 1:]), np.abs(corner - grey[1:, :-1])
    diagonal = np.abs(corner - grey[:-1, :-1]) + np.abs(grey[1:, :-1] - grey[:-1, 1:])
    both, (height, width) = down + across, corner.shape
    middle = both[height // 4 : -height // 4, width // 4 : -width // 4]
    halves = both[: height // 2], both[height // 2 :]
    pairs = (2, down, across), (8, diagonal, both), (1, *halves), (1, middle, both)
    return [k * (_log(one.mean(), 0.1) - _log(other.mean(), 0.1)) for k, one, other in pairs]


def _colours(planes: Floats, grey: Floats) -> list[float]:
    """Grey counts as three equal channels, and very many channels as a few groups."""
    planes, grey = planes[:, ::3, ::3].copy(), grey[::3, ::3].copy()
    means = planes.mean(axis=(1, 2)).repeat(CHANNELS if len(planes) == 1 else 1)
    levels = [_log(e.mean()) for e in np.array_split(means, min(len(means), _MOST_COLOURS))]
    chroma = _log((planes - grey).std(axis=(1, 2)).mean(), 2)
    tints = (2 * (each - _log(grey.mean())) for each in levels)
    return [*levels, *tints, chroma, chroma - _log(grey.std(), 0.1)]


def _log(value: float, steps: float = 1) -> float:
    return math.log(abs(value) + steps * _STEP)
