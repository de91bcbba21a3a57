"""What a pixel's colour says of its alpha, given the colours on either side of the edge nearby.

Colours are (3, pixels), and each side is given by its `local_moments`.
"""

import numpy as np

from segcli.arrays import Floats
from segcli.imaging.matting.samples import COLUMNS, ROWS, Gaussians, gaussians

_ALPHAS = np.linspace(0, 1, 17, dtype=np.float32)
_NOISE = 0.003
"""This is the standard deviation of the camera's noise."""
_FREEDOM = 10
"""Student's t has this many degrees of freedom. Its tails allow for colours not yet seen."""
_MIXED = 0.2
"""This is the chance that a pixel is a blend, before its colour is seen."""
_BLOCK = 2048
"""This many pixels are taken at a time, so that the work stays in the processor's cache."""


def posterior(
    colours: Floats, front: Floats, back: Floats, confidence: Floats
) -> tuple[Floats, Floats]:
    """Return alpha's mean and variance. The prior leans to the side that `confidence` favours."""
    alphas = _ALPHAS[:, None]
    chance = confidence.astype(np.float32).clip(0.02, 0.98)  # Even a confident cut misses hair.
    odds = alphas * chance + (1 - alphas) * (1 - chance)
    odds[1:-1] *= 2 * _MIXED / (1 - _MIXED) / (len(alphas) - 2)
    for start in range(0, len(chance), _BLOCK):
        block = slice(start, start + _BLOCK)
        sides = gaussians(front[..., block]), gaussians(back[..., block])
        odds[:, block] *= [_likelihood(colours[:, block], *sides, alpha) for alpha in _ALPHAS]
    odds /= odds.sum(axis=0)
    mean = (alphas * odds).sum(axis=0)
    return mean, (alphas**2 * odds).sum(axis=0) - mean**2


def overlap(front: Floats, back: Floats) -> Floats:
    """Return 1 where the two sides' colours are alike, falling to 0 as they draw apart."""
    one, other = (gaussians(side.sum(axis=1, keepdims=True)) for side in (front, back))
    distance, _ = _mahalanobis(one.mean - other.mean, one.covariance + other.covariance, 0.01)
    alike: Floats = 1 / (1 + (distance[0] / 5) ** 2)
    return alike


def _likelihood(colours: Floats, front: Gaussians, back: Gaussians, alpha: float) -> Floats:
    """Return the density of blends at this alpha, over all pairs of components, up to a factor."""
    covariance = (
        alpha**2 * front.covariance[:, :, None] + (1 - alpha) ** 2 * back.covariance[:, None]
    )
    gap = front.mean[:, :, None] - back.mean[:, None]
    if 0 < alpha < 1:  # This alpha also stands for those up to half a step away.
        covariance += gap[ROWS] * gap[COLUMNS] * (_ALPHAS[1] ** 2 / 8)
    rest = (colours[:, None] - back.mean)[:, None] - alpha * gap
    distance, determinant = _mahalanobis(rest, covariance, _NOISE)
    density = (1 + distance / _FREEDOM) ** (-(_FREEDOM + 3) / 2) / np.sqrt(determinant)
    total: Floats = (front.share[:, None] * back.share * density).sum(axis=(0, 1))
    return total


def _mahalanobis(offset: Floats, covariance: Floats, noise: float) -> tuple[Floats, Floats]:
    """Return the squared distance and the determinant. LAPACK is slow on many 3×3 matrices."""
    (r, g, b), (rr, rg, rb, gg, gb, bb) = offset, covariance
    rr, gg, bb = rr + noise**2, gg + noise**2, bb + noise**2
    green, blue = rg / rr, rb / rr
    g, gg, gb = g - green * r, gg - green * rg, gb - green * rb
    b, bb = b - blue * r - gb / gg * g, bb - blue * rb - gb / gg * gb
    return r * r / rr + g * g / gg + b * b / bb, rr * gg * bb
