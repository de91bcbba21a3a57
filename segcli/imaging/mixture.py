"""Clusters and Gaussian mixtures of colours, which are given as (channels, points).

Predicting needs these, and importing scikit-learn takes longer than cutting a picture.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints

_BLOCK = 100_000
"""This many distances are computed at a time, so that they stay in the processor's cache."""


def nearest(centres: Floats, points: Floats) -> Ints:
    """Return the index of each point's closest centre."""
    return _nearest(centres, _homogeneous(points))


def _homogeneous(points: Floats) -> Floats:
    """Append a channel of ones, so that a product can add a constant."""
    longer = np.ones((len(points) + 1, points.shape[1]), points.dtype)
    longer[:-1] = points
    return longer


def _nearest(centres: Floats, homogeneous: Floats) -> Ints:
    planes = np.concatenate([centres, (centres**2).sum(axis=0, keepdims=True) / -2])
    rows, block = homogeneous.T, _BLOCK // centres.shape[1]
    closest = np.empty(len(rows), np.intp)
    for start in range(0, len(rows), block):
        (rows[start : start + block] @ planes).argmax(axis=1, out=closest[start : start + block])
    return closest


def k_means(points: Floats, count: int, rounds: int = 4) -> Floats:
    """Run Lloyd's algorithm, starting from points spread evenly over the order of brightness."""
    order = np.argsort(points.sum(axis=0), kind="stable")
    centres = points[:, order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]]
    homogeneous, doubles = _homogeneous(points), points.astype(float, order="C")
    for _ in range(rounds):
        member = _nearest(centres, homogeneous)
        sizes = np.bincount(member, minlength=count)
        sums = [np.bincount(member, channel, count) for channel in doubles]
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return centres


def monomials(points: Floats) -> Floats:
    """Return the outer product of each point (x, 1) with itself, flattened to a column.

    A Gaussian's logarithm is linear in these, and their means are all that fitting it needs. So
    each half of a round of expectation-maximisation is one matrix product.
    """
    homogeneous = _homogeneous(points).astype(float)
    products: Floats = homogeneous[:, None] * homogeneous
    return products.reshape(len(homogeneous) ** 2, -1)


@dataclass(frozen=True, eq=False)
class Mixture:
    coefficients: Floats
    """Each row, times a point's monomials, is the log of one component's share times density."""

    @classmethod
    def fit(cls, points: Floats, components: int, floor: float, rounds: int = 5) -> Self:
        """Fit by expectation-maximisation. `floor` is added to each variance, for flat colour."""
        member, terms = nearest(k_means(points, components), points), monomials(points)
        floors = np.diag([floor] * len(points) + [0])
        mixture = cls._maximise(terms, member == np.arange(components)[:, None], floors)
        for _ in range(rounds):
            joint, _ = mixture._scaled_joint(terms)
            mixture = cls._maximise(terms, joint / joint.sum(axis=0), floors)
        return mixture

    @classmethod
    def _maximise(cls, terms: Floats, responsibility: Floats | Bools, floors: Floats) -> Self:
        moments = responsibility.astype(float) @ terms.T
        moments[:, -1] += 1e-9  # A component may have no points.
        sizes = moments[:, -1]
        # [[Σ + μμᵀ, μ], [μᵀ, 1]] has the determinant of Σ, and its inverse takes (x, 1) to the
        # squared Mahalanobis distance plus one.
        matrices = (moments / sizes[:, None]).reshape(-1, *floors.shape) + floors
        volumes = np.sqrt(np.linalg.det(matrices) * (2 * np.pi) ** (len(floors) - 1))
        coefficients = np.linalg.inv(matrices).reshape(moments.shape) / -2
        coefficients[:, -1] += np.log(sizes / (terms.shape[1] * volumes)) + 0.5
        return cls(coefficients)

    def log_density(self, terms: Floats) -> Floats:
        """Evaluate the mixture at the points whose `monomials` are `terms`."""
        joint, log_scale = self._scaled_joint(terms)
        density: Floats = log_scale + np.log(joint.sum(axis=0))
        return density

    def _scaled_joint(self, terms: Floats) -> tuple[Floats, Floats]:
        """Return each component's share times density over the largest, and the largest's log."""
        joint = (self.coefficients @ terms).astype(np.float32)
        top = joint.max(axis=0)
        joint -= top
        # The floor keeps exp clear of subnormal numbers, which are slow.
        return np.exp(joint.clip(-50, 0, out=joint), out=joint), top
