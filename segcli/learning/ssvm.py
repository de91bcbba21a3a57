"""Structured SVMs. Gradients are taken in the logarithm of the weights, which stay positive."""

from segcli.arrays import Generator
from segcli.learning.descent import SampledGradient
from segcli.learning.posteriors import Posterior
from segcli.learning.problem import Problem


def ssvm_hamming(posterior: Posterior, problem: Problem, rng: Generator) -> SampledGradient:
    """The hinge with a margin of one for each wrong variable."""
    weights, truth = posterior.mean, problem.truth
    rival = problem.decode(weights, bonus=1 - 2 * truth)
    gradient = (problem.features(rival) - problem.features(truth)) / max(len(truth), 1)
    return SampledGradient(problem.loss(rival), weights * gradient)


def ssvm_zero(posterior: Posterior, problem: Problem, rng: Generator) -> SampledGradient:
    """The hinge with no margin.

    Shrinking every weight would minimise it and change no prediction, so it is taken at a fixed
    geometric mean of the weights.
    """
    weights, truth = posterior.mean, problem.truth
    rival = problem.decode(weights)
    gradient = weights * (problem.features(rival) - problem.features(truth)) / max(len(truth), 1)
    return SampledGradient(problem.loss(rival), gradient - gradient.mean())
