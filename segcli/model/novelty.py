"""A summary of how the training pictures look, by which unfamiliar pictures are recognised."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError

CAUSES = ("unlike", "blurred", "dark")
"""How a picture may differ. Each has a score, and a limit for that."""
_LEAST_LIMITS = (1.1, 2.8, 2.8)
_WAY_TO_SPOILED = 0.35
"""Where spoiled copies lie far out, the limit moves this share of the way towards them."""
_MARGIN = 1.1
"""One new picture in 21 would exceed the greatest of 20 scores, so the limits lie beyond that."""
_SHRINKAGE, _LEAST_DEVIATION, _DEVIATION_OF_ONE = 0.5, 0.12, 0.6
"""A few pictures cannot show all the ways in which their kind varies, so these add to that."""


@dataclass(frozen=True, eq=False)
class Novelty:
    """A Gaussian over the descriptors of `plan/descriptor.py`."""

    mean: Floats
    precision: Floats
    spoiling: Floats
    """(2, features): how blurring and darkening shift a descriptor."""
    limits: tuple[float, float, float] = _LEAST_LIMITS

    def __post_init__(self) -> None:
        count, arrays = self.mean.size, (self.mean, self.precision, self.spoiling)
        fits = [each.shape for each in arrays] == [(count,), (count, count), (2, count)]
        if not (fits and all(np.isfinite(each).all() for each in arrays)):
            raise InputError("its summary of the training pictures does not fit together")

    @classmethod
    def of(cls, described: Floats) -> tuple[Self, Floats]:
        """Summarise (pictures, 3, features) descriptors, which `describe_spoiled` gave.

        Also give each picture's distance from the others.
        """
        scores = np.ones((len(described), len(CAUSES)))
        for index in range(len(described)) if len(described) > 1 else ():
            scores[index] = cls._fitted(np.delete(described, index, 0)).scores(described[index, 0])
        whole = cls._fitted(described)
        spoiled = [whole.scores(whole.mean + e)[n] for n, e in enumerate(whole.spoiling, 1)]
        limits = np.max(
            [_LEAST_LIMITS, _WAY_TO_SPOILED * np.array([0, *spoiled]), *(_MARGIN * scores)], axis=0
        )
        return replace(whole, limits=tuple(limits.round(3).tolist())), scores[:, 0]

    @classmethod
    def _fitted(cls, described: Floats) -> Self:
        count, means = len(described), described.mean(axis=0)
        deviations = described[:, 0] - means[0]
        covariance = deviations.T @ deviations / max(count - 1, 1)
        least = _LEAST_DEVIATION**2 + (_DEVIATION_OF_ONE / count) ** 2
        covariance += np.diag(_SHRINKAGE * covariance.diagonal() + least)
        centre, precision, spoiling = means[0], np.linalg.inv(covariance), means[1:] - means[0]
        return cls(centre.astype("f4"), precision.astype("f4"), spoiling.astype("f4"))

    def scores(self, descriptor: Floats) -> Floats:
        """Its Mahalanobis distance for each feature, and then the standard deviations by which it
        lies towards blurred and towards darkened copies.

        Since those two have their own scores, the distance lets focus and exposure vary widely.
        """
        if descriptor.shape != self.mean.shape:
            raise InputError("the model's summary of its pictures does not fit its channels")
        shift, towards = descriptor - self.mean, self.spoiling @ self.precision
        along, gram = towards @ shift, towards @ self.spoiling.T
        # By Woodbury's identity, this adds each spoiling shift to the covariance.
        square = shift @ self.precision @ shift - along @ np.linalg.solve(np.eye(2) + gram, along)
        lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-9))
        return np.array([math.sqrt(max(float(square), 0) / len(shift)), *(along / lengths)])

    def cause(self, scores: Floats) -> str:
        """How a picture with these scores is unfamiliar, or nothing if it is not."""
        unlike, *spoiled = scores / self.limits
        if max(spoiled) > 1:
            return CAUSES[1 + int(scores[1:].argmax())]
        return CAUSES[0] if unlike > 1 else ""
