"""What the oracles share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError


@dataclass(frozen=True)
class Oracle:
    """A callable from scores θ to the vertex μ that maximises ⟨θ, μ⟩; −∞ forbids an entry.

    `exact` promises a true maximum over a polytope that holds every structure. A relaxation
    keeps that promise and a heuristic does not. A bound on log Z rests on it.
    """

    maximise: Callable[[Floats], Floats]
    exact: bool

    def __call__(self, scores: Floats) -> Floats:
        vertex = self.maximise(scores)
        if inner(scores, vertex) == -np.inf:
            raise ImpossibleError if self.exact else InputError("the oracle hit a zero entry")
        return vertex


class ImpossibleError(InputError):
    def __init__(self, message: str = "every labelling has probability zero") -> None:
        super().__init__(message)


def inner(scores: Floats, marginals: Floats) -> float:
    """⟨θ, μ⟩, where −∞ times 0 is 0."""
    return float(np.vdot(np.where(marginals > 0, scores, 0), marginals))


def finite(scores: Floats) -> Floats:
    """−∞ replaced by a penalty so heavy that even half of it outweighs all the other scores."""
    forbidden = scores == -np.inf
    if not forbidden.any():
        return scores
    return np.where(forbidden, -4 * np.abs(scores[~forbidden]).sum() - 1, scores)
