"""Distributions over weights (Hazan et al., 2013, corollaries 1 and 2).

Each moves in its own coordinates: a multiplicative posterior in the logarithm of its mean, which
keeps the weights positive, and an additive one in the mean itself. `score`, `kl_gradient` and
`step` all speak those coordinates.
"""

import math
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from segcli.arrays import Floats, Generator


class Posterior(Protocol):
    @property
    def mean(self) -> Floats: ...

    def sample(self, rng: Generator) -> Floats: ...

    def score(self, sample: Floats) -> Floats:
        """∇ log q(sample)."""

    def kl(self) -> float:
        """KL(q ‖ prior), in nats."""

    def kl_gradient(self) -> Floats: ...

    def step(self, change: Floats) -> Self: ...


@dataclass(frozen=True, eq=False)
class Gamma:
    """A multiplicative posterior, whose prior has the same shape α. The paper's w is mean / α."""

    mean: Floats
    prior_mean: Floats
    shape: float

    def sample(self, rng: Generator) -> Floats:
        return rng.gamma(self.shape, self.mean / self.shape)

    def score(self, sample: Floats) -> Floats:
        return self.shape * (sample / self.mean - 1)

    def kl(self) -> float:
        ratio = self.mean / self.prior_mean
        return float(self.shape * np.sum(ratio - 1 - np.log(ratio)))

    def kl_gradient(self) -> Floats:
        return self.shape * (self.mean / self.prior_mean - 1)

    def step(self, change: Floats) -> Self:
        return replace(self, mean=self.mean * np.exp(change))


class GammaUnderHalfNormal(Gamma):
    """The same posterior, under a half-normal prior of mean `prior_mean`."""

    def kl(self) -> float:
        from scipy.special import digamma

        alpha, scale = self.shape, self._scale()
        entropy = alpha + math.lgamma(alpha) + (1 - alpha) * digamma(alpha) + np.log(scale)
        log_prior = -alpha * (alpha + 1) * scale**2 / 2 - math.log(math.pi / 2) / 2
        return float(np.sum(-entropy - log_prior))

    def kl_gradient(self) -> Floats:
        return self.shape * (self.shape + 1) * self._scale() ** 2 - 1

    def _scale(self) -> Floats:
        """The paper's w, in units of the prior's σ."""
        return self.mean / self.shape / (self.prior_mean * math.sqrt(math.pi / 2))


@dataclass(frozen=True, eq=False)
class Gaussian:
    """An additive posterior of deviation `spread`, under a Gaussian prior of that deviation."""

    mean: Floats
    prior_mean: Floats
    spread: float

    def sample(self, rng: Generator) -> Floats:
        return rng.normal(self.mean, self.spread)

    def score(self, sample: Floats) -> Floats:
        return (sample - self.mean) / self.spread**2

    def kl(self) -> float:
        return float(np.sum((self.mean - self.prior_mean) ** 2) / (2 * self.spread**2))

    def kl_gradient(self) -> Floats:
        return (self.mean - self.prior_mean) / self.spread**2

    def step(self, change: Floats) -> Self:
        return replace(self, mean=self.mean + change)


class Logistic(Gaussian):
    """It has heavier tails at the same deviation. By corollary 1 that adds a constant to the KL."""

    def sample(self, rng: Generator) -> Floats:
        return rng.logistic(self.mean, self._scale())

    def score(self, sample: Floats) -> Floats:
        return np.tanh((sample - self.mean) / (2 * self._scale())) / self._scale()

    def kl(self) -> float:
        lost_entropy = math.log(self.spread * math.sqrt(2 * math.pi) / self._scale()) - 1.5
        return super().kl() + lost_entropy * len(self.mean)

    def _scale(self) -> float:
        return self.spread * math.sqrt(3) / math.pi


@dataclass(frozen=True, eq=False)
class Point:
    """The fixed positive weights that a baseline learns. It has no density, so no certificate."""

    mean: Floats

    def sample(self, rng: Generator) -> Floats:
        return self.mean

    def score(self, sample: Floats) -> Floats:
        return np.zeros_like(sample)

    def kl(self) -> float:
        return math.inf

    def kl_gradient(self) -> Floats:
        return np.zeros_like(self.mean)

    def step(self, change: Floats) -> Self:
        return replace(self, mean=self.mean * np.exp(change))


@dataclass(frozen=True, eq=False)
class Product:
    """Independent posteriors over consecutive blocks of the weights."""

    parts: tuple[Posterior, ...]

    @property
    def mean(self) -> Floats:
        return np.concatenate([part.mean for part in self.parts])

    def sample(self, rng: Generator) -> Floats:
        return np.concatenate([part.sample(rng) for part in self.parts])

    def score(self, sample: Floats) -> Floats:
        return np.concatenate([part.score(block) for part, block in self._blocks(sample)])

    def kl(self) -> float:
        return sum(part.kl() for part in self.parts)

    def kl_gradient(self) -> Floats:
        return np.concatenate([part.kl_gradient() for part in self.parts])

    def step(self, change: Floats) -> Self:
        return replace(self, parts=tuple(part.step(block) for part, block in self._blocks(change)))

    def _blocks(self, values: Floats) -> list[tuple[Posterior, Floats]]:
        ends = np.cumsum([len(part.mean) for part in self.parts])
        return list(zip(self.parts, np.split(values, ends[:-1]), strict=True))
