"""What a pixel's colour says of its alpha, given the colours on either side of the edge nearby."""

from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, Floats
from segcli.imaging.matting.spreading import halve, spread

_ROWS, _COLUMNS = np.triu_indices(3)
_ALPHAS = np.linspace(0, 1, 17, dtype=np.float32)
_NOISE = 0.006
_FREEDOM = 6
_MIXED = 0.2


class Gaussians(NamedTuple):
    mean: Floats
    covariance: Floats


def local_gaussians(colours: Floats, side: Bools, at: Bools) -> Gaussians:
    weight = side + np.float32(1e-20)
    moments = np.concatenate([weight[None], colours, colours[_ROWS] * colours[_COLUMNS]])
    moments[1:] *= weight
    rows, columns = np.nonzero(at)
    sums = spread(halve(moments))[:, rows // 2, columns // 2]
    mean, squares = sums[1:4] / sums[0], sums[4:] / sums[0]
    return Gaussians(mean, squares - mean[_ROWS] * mean[_COLUMNS])


def posterior(
    colours: Floats, front: Gaussians, back: Gaussians, chance: Floats
) -> tuple[Floats, Floats]:
    logs = np.array([_log_likelihood(colours, front, back, alpha) for alpha in _ALPHAS])
    chance = chance.clip(0.02, 0.98)
    odds = np.exp(logs - logs.max(axis=0))
    odds *= np.outer(_ALPHAS, chance) + np.outer(1 - _ALPHAS, 1 - chance)
    odds[1:-1] *= 2 * _MIXED / (1 - _MIXED) / (len(_ALPHAS) - 2)
    odds /= odds.sum(axis=0)
    mean = _ALPHAS @ odds
    return mean, _ALPHAS**2 @ odds - mean**2


def _log_likelihood(colours: Floats, front: Gaussians, back: Gaussians, alpha: float) -> Floats:
    covariance = alpha**2 * front.covariance + (1 - alpha) ** 2 * back.covariance
    covariance[_ROWS == _COLUMNS] += _NOISE**2
    if 0 < alpha < 1:
        gap = (front.mean - back.mean) * _ALPHAS[1]
        covariance += gap[_ROWS] * gap[_COLUMNS] / 8
    rr, rg, rb, gg, gb, bb = covariance
    r, g, b = colours - alpha * front.mean - (1 - alpha) * back.mean
    g, gg, gb = g - rg / rr * r, gg - rg / rr * rg, gb - rg / rr * rb
    b, bb = b - rb / rr * r - gb / gg * g, bb - rb / rr * rb - gb / gg * gb
    distance = r * r / rr + g * g / gg + b * b / bb
    logs: Floats = -(np.log(rr * gg * bb) + (_FREEDOM + 3) * np.log1p(distance / _FREEDOM)) / 2
    return logs
