"""Networks to measure on, exact answers, and the rivals that Frank-Wolfe is set beside."""

from itertools import permutations

import numpy as np
from scipy.special import logsumexp, softmax

from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.elimination import Elimination
from segcli.inference.oracles.max_product import propagate


def spin_glass(side, coupling, rng, *, torus=False, attractive=False):
    """A grid of the UAI 2014 kind: fields in ±1, couplings in ±`coupling`, labels ±1."""
    index = np.arange(side * side).reshape(side, side)
    reach = side if torus else side - 1
    edges = [
        (grid[row, column], grid[row, (column + 1) % side])
        for grid in (index, index.T)
        for row in range(side)
        for column in range(reach)
    ]
    spins = np.array([-1, 1])
    weakest = 0 if attractive else -coupling
    fields = [([i], rng.uniform(-1, 1) * spins) for i in index.flat]
    pairs = [(edge, rng.uniform(weakest, coupling) * np.outer(spins, spins)) for edge in edges]
    return MarkovNetwork([2] * index.size, fields + pairs)


def exact_log_z(network):
    """By variable elimination. A clique of one variable is the last of its component."""
    tables = Elimination(network).sweep(network.scores, np.logaddexp.reduce)
    return sum(logsumexp(table) for clique, table in tables if len(clique) == 1)


def exact_marginals(network):
    """The variables' marginals, flat, each from the log Z with that label observed."""
    observed = [{i: label} for i, size in enumerate(network.sizes) for label in range(size)]
    return np.exp([exact_log_z(network.given(one)) for one in observed] - exact_log_z(network))


def matrix_tree(scores):
    """Arc marginals and log Z of the spanning trees directed away from node 0."""
    weights = np.exp(scores) * ~np.eye(len(scores), dtype=bool)
    laplacian = (np.diag(weights.sum(axis=0)) - weights)[1:, 1:]
    inverse = np.pad(np.linalg.inv(laplacian), (1, 0))
    return weights * (np.diag(inverse) - inverse.T), np.linalg.slogdet(laplacian).logabsdet


def permanent(scores):
    """Pair marginals and log Z of the perfect matchings, by listing them all."""
    count = len(scores)
    matchings = np.array(list(permutations(range(count))))
    totals = scores[np.arange(count), matchings].sum(axis=1)
    marginals = [np.bincount(columns, softmax(totals), count) for columns in matchings.T]
    return np.array(marginals), logsumexp(totals)


def sum_product(network, sweeps=1000):
    """Loopy belief propagation's marginals, flat."""
    beliefs = propagate(network, network.scores, np.logaddexp.reduce, sweeps)
    return np.concatenate([softmax(table).ravel() for table in network.tables(beliefs)])


def perturb_and_map(network, oracle, samples, rng):
    """The mean vertex and mean score under Gumbel noise on each variable's labels.

    The score's expectation is an upper bound on log Z (Hazan and Jaakkola, 2012).
    """
    labels = sum(network.sizes)
    marginals, score = 0, 0
    for _ in range(samples):
        scores = network.scores.copy()
        scores[:labels] += rng.gumbel(-np.euler_gamma, size=labels)
        vertex = oracle(scores)
        marginals, score = marginals + vertex / samples, score + scores @ vertex / samples
    return marginals, score
