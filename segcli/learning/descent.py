"""Stochastic descent, shared by every learner: they differ only in the gradient they estimate."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from segcli.arrays import Floats, Generator
from segcli.errors import InputError
from segcli.learning.posteriors import Posterior
from segcli.learning.problem import Problem

P = TypeVar("P", bound=Posterior)
_FURTHEST = 20


class SampledGradient(NamedTuple):
    """What one visit to one example says: the loss there, and the objective's gradient."""

    loss: float
    gradient: Floats


Learner: TypeAlias = Callable[[Posterior, Problem, Generator], SampledGradient]
Schedule: TypeAlias = Callable[[int, Floats], Floats]
"""From the step's number and gradient to the change of the posterior's coordinates."""


@dataclass(frozen=True)
class Step(Generic[P]):
    estimate: SampledGradient
    posterior: P
    """The answer if learning stopped here: the average iterate, once half the steps are taken."""


class Adam:
    """Kingma and Ba's rule, at the decaying rate η·t₀ / (t₀ + t)."""

    def __init__(self, rate: float, delay: float) -> None:
        self._rate, self._delay = rate, delay
        self._mean: Floats = np.zeros(1)
        self._square: Floats = np.zeros(1)

    def __call__(self, step: int, gradient: Floats) -> Floats:
        self._mean = 0.9 * self._mean + 0.1 * gradient
        self._square = 0.99 * self._square + 0.01 * gradient**2
        mean = self._mean / (1 - 0.9 ** (step + 1))
        size: Floats = np.sqrt(self._square / (1 - 0.99 ** (step + 1))) + 1e-12
        return -self._rate * self._delay / (self._delay + step) * mean / size


def plain(rate: float, delay: float) -> Schedule:
    """The paper's rule η / (t₀ + t), with η = rate·t₀."""
    return lambda step, gradient: -rate * delay / (delay + step) * gradient


def descend(
    learner: Learner,
    schedule: Schedule,
    start: P,
    problems: Sequence[Problem],
    iterations: int,
    rng: Generator,
    replay: Sequence[SampledGradient] = (),
) -> Iterator[Step[P]]:
    """Visit one example a step, in shuffled passes.

    Every step has a generator of its own, so a run that replays the estimates of an interrupted
    one ends exactly where that would have.
    """
    passes = [rng.permutation(len(problems)) for _ in range(iterations // len(problems) + 1)]
    order = np.concatenate(passes)
    moved: Floats = np.zeros(len(start.mean))
    average = moved
    for step, step_rng in enumerate(rng.spawn(iterations)):
        if step < len(replay):
            estimate = replay[step]
        else:
            estimate = learner(start.step(moved), problems[order[step]], step_rng)
        moved = moved + schedule(step, estimate.gradient)
        if not np.abs(moved).max() < _FURTHEST:
            raise InputError("the weights diverged; lower the rate or the kl_weight")
        average = average + (moved - average) / max(1, step + 1 - iterations // 2)
        yield Step(estimate, start.step(average))
