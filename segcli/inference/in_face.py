"""Frank-Wolfe with in-face steps, for attractive binary models under node entropies alone.

Plain Frank-Wolfe is far too slow on a picture. Here the iterate is constant on regions, so the
best point of its face is known: each region's logit is its mean unary. One graph cut on the
gradient then either splits a region or proves it optimal.
"""

import numpy as np

from segcli.arrays import Bools, Floats, Ints
from segcli.inference.cuts import graph_cut


def in_face_logits(
    unary: Floats,
    edges: Ints,
    strength: Floats,
    labels: Bools,
    max_cuts: int,
    ceiling: float = np.inf,
) -> tuple[Floats, int]:
    """Logits that are positive exactly on the MAP `labels`, and the number of cuts they took.

    Arguments are those of `graph_cut`. A repulsive edge is only held at its labels. Logits beyond
    ±`ceiling` are only shown to be so, which spares most of the work.
    """
    unary = unary.astype(float)
    logits = np.zeros(len(unary))
    active, side, cuts = np.arange(len(unary)), labels, 0
    while True:
        unary, edges, strength = _fold(unary, edges, strength, side)
        region = _components(len(unary), edges)
        sizes = np.bincount(region)
        logits[active] = (np.bincount(region, unary) / sizes)[region]
        if cuts == max_cuts or not len(strength):
            break
        side = graph_cut(unary - logits[active].clip(-ceiling, ceiling), edges, strength)
        cuts += 1
        above = np.bincount(region, side)
        splits = ((above > 0) & (above < sizes))[region]
        kept = splits[edges[0]]
        edges, strength = (np.cumsum(splits) - 1)[edges[:, kept]], strength[kept]
        active, unary, side = active[splits], unary[splits], side[splits]
    return np.where(labels, np.maximum(logits, 1e-6), np.minimum(logits, 0)), cuts


def _fold(unary: Floats, edges: Ints, strength: Floats, side: Bools) -> tuple[Floats, Ints, Floats]:
    """Once its ends are ordered an edge is linear, so it moves into their unaries."""
    order = side[edges[0]].astype(float) - side[edges[1]]
    pull, count = order * strength, len(unary)
    folded = unary - np.bincount(edges[0], pull, count) + np.bincount(edges[1], pull, count)
    kept = (order == 0) & (strength > 0)
    return folded, edges[:, kept], strength[kept]


def _components(count: int, edges: Ints) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), shape=(count, count))
    labels: Ints = connected_components(graph, directed=False)[1]
    return labels
