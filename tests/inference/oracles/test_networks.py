"""The oracles for Markov networks, against enumeration and against each other."""

from itertools import product

import numpy as np
import pytest

from benchmarks.inference_models import exact_log_z, spin_glass, sum_product
from segcli.errors import InputError
from segcli.inference import oracles
from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.base import inner
from segcli.inference.oracles.elimination import Elimination
from tests.inference.networks import (
    attractive,
    best_score,
    binary,
    enumerated,
    forest,
    general,
    odd_cycle,
    truth,
)

seeds = pytest.mark.parametrize("seed", range(6))
with_zeros = pytest.mark.parametrize("zeros", [0, 0.2])


def elimination(network):
    return Elimination(network).oracle()


def assert_finds_the_best(build, network):
    vertex = build(network)(network.scores)
    assert (enumerated(network)[0] == vertex).all(axis=1).any()
    assert inner(network.scores, vertex) == pytest.approx(best_score(network))


@seeds
@with_zeros
@pytest.mark.parametrize(
    ("build", "make"),
    [
        (oracles.integer_program, general),
        (oracles.integer_program, binary),
        (elimination, general),
        (oracles.viterbi, forest),
        (oracles.max_product, forest),
        (oracles.local_polytope, forest),
    ],
)
def test_an_oracle_finds_the_best_labelling(build, make, seed, zeros):
    assert_finds_the_best(build, make(seed, zeros=zeros))


@seeds
@pytest.mark.parametrize("build", [oracles.graph_cut, oracles.roof_duality])
def test_cuts_solve_attractive_networks(build, seed):
    assert_finds_the_best(build, attractive(seed))
    assert_finds_the_best(build, attractive(seed).given({2: 1}))


@seeds
def test_relaxations_find_the_best_half_integral_point(seed):
    network = binary(seed, scale=1)
    network.scores[:10] /= 5

    def score(halves):
        total = 0
        for scope, table in zip(network.scopes, network.tables(network.scores), strict=True):
            picked = table[np.ix_(*(halves[i] for i in scope))]
            two_halves = picked.shape == (2, 2)
            total += max(picked.trace(), picked[::-1].trace()) / 2 if two_halves else picked.mean()
        return total

    best = max(map(score, product([[0], [1], [0, 1]], repeat=5)))
    for build in oracles.roof_duality, oracles.local_polytope:
        assert network.scores @ build(network)(network.scores) == pytest.approx(best)


@seeds
@with_zeros
def test_the_relaxation_of_general_regions_is_consistent_and_no_lower(seed, zeros):
    network = general(seed, zeros=zeros)
    vertex = oracles.local_polytope(network)(network.scores)
    tables = dict(zip(network.scopes, network.tables(vertex), strict=True))
    assert tables[0, 1, 2].sum(axis=0) == pytest.approx(tables[1, 2])
    assert tables[1, 2, 3].sum(axis=(0, 1)) == pytest.approx(tables[3,])
    assert inner(network.scores, vertex) >= best_score(network) - 1e-9


@pytest.mark.parametrize(
    "network",
    [spin_glass(30, 1, np.random.default_rng(0)), *(binary(k, zeros=0.15) for k in range(6))],
)
def test_roof_duality_matches_highs(network):
    cut = oracles.roof_duality(network)(network.scores)
    program = oracles.local_polytope(network)(network.scores)
    assert inner(network.scores, cut) == pytest.approx(inner(network.scores, program), abs=1e-8)


@seeds
def test_max_product_solves_these_attractive_loops(seed):
    assert_finds_the_best(oracles.max_product, attractive(seed))


@seeds
def test_max_product_gives_a_labelling_and_promises_nothing(seed):
    network = general(seed)
    oracle = oracles.max_product(network)
    assert (enumerated(network)[0] == oracle(network.scores)).all(axis=1).any()
    assert not oracle.exact


@pytest.mark.parametrize(
    ("build", "network", "cause"),
    [
        (oracles.graph_cut, odd_cycle(), "repulsive edge 0–1"),
        (oracles.roof_duality, general(0), "two labels"),
        (oracles.viterbi, odd_cycle(), "without cycles"),
        (oracles.integer_program, odd_cycle(agree=-np.inf), "probability zero"),
        (elimination, odd_cycle(agree=-np.inf), "probability zero"),
        (oracles.roof_duality, odd_cycle(-np.inf, -np.inf), "probability zero"),
        (oracles.local_polytope, odd_cycle(-np.inf, -np.inf), "probability zero"),
    ],
)
def test_an_oracle_refuses_what_it_cannot_solve(build, network, cause):
    with pytest.raises(InputError, match=cause):
        build(network)(network.scores)


def test_a_graph_cut_takes_an_edge_that_only_rounding_makes_repulsive():
    rng = np.random.default_rng(0)
    tables = [((i, i + 1), np.add.outer(*rng.normal(size=(2, 2)))) for i in range(9)]
    assert_finds_the_best(oracles.graph_cut, MarkovNetwork([2] * 10, tables))


def test_the_benchmarks_references_are_right():
    assert exact_log_z(general(0)) == pytest.approx(truth(general(0))[1])
    assert exact_log_z(forest(0)) == pytest.approx(truth(forest(0))[1])
    assert sum_product(forest(0)) == pytest.approx(truth(forest(0))[0], abs=1e-6)
