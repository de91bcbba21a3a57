"""Exact MAP by eliminating one variable at a time. The cost is exponential in the graph's width."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import permutations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from segcli.arrays import Floats
from segcli.inference.network import MarkovNetwork, Scope
from segcli.inference.oracles.base import Oracle


class Elimination:
    """A plan: the variables in order, each with the clique that its elimination joins.

    The order is a breadth-first search backwards, so a tree goes leaves first and a grid goes
    diagonal by diagonal. Planning stops once the cliques hold more than `budget` entries.
    """

    def __init__(self, network: MarkovNetwork, budget: float = math.inf) -> None:
        self._network = network
        self._cliques: list[Scope] = []
        self.affordable = True
        for clique in _cliques(network):
            # An axis of one label counts too, since NumPy allows only so many.
            budget -= math.prod(max(network.sizes[i], 2) for i in clique)
            if budget < 0:
                self.affordable = False
                return
            self._cliques.append(clique)
        rank = {clique[0]: place for place, clique in enumerate(self._cliques)}
        # Each variable's tables, as entries of the scores that broadcast over its clique.
        self._entries = defaultdict(list)
        flat = np.arange(len(network.scores))
        for scope, entries in zip(network.scopes, network.tables(flat), strict=True):
            ranks = [rank[i] for i in scope]
            clique = self._cliques[min(ranks)]
            ordered = entries.transpose(np.argsort(ranks))
            self._entries[clique[0]].append(ordered.reshape(self._shape(scope, clique)))
        self._messages = {
            clique[0]: self._shape(clique[1:], self._cliques[rank[clique[1]]])
            for clique in self._cliques
            if len(clique) > 1
        }

    def _shape(self, scope: Scope, clique: Scope) -> tuple[int, ...]:
        return tuple(self._network.sizes[i] if i in scope else 1 for i in clique)

    def sweep(
        self, scores: Floats, combine: Callable[[Floats], Floats]
    ) -> Iterator[tuple[Scope, Floats]]:
        """Each clique with its table. `combine` removes a table's first axis to pass it on."""
        inbox: dict[int, list[Floats]] = defaultdict(list)
        for clique in self._cliques:
            first = clique[0]
            own = [scores[entries] for entries in self._entries[first]]
            table = reduce(np.add, own + inbox.pop(first, []))
            yield clique, table
            if len(clique) > 1:
                inbox[clique[1]].append(combine(table).reshape(self._messages[first]))

    def oracle(self) -> Oracle:
        label_type = np.min_scalar_type(max(self._network.sizes))

        def maximise(scores: Floats) -> Floats:
            choices = [
                (clique, table.argmax(axis=0).astype(label_type))
                for clique, table in self.sweep(scores, np.maximum.reduce)
            ]
            labels = [0] * len(choices)
            for (first, *others), best in reversed(choices):
                labels[first] = int(best[tuple(labels[i] for i in others)])
            return self._network.vertex(labels)

        return Oracle(maximise, exact=True)


def _cliques(network: MarkovNetwork) -> Iterator[Scope]:
    """Each variable followed by the neighbours that outlast it, all in order of elimination."""
    count = len(network.sizes)
    arcs = [arc for scope in network.factor_scopes for arc in permutations(scope, 2)]
    ends = np.array(arcs, np.int32).reshape(-1, 2).T
    graph = sparse.csr_array((np.ones(len(arcs)), tuple(ends)), (count, count))
    order = reverse_cuthill_mckee(graph, symmetric_mode=True).tolist()
    rank = {i: place for place, i in enumerate(order)}
    later = defaultdict(set)
    for i, j in arcs:
        if rank[i] < rank[j]:
            later[i].add(j)
    for i in order:
        others = sorted(later.pop(i, ()), key=rank.__getitem__)
        yield i, *others
        if others:
            later[others[0]].update(others[1:])
