"""MAP inference over a hierarchy: choose the nodes of most score, of which none holds another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A forest. The leaves are numbered first, and then each join after its two children."""

    leaves: int
    children: list[tuple[int, int]]

    @classmethod
    def by_single_linkage(cls, leaves: int, pairs: Ints) -> tuple[Self, list[int]]:
        """Join the (edges, 2) pairs in turn. Also give the index of the edge behind each join.

        SciPy's `linkage` needs all distances, which are too many for 10,000 objects.
        """
        above, children, used = [*range(leaves)], [], []

        def root(node: int) -> int:
            while above[node] != node:
                above[node] = node = above[above[node]]
            return node

        for index, (first, second) in enumerate(pairs.tolist()):
            if (first := root(first)) != (second := root(second)):
                above[first] = above[second] = len(above)
                above.append(len(above))
                children.append((first, second))
                used.append(index)
        return cls(leaves, children), used

    def __len__(self) -> int:
        return self.leaves + len(self.children)

    @cached_property
    def pairs(self) -> Ints:
        """(2, joins): the children as an array."""
        return np.array(self.children, int).reshape(-1, 2).T

    def totals(self, own: Floats, combine: np.ufunc = np.add) -> Floats:
        """Combine each node's row of (nodes, columns) values with all the rows below it."""
        totals = own.copy()
        for node, (first, second) in enumerate(self.children, self.leaves):
            combine(totals[node], combine(totals[first], totals[second]), out=totals[node])
        return totals

    def best_cut(self, scores: Floats) -> Bools:
        """The exact optimum, in linear time. A leaf may be left with no node over it."""
        best, is_better = scores.clip(0).tolist(), (scores > 0).tolist()
        for node, (first, second) in enumerate(self.children, self.leaves):
            if (apart := best[first] + best[second]) >= best[node]:
                best[node], is_better[node] = apart, False
        return np.asarray(self.owners(np.array(is_better, bool)) == np.arange(len(self)))

    def owners(self, chosen: Bools) -> Ints:
        """The highest chosen node at or over each node, or -1 if there is none."""
        owners = np.where(chosen, np.arange(len(self)), -1).tolist()
        for node in reversed(range(self.leaves, len(self))):
            if owners[node] >= 0:
                first, second = self.children[node - self.leaves]
                owners[first] = owners[second] = owners[node]
        return np.array(owners, int)
