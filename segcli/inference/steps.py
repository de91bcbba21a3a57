"""How Frank-Wolfe moves once the oracle has named a vertex. Pass one of these classes."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from segcli.arrays import Floats
from segcli.inference.line_search import Line

__all__ = ["Away", "Local", "Pairwise", "Plain"]

Search: TypeAlias = Callable[[Line], float]

# A full step would land on the boundary, where the entropy's gradient is infinite.
_LONGEST = 0.99
_CONTRACTION = 1e-4
_NO_WEIGHT = 1e-14


class Step(Protocol):
    def __call__(
        self, marginals: Floats, gradient: Floats, vertex: Floats, search: Search
    ) -> Floats:
        """The next marginals."""


class Plain:
    """It steps straight towards the vertex, and remembers nothing."""

    def __init__(self, centre: Floats) -> None:
        pass

    def __call__(
        self, marginals: Floats, gradient: Floats, vertex: Floats, search: Search
    ) -> Floats:
        line = Line(marginals, -1, vertex, _LONGEST)
        return line.at(search(line))


class _Mixture:
    """Keeps the marginals as a weighted mean of atoms: the centre first, then vertices.

    The centre keeps a share δ, which is the same as contracting every vertex towards it. δ shrinks
    with the gap, so the optimum stays in reach (Krishnan, Lacoste-Julien and Sontag, 2015).
    """

    def __init__(self, centre: Floats) -> None:
        self._atoms = sparse.csr_array(centre[None])
        self._weights: Floats = np.ones(1)
        self._contraction = _CONTRACTION

    def _rank(self, marginals: Floats, gradient: Floats, vertex: Floats) -> tuple[Floats, int]:
        """Makes the vertex an atom. Returns the atoms' scores and the vertex's place."""
        kept = np.flatnonzero(np.r_[True, self._weights[1:] > _NO_WEIGHT])
        if len(kept) < len(self._weights):
            self._atoms, self._weights = self._atoms[kept], self._weights[kept]
        scores = self._atoms @ gradient
        best, here = gradient @ vertex, gradient @ marginals
        if here > scores[0]:
            self._contraction = min(self._contraction, (best - here) / (here - scores[0]) / 4)
        # If the vertex is an atom already, it is the best one.
        place = int(scores.argmax())
        if np.array_equal(self._atom(place), vertex):
            return scores, place
        self._atoms = sparse.vstack([self._atoms, sparse.csr_array(vertex[None])], format="csr")
        self._weights = np.append(self._weights, 0)
        return np.append(scores, best), len(scores)

    def _atom(self, place: int) -> Floats:
        atom: Floats = self._atoms[[place]].toarray()[0]
        return atom

    def _spare(self) -> Floats:
        """The weight that each atom can give up."""
        spare = self._weights.copy()
        spare[0] -= self._contraction
        return np.where(spare > _NO_WEIGHT, spare, 0)

    def _worst(self, scores: Floats) -> int:
        return int(np.where(self._spare() > 0, scores, np.inf).argmin())

    def _transfer(self, marginals: Floats, taken: Floats, place: int, search: Search) -> float:
        """Moves the best fraction of the weights `taken` to one atom, and returns the fraction."""
        change = -taken
        change[place] += taken.sum()
        length = search(Line(marginals, 0, change @ self._atoms, 1))
        self._weights += length * change
        return length

    def _mean(self) -> Floats:
        # Summed afresh: subtracting in place would leave small marginals without precision.
        mean: Floats = np.maximum(self._weights, 0) @ self._atoms
        return mean


class Pairwise(_Mixture):
    """Moves weight from the worst atom to the vertex."""

    def __call__(
        self, marginals: Floats, gradient: Floats, vertex: Floats, search: Search
    ) -> Floats:
        scores, place = self._rank(marginals, gradient, vertex)
        taken = self._spare() * (np.arange(len(scores)) == self._worst(scores))
        self._transfer(marginals, taken, place, search)
        return self._mean()


class Away(_Mixture):
    """Goes towards the vertex or away from the worst atom, whichever is steeper."""

    def __call__(
        self, marginals: Floats, gradient: Floats, vertex: Floats, search: Search
    ) -> Floats:
        scores, place = self._rank(marginals, gradient, vertex)
        worst, here = self._worst(scores), gradient @ marginals
        if scores[place] - here >= here - scores[worst]:
            line = Line(marginals, -1, vertex, _LONGEST)
        else:
            place, limit = worst, self._spare()[worst] / (1 - self._weights[worst])
            line = Line(marginals, 1, -self._atom(worst), limit)
        change = line.growth * search(line)
        self._weights *= 1 + change
        self._weights[place] -= change
        return self._mean()


class Local(_Mixture):
    """Garber and Hazan's (2013) local oracle: a mass Δ of the worst atoms goes to the vertex.

    Their radius needs constants that an entropy lacks, so Δ follows the line search instead.
    """

    _mass = 0.5

    def __call__(
        self, marginals: Floats, gradient: Floats, vertex: Floats, search: Search
    ) -> Floats:
        scores, place = self._rank(marginals, gradient, vertex)
        taken = worst_mass(scores, self._spare(), self._mass)
        length = self._transfer(marginals, taken, place, search)
        # Aim for a step of half the radius.
        self._mass = min(self._mass * float(np.clip(2 * length, 0.5, 2)), _LONGEST)
        return self._mean()


def worst_mass(scores: Floats, weights: Floats, mass: float) -> Floats:
    """How much of each weight lies in the lowest-scoring `mass`."""
    order = np.argsort(scores)
    before = np.cumsum(weights[order]) - weights[order]
    taken = np.empty(len(weights))
    taken[order] = np.clip(mass - before, 0, weights[order])
    return taken
