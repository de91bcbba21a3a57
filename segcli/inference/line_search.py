"""The best step along a line, at a cost that follows the number of cliques."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np
from scipy.optimize import brentq

from segcli.arrays import Floats, Ints

Slope: TypeAlias = Callable[[float], float]


@dataclass(frozen=True, eq=False)
class Line:
    """μ(γ) = (1 + γ·growth)·origin + γ·push, for γ from 0 to `limit`.

    `push` is made of vertices, so it touches an entry or two of each clique. All the other
    entries scale together, and a term can sum them once for the whole search.
    """

    origin: Floats
    growth: float
    push: Floats
    limit: float

    def at(self, length: float) -> Floats:
        return (1 + length * self.growth) * self.origin + length * self.push

    @cached_property
    def velocity(self) -> Floats:
        return self.growth * self.origin + self.push

    @cached_property
    def touched(self) -> Ints:
        return np.flatnonzero(self.push != 0)


class Term(Protocol):
    """A nonlinear part of the objective, over flat marginals."""

    def value(self, marginals: Floats) -> float: ...

    def gradient(self, marginals: Floats) -> Floats: ...

    def slope(self, line: Line) -> Slope:
        """The derivative of the value along the line, as a function of γ."""


def best_length(line: Line, scores: Floats, terms: Iterable[Term]) -> float:
    """The γ that maximises ⟨θ, μ⟩ plus the terms: where the slope falls through zero."""
    linear = float(scores @ line.velocity)
    slopes = [term.slope(line) for term in terms]

    def slope(length: float) -> float:
        return linear + sum(part(length) for part in slopes)

    if slope(0) <= 0:
        return 0
    if slope(line.limit) >= 0:
        return line.limit
    return float(brentq(slope, 0, line.limit, xtol=1e-300, rtol=1e-3, disp=False))
