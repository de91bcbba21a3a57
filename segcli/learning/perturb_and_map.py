"""Moment matching under Gumbel noise (Papandreou and Yuille, 2011)."""

from segcli.arrays import Generator
from segcli.learning.descent import SampledGradient
from segcli.learning.posteriors import Posterior
from segcli.learning.problem import Problem


def perturb_and_map(posterior: Posterior, problem: Problem, rng: Generator) -> SampledGradient:
    """Moves a sample's features towards the truth's, in the logarithm of the weights."""
    weights, truth = posterior.mean, problem.truth
    # Each label gets its own Gumbel variable; the difference of two is logistic.
    sample = problem.decode(weights, bonus=rng.logistic(size=len(truth)))
    gradient = (problem.features(sample) - problem.features(truth)) / max(len(truth), 1)
    return SampledGradient(problem.loss(sample), weights * gradient)
