"""The paper's learner: stochastic gradient on Catoni's bound."""

from dataclasses import dataclass

import numpy as np

from segcli.arrays import Generator
from segcli.learning.descent import SampledGradient
from segcli.learning.posteriors import Posterior
from segcli.learning.problem import Problem


@dataclass(frozen=True)
class PacBayes:
    """Estimates ∇(risk + kl_weight·KL), which is the bound's gradient at kl_weight = 1 / (λ|S|).

    With one draw this is the paper's estimator. With more, each draw's loss is measured from the
    mean of the others: still unbiased, and rid of the variance between easy and hard examples.
    """

    kl_weight: float
    draws: int

    def __call__(self, posterior: Posterior, problem: Problem, rng: Generator) -> SampledGradient:
        samples = [posterior.sample(rng) for _ in range(self.draws)]
        losses = np.array([problem.loss(problem.decode(sample)) for sample in samples])
        baselines = (losses.sum() - losses) / max(self.draws - 1, 1)
        scores = np.array([posterior.score(sample) for sample in samples])
        risk_gradient = (losses - baselines) @ scores / self.draws
        gradient = risk_gradient + self.kl_weight * posterior.kl_gradient()
        return SampledGradient(float(losses.mean()), gradient)
