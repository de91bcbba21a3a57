"""What a pixel's colour says of its alpha, given the colours on either side of the edge nearby.

Colours are (3, pixels). A covariance is (6, pixels): the upper triangle, row by row.
"""

from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, Floats
from segcli.imaging.matting.spreading import halve, spread

_ROWS, _COLUMNS = np.triu_indices(3)
_ALPHAS = np.linspace(0, 1, 17, dtype=np.float32)
_NOISE = 0.003
"""The camera's, as a standard deviation."""
_FREEDOM = 10
"""Of Student's t, whose tails forgive a colour that neither side has shown."""
_MIXED = 0.2
"""The chance that a pixel is a blend, before its colour is seen."""


class Gaussians(NamedTuple):
    """One for each pixel."""

    mean: Floats
    covariance: Floats


def local_gaussians(colours: Floats, side: Bools, at: Bools) -> Gaussians:
    """For each pixel in `at`, the colours of `side`, in which the nearest count for most.

    Here `colours` is (3, height, width). An empty side stands for the whole picture.
    """
    moments = np.concatenate([side[None], colours, colours[_ROWS] * colours[_COLUMNS]])
    moments[0] = 1
    moments *= side if side.any() else 1
    rows, columns = np.nonzero(at)
    sums = spread(halve(moments))[:, rows // 2, columns // 2]
    mean, squares = sums[1:4] / sums[0], sums[4:] / sums[0]
    return Gaussians(mean, squares - mean[_ROWS] * mean[_COLUMNS])


def posterior(
    colours: Floats, front: Gaussians, back: Gaussians, confidence: Floats
) -> tuple[Floats, Floats]:
    """The mean and variance of alpha. The prior leans to the side that `confidence` favours."""
    logs = np.array([_log_likelihood(colours, front, back, alpha) for alpha in _ALPHAS])
    chance = confidence.clip(0.02, 0.98)  # a cut is sure of much that is only mostly true
    odds = np.exp(np.maximum(logs - logs.max(axis=0), -60))
    odds *= np.outer(_ALPHAS, chance) + np.outer(1 - _ALPHAS, 1 - chance)
    odds[1:-1] *= 2 * _MIXED / (1 - _MIXED) / (len(_ALPHAS) - 2)
    odds /= odds.sum(axis=0)
    mean = np.einsum("a,ap->p", _ALPHAS, odds)
    return mean, np.einsum("a,ap->p", _ALPHAS**2, odds) - mean**2


def overlap(front: Gaussians, back: Gaussians) -> Floats:
    """1 where the two sides look alike, falling to 0 as they draw apart."""
    distance, _ = _mahalanobis(front.mean - back.mean, front.covariance + back.covariance, 0.01)
    alike: Floats = 1 / (1 + (distance / 5) ** 2)
    return alike


def _log_likelihood(colours: Floats, front: Gaussians, back: Gaussians, alpha: float) -> Floats:
    """Of a blend of one colour from each side, up to a constant."""
    covariance = alpha**2 * front.covariance + (1 - alpha) ** 2 * back.covariance
    if 0 < alpha < 1:  # it stands for the alphas up to half a step away too
        step = (front.mean - back.mean) * _ALPHAS[1]
        covariance += step[_ROWS] * step[_COLUMNS] / 8
    rest = colours - alpha * front.mean - (1 - alpha) * back.mean
    distance, determinant = _mahalanobis(rest, covariance, _NOISE)
    logs: Floats = -(np.log(determinant) + (_FREEDOM + 3) * np.log1p(distance / _FREEDOM)) / 2
    return logs


def _mahalanobis(offset: Floats, covariance: Floats, noise: float) -> tuple[Floats, Floats]:
    """The squared distance and the determinant, by elimination: LAPACK is slow on 3×3 matrices."""
    (r, g, b), (rr, rg, rb, gg, gb, bb) = offset, covariance
    rr, gg, bb = rr + noise**2, gg + noise**2, bb + noise**2
    g, gg, gb = g - rg / rr * r, gg - rg / rr * rg, gb - rg / rr * rb
    b, bb = b - rb / rr * r - gb / gg * g, bb - rb / rr * rb - gb / gg * gb
    return r * r / rr + g * g / gg + b * b / bb, rr * gg * bb
