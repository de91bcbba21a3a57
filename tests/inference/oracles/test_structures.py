"""The oracles for spanning trees and matchings, against enumeration."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from benchmarks.inference_models import matrix_tree
from segcli.errors import InputError
from segcli.inference.oracles import chu_liu_edmonds, hungarian

SIZE = 5


def trees(root):
    for parents in product(range(SIZE), repeat=SIZE - 1):
        arcs = np.zeros((SIZE, SIZE))
        arcs[parents, np.delete(np.arange(SIZE), root)] = 1
        if not np.linalg.matrix_power(arcs, SIZE).any():
            yield arcs


def matchings():
    return (np.eye(SIZE)[list(order)] for order in permutations(range(SIZE)))


@pytest.mark.parametrize("zeros", [0, 0.6])
@pytest.mark.parametrize(
    ("oracle", "structures"),
    [(chu_liu_edmonds(root=2), list(trees(2))), (hungarian(), list(matchings()))],
)
def test_an_oracle_finds_the_best_structure(oracle, structures, zeros):
    rng = np.random.default_rng(0)
    for _ in range(20):
        allowed = (rng.random((SIZE, SIZE)) >= zeros) | (rng.choice(structures) > 0)
        scores = np.where(allowed, rng.normal(-20, 30, allowed.shape), -np.inf)
        best = max(structures, key=lambda vertex: scores[vertex > 0].sum())
        assert np.array_equal(oracle(scores), best)


@pytest.mark.parametrize(
    ("oracle", "scores", "cause"),
    [
        (chu_liu_edmonds(), [[0, -np.inf], [0, 0]], "no tree from node 0"),
        (chu_liu_edmonds(root=2), [[0, 0], [0, 0]], "no graph with a node 2"),
        (hungarian(), [[0, -np.inf], [0, -np.inf]], "no perfect matching"),
        (hungarian(), [[0, 0, 0], [0, 0, 0]], "square"),
    ],
)
def test_an_oracle_refuses_what_it_cannot_solve(oracle, scores, cause):
    with pytest.raises(InputError, match=cause):
        oracle(np.array(scores, float))


def test_the_matrix_tree_reference_is_right():
    scores = np.random.default_rng(0).normal(size=(SIZE, SIZE))
    every = np.array(list(trees(0)))
    totals = (every * scores).sum(axis=(1, 2))
    marginals, log_z = matrix_tree(scores)
    assert marginals == pytest.approx(np.tensordot(softmax(totals), every, 1))
    assert log_z == pytest.approx(logsumexp(totals))
