"""Small random networks, and their true answers by enumeration."""

from itertools import product

import numpy as np
from scipy.special import logsumexp, softmax

from segcli.inference.network import MarkovNetwork

LOOPS = [(0, 1), (2, 1), (0, 2), (2, 3), (3, 4), (4, 0), (1, 3)]
FOREST = [(3, 0), (1, 3, 4), (4, 2)]  # and variable 5 stands alone
REGIONS = [(0, 1, 2), (3, 2, 1), (1, 2), (3, 4), (4, 0)]


def random_factors(sizes, scopes, seed, zeros=0.0, scale=1.5):
    """Label 0 everywhere stays possible, whatever the share of zeros."""
    rng = np.random.default_rng(seed)
    factors = []
    for scope in [*((i,) for i in range(len(sizes))), *scopes]:
        table = scale * rng.normal(size=[sizes[i] for i in scope])
        table.flat[1:] = np.where(rng.random(table.size - 1) < zeros, -np.inf, table.flat[1:])
        factors.append((scope, table))
    return factors


def binary(seed, **options):
    return MarkovNetwork([2] * 5, random_factors([2] * 5, LOOPS, seed, **options))


def forest(seed, **options):
    sizes = [2, 3, 4, 2, 3, 2]
    return MarkovNetwork(sizes, random_factors(sizes, FOREST, seed, **options))


def general(seed, **options):
    sizes = [2, 3, 2, 3, 2]
    return MarkovNetwork(sizes, random_factors(sizes, REGIONS, seed, **options))


def attractive(seed):
    factors = random_factors([2] * 5, LOOPS, seed)
    for _, table in factors[5:]:
        table[1, 1] += abs(table[0, 1] + table[1, 0] - table[0, 0] - table[1, 1])
    return MarkovNetwork([2] * 5, factors)


def odd_cycle(differ=1.0, agree=0.0):
    """Three variables that all want to differ."""
    table = [[agree, differ], [differ, agree]]
    return MarkovNetwork([2] * 3, [(edge, table) for edge in [(0, 1), (1, 2), (0, 2)]])


def enumerated(network):
    """Every labelling's vertex, and its score."""
    vertices = np.array([network.vertex(y) for y in product(*map(range, network.sizes))])
    return vertices, np.where(vertices > 0, network.scores, 0).sum(axis=1)


def best_score(network):
    return enumerated(network)[1].max()


def truth(network):
    """The marginals, flat, and log Z."""
    vertices, scores = enumerated(network)
    return softmax(scores) @ vertices, logsumexp(scores)
