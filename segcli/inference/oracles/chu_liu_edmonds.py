"""The best directed spanning tree (NetworkX)."""

import numpy as np

from segcli.arrays import Floats
from segcli.errors import InputError
from segcli.inference.oracles.base import ImpossibleError, Oracle


def chu_liu_edmonds(root: int = 0) -> Oracle:
    """It takes scores[parent, child]. The diagonal and arcs into the root are ignored."""
    import networkx as nx  # Slow to import, and only this oracle needs it.

    def maximise(scores: Floats) -> Floats:
        count = len(scores)
        if scores.shape != (count, count) or not 0 <= root < count:
            raise InputError(f"scores of shape {scores.shape} are no graph with a node {root}")
        allowed = (scores > -np.inf) & ~np.eye(count, dtype=bool)
        allowed[:, root] = False
        # With this bonus an arc, one more arc beats any choice of arcs, so the branching spans.
        bonus = 2 * count * np.abs(scores[allowed]).max(initial=0) + 1
        graph = nx.DiGraph()
        graph.add_weighted_edges_from(
            (i, j, scores[i, j] + bonus) for i, j in np.argwhere(allowed).tolist()
        )
        vertex = np.zeros(scores.shape)
        for arc in nx.maximum_branching(graph).edges:
            vertex[arc] = 1
        if vertex.sum() < count - 1:
            raise ImpossibleError(f"no tree from node {root} reaches every node")
        return vertex

    return Oracle(maximise, exact=True)
