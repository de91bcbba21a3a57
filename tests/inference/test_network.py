from itertools import product

import numpy as np
import pytest

from segcli.errors import InputError
from segcli.inference.network import MarkovNetwork
from tests.inference.networks import REGIONS, enumerated, general, random_factors


def test_a_vertex_scores_what_the_factors_say():
    sizes = [2, 3, 2, 3, 2]
    factors = random_factors(sizes, [*REGIONS, (2, 1), (2, 0, 1), ()], seed=0)
    network = MarkovNetwork(sizes, factors)
    for y in product(*map(range, sizes)):
        total = sum(table[tuple(y[i] for i in scope)] for scope, table in factors)
        assert network.scores @ network.vertex(y) == pytest.approx(total)


def test_evidence_keeps_the_scores_of_the_labellings_that_agree():
    network = general(0)
    agree = [y[1] == 2 and y[2] == 0 for y in product(*map(range, network.sizes))]
    expected = np.where(agree, enumerated(network)[1], -np.inf)
    assert enumerated(network.given({1: 2, 2: 0}))[1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sizes", "factors", "cause"),
    [
        ([], [], "needs variables"),
        ([2, 0], [], "at least one label"),
        ([2], [([0, 0], np.zeros((2, 2)))], "repeats"),
        ([2], [([-1], [0, 0])], "unknown"),
        ([2, 3], [([0, 1], np.zeros((3, 2)))], "shape"),
        ([2], [([0], [0, np.nan])], "NaN"),
    ],
)
def test_a_wrong_network_is_refused(sizes, factors, cause):
    with pytest.raises(InputError, match=cause):
        MarkovNetwork(sizes, factors)


def test_wrong_evidence_is_refused():
    with pytest.raises(InputError, match="no variable 0 with a label 2"):
        general(0).given({0: 2})
