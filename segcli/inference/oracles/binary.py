"""Between a binary pairwise network's flat vectors and the terms of a cut."""

import numpy as np

from segcli.arrays import Floats, Ints
from segcli.errors import InputError
from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.base import finite


def edges_of(network: MarkovNetwork) -> Ints:
    """(2, edges)."""
    if not network.is_binary_pairwise:
        raise InputError("a cut needs two labels a variable and at most two variables a factor")
    return np.array(network.factor_scopes, int).reshape(-1, 2).T.copy()


def cut_terms(scores: Floats, edges: Ints) -> tuple[Floats, Floats]:
    """The unaries and strengths that give these scores, up to a constant."""
    nodes, pairs = np.split(finite(scores), [len(scores) - 4 * edges.shape[1]])
    s00, s01, s10, s11 = pairs.reshape(-1, 4).T
    strength = (s00 + s11 - s01 - s10) / 2
    unary = nodes[1::2] - nodes[::2]
    unary = unary + np.bincount(edges[0], s10 - s00 + strength, len(unary))
    unary = unary + np.bincount(edges[1], s01 - s00 + strength, len(unary))
    return unary, strength


def vertex_of(labels: Floats, edges: Ints, strength: Floats) -> Floats:
    """The best marginals for labels in {0, ½, 1}: two halves agree if their edge attracts."""
    first, second = labels[edges]
    both = np.where(strength >= 0, np.minimum(first, second), np.maximum(first + second - 1, 0))
    nodes = np.column_stack([1 - labels, labels])
    pairs = np.column_stack([1 - first - second + both, second - both, first - both, both])
    return np.concatenate([nodes.ravel(), pairs.ravel()])
