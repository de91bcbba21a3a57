"""Binary pairwise models solved by one maximum flow (Boykov and Kolmogorov, 2004).

Both solvers maximise Σᵢ unaryᵢ·yᵢ − Σᵢⱼ strengthᵢⱼ·|yᵢ − yⱼ|, where `unary` is (nodes,),
`edges` is (2, edges) and `strength` is (edges,).
"""

import maxflow
import numpy as np

from segcli.arrays import Bools, Floats, Ints


def graph_cut(unary: Floats, edges: Ints, strength: Floats) -> Bools:
    """The best labels in {0, 1}. Every edge must attract."""
    # PyMaxflow hangs on NaN, miscuts a negative edge and refuses an empty graph.
    if not (np.isfinite(unary).all() and np.isfinite(strength).all()):
        raise ValueError("a graph cut needs finite scores")
    if (strength < 0).any():
        raise ValueError("a graph cut cannot take a repulsive edge; use roof duality")
    if not len(unary):
        return np.zeros(0, bool)
    graph = maxflow.GraphFloat(len(unary), len(strength))
    nodes = graph.add_nodes(len(unary))
    if len(strength):
        graph.add_edges(edges[0], edges[1], strength, strength)
    # The sink side is label 1, and pays the source capacity.
    graph.add_grid_tedges(nodes, np.maximum(-unary, 0), np.maximum(unary, 0))
    graph.maxflow()
    labels: Bools = graph.get_grid_segments(nodes)
    return labels


def roof_duality(unary: Floats, edges: Ints, strength: Floats) -> Floats:
    """The local-polytope optimum, in {0, ½, 1}, for edges of either sign.

    Each node gets a twin that stands for its negation. An edge that repels two nodes attracts
    each to the other's twin, so one cut solves the doubled graph.
    """
    count = len(unary)
    twin = count * (strength < 0)
    first, second = edges
    doubled = np.hstack([[first, second + twin], [first + count, second + count - twin]])
    labels = graph_cut(np.concatenate([unary, -unary]), doubled, np.tile(np.abs(strength), 2))
    relaxed: Floats = (labels[:count].astype(float) + ~labels[count:]) / 2
    return relaxed
