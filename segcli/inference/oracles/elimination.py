"""Exact MAP and marginals, one variable at a time. The cost is exponential in the graph's width."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import permutations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from segcli.arrays import Floats, Ints
from segcli.errors import InputError
from segcli.inference.network import MarkovNetwork, Scope
from segcli.inference.oracles.base import ImpossibleError, Oracle

_SHORT_AXIS = 4  # Up to so many labels, adding slices beats NumPy's sum.


class Elimination:
    """An order of elimination: the variables, each with the clique that its elimination joins.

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

    def marginals(self, scores: Floats) -> tuple[Floats, float]:
        """Every region's marginals, flat, and log Z. It holds all the cliques' tables at once."""
        scores, shifts = _levelled(scores, self._network.offsets)

        def sum_out(table: Floats) -> Floats:
            message = _condition(table)
            # Messages are levelled too, so that they do not grow along the order.
            shifts.append(float(message.max()))
            if shifts[-1] == -np.inf:
                raise ImpossibleError
            message -= shifts[-1]
            return message

        conditionals = dict(self.sweep(scores, sum_out))
        for clique, table in conditionals.items():
            if len(clique) == 1:  # It is the last of its component, so the sweep passes nothing on.
                sum_out(table)
        return self._sweep_back(conditionals), math.fsum(shifts)

    def _sweep_back(self, conditionals: dict[Scope, Floats]) -> Floats:
        """A clique's marginal is P(first | others) times P(others), which a later clique holds.

        Nothing is divided, so zeros need no care. The tables are used up.
        """
        marginals = np.empty(len(self._network.scores))
        senders = defaultdict(list)
        for clique in self._cliques:
            if len(clique) > 1:
                senders[clique[1]].append(clique)
        while conditionals:
            (first, *_), joint = conditionals.popitem()
            for sender in senders[first]:
                table = conditionals[sender]
                table *= _sum_to(joint, self._messages[sender[0]]).reshape(table.shape[1:])
            own = self._entries[first]
            # The regions span few of the clique's axes, so one pass over it serves them all.
            joint = _sum_to(joint, np.broadcast_shapes(*{entries.shape for entries in own}))
            for entries in own:
                region = _sum_to(joint, entries.shape)
                marginals[entries] = region / region.sum()  # Rounding could otherwise pass 1.
        return marginals


def _levelled(scores: Floats, offsets: Ints) -> tuple[Floats, list[float]]:
    """Each region less its peak, and the peaks: a huge constant would round the others away."""
    if np.abs(scores[scores > -np.inf]).max(initial=0) > np.finfo(float).max / 4 / len(offsets):
        raise InputError("the scores are too large to add up")
    peaks = np.maximum.reduceat(scores, offsets[:-1])
    if peaks.min() == -np.inf:
        raise ImpossibleError
    return scores - np.repeat(peaks, np.diff(offsets)), peaks.tolist()


def _condition(table: Floats) -> Floats:
    """Turns logarithms into P(first axis | the others) in place, and returns their log-sum-exp."""
    peak: Floats = table.max(axis=0, keepdims=True)
    # Where every label is forbidden, the floors give probabilities of 0 and not NaN.
    table -= np.maximum(peak, np.finfo(float).min)
    np.exp(table, out=table)
    total = table.sum(axis=0, keepdims=True)
    table /= np.maximum(total, 1, out=total)
    peak += np.log(total, out=total)
    return peak


def _sum_to(table: Floats, shape: tuple[int, ...]) -> Floats:
    """Sums where `shape` has a 1. An axis at a time is far quicker than NumPy's all at once."""
    for axis, size in enumerate(shape):
        if size < table.shape[axis]:
            table = _sum_axis(table, axis)
    return table


def _sum_axis(table: Floats, axis: int) -> Floats:
    if table.shape[axis] > _SHORT_AXIS:
        total: Floats = table.sum(axis=axis, keepdims=True)
        return total
    return np.expand_dims(reduce(np.add, np.moveaxis(table, axis, 0)), axis)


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
