"""Marginals from a MAP oracle (Belanger, Sheldon and McCallum, 2013).

The solver maximises F(μ) = ⟨θ, μ⟩ + H(μ) − penalty·‖μ‖²/2 over the oracle's polytope.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from segcli.arrays import Floats
from segcli.errors import InputError
from segcli.inference.entropies import Entropy
from segcli.inference.line_search import Line, Slope, Term, best_length
from segcli.inference.oracles import Oracle
from segcli.inference.steps import Plain, Step

__all__ = ["Estimate", "frank_wolfe"]


@dataclass(frozen=True, eq=False)
class Estimate:
    """Where the solver stands. `marginals` has the shape of the scores; `objective` is F there.

    With an exact oracle and a concave entropy, F can rise by at most `gap`. `log_z_bound` is
    None unless the oracle is exact, the entropy bounds the true one and there is no penalty.
    """

    marginals: Floats
    objective: float
    gap: float
    log_z_bound: float | None
    oracle_calls: int


def frank_wolfe(
    scores: ArrayLike,
    oracle: Oracle,
    entropy: Entropy,
    *,
    gap: float = 0.01,
    max_calls: int = 10_000,
    step: Callable[[Floats], Step] = Plain,
    penalty: float = 0,
    start: Floats | None = None,
) -> Iterator[Estimate]:
    """Yields an estimate for each oracle call, until one is within `gap` or has used `max_calls`.

    `start` must lie inside the polytope and off its faces. By default the oracle finds one; if that
    takes all the calls, the one estimate has an infinite gap.
    """
    scores = np.asarray(scores, float)
    if not (scores < np.inf).all() or not 0 <= penalty < np.inf:
        raise InputError("scores must be finite or -inf, and the penalty finite and not negative")
    start, calls = interior(scores, oracle, entropy, max_calls) if start is None else (start, 0)
    terms: list[Term] = [entropy, _SquaredNorm(penalty)] if penalty else [entropy]
    certified = oracle.exact and entropy.bounds_log_z and not penalty
    allowed = scores > -np.inf
    linear = np.where(allowed, scores, 0).ravel()
    search = partial(best_length, scores=linear, terms=terms)
    marginals, bound = start.ravel(), np.inf
    move = step(marginals)
    for call in count(calls + 1):
        objective = float(linear @ marginals) + sum(term.value(marginals) for term in terms)
        if call > max(max_calls, 1):  # Finding the start took every call.
            unknown = np.inf if certified else None
            yield Estimate(marginals.reshape(scores.shape), objective, np.inf, unknown, calls)
            return
        gradient = sum((term.gradient(marginals) for term in terms), linear)
        vertex = oracle(np.where(allowed, gradient.reshape(scores.shape), -np.inf)).ravel()
        # A concave F lies below its tangent, and the vertex is the tangent's highest point.
        ceiling = objective + float(gradient @ (vertex - marginals))
        bound = min(bound, ceiling) if certified else ceiling
        left = max(bound - objective, 0)
        shaped = marginals.reshape(scores.shape)
        yield Estimate(shaped, objective, left, bound if certified else None, call)
        if left <= gap or call >= max_calls:
            return
        marginals = move(marginals, gradient, vertex, search)


def interior(
    scores: Floats, oracle: Oracle, entropy: Entropy, max_calls: int
) -> tuple[Floats, int]:
    """A mean of vertices that uses every entry that any vertex uses, and the calls it took."""
    # Entries outside the entropy may stay at zero, so a graph cut is never asked to repel.
    wanted = entropy.gradient(np.full(scores.size, 0.5)).reshape(scores.shape) != 0
    total, calls = np.zeros(scores.shape), 0
    while True:
        vertex = oracle(np.where(scores > -np.inf, wanted, -np.inf))
        total, calls = total + vertex, calls + 1
        found = wanted & (vertex > 0)
        if not found.any() or calls >= max_calls:
            return total / calls, calls
        wanted &= ~found


@dataclass(frozen=True)
class _SquaredNorm:
    """−weight·‖μ‖²/2, which spreads the marginals."""

    weight: float

    def value(self, marginals: Floats) -> float:
        return -self.weight * float(marginals @ marginals) / 2

    def gradient(self, marginals: Floats) -> Floats:
        return -self.weight * marginals

    def slope(self, line: Line) -> Slope:
        first, second = line.origin @ line.velocity, line.velocity @ line.velocity
        return lambda length: -self.weight * float(first + length * second)
