"""Gaussian mixtures of colours. Points are columns: (channels, points)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import Floats, Ints

_BLOCK = 1024


def nearest(centres: Floats, points: Floats) -> Ints:
    """For each point, its closest centre: one product, in blocks that stay in the cache."""
    planes = np.vstack([centres, -(centres**2).sum(axis=0) / 2])
    rows = np.vstack([points, np.ones_like(points[0])]).T
    closest = np.empty(len(rows), np.intp)
    for start in range(0, len(rows), _BLOCK):
        closest[start : start + _BLOCK] = (rows[start : start + _BLOCK] @ planes).argmax(axis=1)
    return closest


def k_means(points: Floats, count: int, rounds: int = 4) -> Floats:
    """Lloyd's algorithm, from points spread evenly over the order of brightness."""
    order = np.argsort(points.sum(axis=0), kind="stable")
    centres = points[:, order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]]
    for _ in range(rounds):
        member = nearest(centres, points)
        sizes = np.bincount(member, minlength=count)
        sums = np.array([np.bincount(member, channel, count) for channel in points])
        centres = np.where(sizes, sums / np.maximum(sizes, 1), centres).astype(points.dtype)
    return centres


@dataclass(frozen=True, eq=False)
class Mixture:
    log_shares: Floats
    means: Floats
    whitening: Floats
    """(components, channels, channels): the inverse of each covariance's Cholesky factor."""

    @classmethod
    def fit(cls, points: Floats, components: int, floor: float, rounds: int = 5) -> Self:
        """By expectation-maximisation. `floor` is added to each variance, for flat colour."""
        member = nearest(k_means(points, components), points)
        mixture = cls._maximise(points, np.eye(components)[:, member], floor)
        for _ in range(rounds):
            joint = mixture._log_joint(points)
            mixture = cls._maximise(points, np.exp(joint - _log_sum_exp(joint)), floor)
        return mixture

    @classmethod
    def _maximise(cls, points: Floats, responsibility: Floats, floor: float) -> Self:
        sizes = responsibility.sum(axis=1, keepdims=True) + 1e-9
        means = responsibility @ points.T / sizes
        centred = points - means[:, :, None]
        scatter = (centred * (responsibility / sizes)[:, None]) @ centred.transpose(0, 2, 1)
        whitening = np.linalg.inv(np.linalg.cholesky(scatter + floor * np.eye(len(points))))
        return cls(np.log(sizes[:, 0] / sizes.sum()), means, whitening)

    def log_density(self, points: Floats) -> Floats:
        return _log_sum_exp(self._log_joint(points))

    def _log_joint(self, points: Floats) -> Floats:
        centred = points - self.means[:, :, None].astype(points.dtype)
        white = self.whitening.astype(points.dtype) @ centred
        log_volume = np.log(np.diagonal(self.whitening, axis1=1, axis2=2) / np.sqrt(2 * np.pi))
        peaks = (self.log_shares + log_volume.sum(axis=1)).astype(points.dtype)
        joint: Floats = peaks[:, None] - np.einsum("kcn,kcn->kn", white, white) / 2
        return joint


def _log_sum_exp(values: Floats) -> Floats:
    top = values.max(axis=0)
    # The clip keeps exp clear of subnormal numbers, which are slow.
    total: Floats = top + np.log(np.exp(np.maximum(values - top, -50)).sum(axis=0))
    return total
