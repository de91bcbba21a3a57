"""Discrete Markov networks, laid out so that scores and marginals are flat vectors."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segcli.arrays import Floats, Ints
from segcli.errors import InputError

__all__ = ["MarkovNetwork"]

Scope: TypeAlias = tuple[int, ...]
Number = TypeVar("Number", bound=np.generic)


class MarkovNetwork:
    """P(y) ∝ exp Σ table[y at scope], over variables with `sizes[i]` labels each.

    A factor is a scope and a table of natural logarithms, with one axis a variable; −∞ forbids
    an entry. The regions, `scopes`, are each variable in turn and then each distinct larger
    scope, sorted. `scores` holds their tables end to end, and so does a vector of marginals.
    """

    def __init__(
        self, sizes: Iterable[int], factors: Iterable[tuple[Sequence[int], ArrayLike]]
    ) -> None:
        self.sizes = tuple(map(int, sizes))
        if min(self.sizes, default=0) < 1:
            raise InputError("a network needs variables, each with at least one label")
        tables: dict[Scope, Floats] = {(i,): np.zeros(size) for i, size in enumerate(self.sizes)}
        constant = 0.0
        for given_scope, given_table in factors:
            scope, table = self._sorted(tuple(map(int, given_scope)), given_table)
            if scope:
                tables[scope] = tables.get(scope, 0) + table
            else:
                constant += float(table)
        tables[0,] += constant  # It shifts every labelling alike, so any variable can carry it.
        self.scopes = tuple(tables)
        self.scores: Floats = np.concatenate([table.ravel() for table in tables.values()])
        if not (self.scores < np.inf).all():
            raise InputError("a factor holds NaN or +inf")
        self._shapes = [table.shape for table in tables.values()]
        self.offsets: Ints = np.cumsum([0, *map(math.prod, self._shapes)])

    def _sorted(self, scope: Scope, values: ArrayLike) -> tuple[Scope, Floats]:
        table = np.asarray(values, float)
        if len(set(scope)) < len(scope) or not all(0 <= i < len(self.sizes) for i in scope):
            raise InputError(f"the scope {scope} repeats a variable or names an unknown one")
        shape = tuple(self.sizes[i] for i in scope)
        if table.shape != shape:
            raise InputError(f"the scope {scope} needs a table of shape {shape}, not {table.shape}")
        return tuple(sorted(scope)), table.transpose(np.argsort(scope))

    def tables(self, vector: NDArray[Number]) -> list[NDArray[Number]]:
        """A view of the vector for each region, in the order of `scopes`."""
        pieces = np.split(vector, self.offsets[1:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]

    def nodes(self, vector: Floats) -> list[Floats]:
        """A view of the vector for each variable."""
        return np.split(vector, self.offsets[1 : len(self.sizes) + 1])[:-1]

    def vertex(self, labels: Sequence[int] | Ints) -> Floats:
        """The marginals that put all the mass on one labelling."""
        labels = np.asarray(labels)
        vertex = np.zeros(len(self.scores))
        vertex[self.offsets[: len(self.sizes)] + labels] = 1
        for variables, entries in self.batches:
            vertex[entries[np.arange(len(entries)), *labels[variables.T]]] = 1
        return vertex

    def given(self, evidence: Mapping[int, int]) -> "MarkovNetwork":
        """The network with some labels observed. They keep their numbers and lose their edges."""
        factors: list[tuple[Sequence[int], ArrayLike]] = []
        for i, label in evidence.items():
            if not (0 <= i < len(self.sizes) and 0 <= label < self.sizes[i]):
                raise InputError(f"the network has no variable {i} with a label {label}")
            factors.append(([i], np.where(np.arange(self.sizes[i]) == label, 0, -np.inf)))
        for scope, table in zip(self.scopes, self.tables(self.scores), strict=True):
            observed = tuple(evidence.get(i, slice(None)) for i in scope)
            factors.append(([i for i in scope if i not in evidence], table[observed]))
        return MarkovNetwork(self.sizes, factors)

    @property
    def factor_scopes(self) -> tuple[Scope, ...]:
        """The regions of two or more variables."""
        return self.scopes[len(self.sizes) :]

    @property
    def is_binary_pairwise(self) -> bool:
        return set(self._shapes) <= {(2,), (2, 2)}

    @cached_property
    def batches(self) -> list["Batch"]:
        """The factors grouped by shape, so that NumPy can treat each group at once."""
        regions = defaultdict(list)
        for region in range(len(self.sizes), len(self.scopes)):
            regions[self._shapes[region]].append(region)
        return [
            Batch(
                np.array([self.scopes[region] for region in group]),
                np.add.outer(self.offsets[group], np.arange(math.prod(shape)).reshape(shape)),
            )
            for shape, group in regions.items()
        ]


class Batch(NamedTuple):
    """`variables` is (factors, arity); `entries`, (factors, *shape), indexes the flat vectors."""

    variables: Ints
    entries: Ints


def uniform(network: MarkovNetwork) -> Floats:
    """The marginals of the uniform distribution, zero entries disregarded."""
    counts = np.diff(network.offsets)
    return np.repeat(1 / counts, counts)


def decode(network: MarkovNetwork, vector: Floats) -> list[int]:
    """Each variable's highest entry."""
    return [int(node.argmax()) for node in network.nodes(vector)]
