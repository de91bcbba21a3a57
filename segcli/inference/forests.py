"""Spanning forests of a factor graph: sets of factors that close no cycle."""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from segcli.arrays import Bools, Floats
from segcli.inference.network import MarkovNetwork

_FORESTS = 16


def heaviest_forest(network: MarkovNetwork, weights: Floats) -> Bools:
    """Which factors Kruskal's algorithm keeps. Beyond pairs it is only greedy."""
    scopes = network.factor_scopes
    trees = DisjointSet(range(len(network.sizes)))
    kept = np.zeros(len(scopes), bool)
    for factor in np.argsort(-weights, kind="stable"):
        first, *others = scope = scopes[factor]
        if len({trees[i] for i in scope}) == len(scope):
            kept[factor] = True
            for other in others:
                trees.merge(first, other)
    return kept


def is_forest(network: MarkovNetwork) -> bool:
    return bool(heaviest_forest(network, np.zeros(len(network.factor_scopes))).all())


def even_appearance(network: MarkovNetwork) -> Floats:
    """ρ, each factor's share of some forests, each of which favours the factors least used."""
    counts = np.zeros(len(network.factor_scopes))
    forests = 0
    while forests < _FORESTS or not counts.all():
        counts += heaviest_forest(network, -counts)
        forests += 1
    return counts / forests
