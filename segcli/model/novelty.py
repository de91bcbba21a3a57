"""A summary of how the training pictures look, by which unfamiliar pictures are recognised."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError

CAUSES = ("unlike", "blurred", "dark")
"""How a picture may differ. Each has a score, and a limit for that."""
_LEAST_LIMITS = (1.6, 3.2, 3.2)
_WAY_TO_SPOILED = 0.4
"""Where spoiled copies lie far out, the limit moves this share of the way towards them."""
_SHRINKAGE, _LEAST_DEVIATION, _DEVIATION_OF_ONE = 0.2, 0.08, 0.6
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

        Also give each picture's distance from the others. No limit is less than such a score.
        """
        scores = np.ones((len(described), len(CAUSES)))
        for index in range(len(described)) if len(described) > 1 else ():
            scores[index] = cls._fitted(np.delete(described, index, 0)).scores(described[index, 0])
        whole = cls._fitted(described)
        spoiled = [whole.scores(whole.mean + e)[n] for n, e in enumerate(whole.spoiling, 1)]
        limits = np.max([_LEAST_LIMITS, _WAY_TO_SPOILED * np.array([0, *spoiled]), *scores], axis=0)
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
        """The Mahalanobis distance for each feature, and then the standard deviations by which it
        lies towards blurred and towards darkened copies."""
        if descriptor.shape != self.mean.shape:
            raise InputError("the model's summary of its pictures does not fit its channels")
        shift, towards = descriptor - self.mean, self.spoiling @ self.precision
        lengths = np.sqrt(np.maximum((towards * self.spoiling).sum(axis=1), 1e-9))
        distance = math.sqrt(max(float(shift @ self.precision @ shift), 0) / len(shift))
        return np.array([distance, *(towards @ shift / lengths)])

    def cause(self, scores: Floats) -> str:
        """How a picture with these scores is unfamiliar, or nothing if it is not."""
        excess = scores - self.limits
        if excess.max() <= 0:
            return ""
        # Blur or darkness is named only if it explains much of the distance.
        explains = scores[1:].max() > 0.55 * scores[0] * math.sqrt(len(self.mean))
        return CAUSES[1 + int(scores[1:].argmax())] if explains else CAUSES[0]
