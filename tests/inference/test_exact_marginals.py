import math
from itertools import combinations

import numpy as np
import pytest

from benchmarks.inference import published
from segcli.errors import InputError
from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.elimination import Elimination
from segcli.inference.tasks import exact_marginals
from segcli.io.uai import read_network
from tests.inference.networks import binary, forest, general, odd_cycle, random_factors, truth

pytestmark = pytest.mark.filterwarnings("error")


def random_network(seed, **options):
    """Any shape: loops, several components, lone variables, and variables of one label."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 2, 2, 3, 5], 6)
    scopes = [rng.permutation(6)[: rng.integers(2, 5)] for _ in range(rng.integers(8))]
    return MarkovNetwork(sizes, random_factors(sizes, scopes, seed, **options))


def extended(network, *factors):
    own = zip(network.scopes, network.tables(network.scores), strict=True)
    return MarkovNetwork(network.sizes, [*own, *factors])


def assert_matches_enumeration(network):
    (marginals, log_z), (true_marginals, true_log_z) = exact_marginals(network), truth(network)
    assert marginals == pytest.approx(true_marginals, abs=1e-10)
    assert log_z == pytest.approx(true_log_z, rel=1e-12, abs=1e-12)
    assert not marginals[network.scores == -np.inf].any()
    assert marginals.max() <= 1


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("options", [{}, {"zeros": 0.4}, {"zeros": 0.1, "scale": 2000}], ids=str)
def test_random_networks_match_enumeration(seed, options):
    assert_matches_enumeration(random_network(seed, **options))


@pytest.mark.parametrize("make", [binary, forest, general])
@pytest.mark.parametrize("evidence", [{1: 0}, {0: 0, 3: 0}, dict.fromkeys(range(5), 0)], ids=str)
def test_evidence_matches_enumeration(make, evidence):
    assert_matches_enumeration(make(0, zeros=0.2).given(evidence))


def test_variables_without_factors_are_uniform():
    marginals, log_z = exact_marginals(MarkovNetwork([1, 2, 4], []))
    assert marginals.tolist() == [1, 0.5, 0.5, 0.25, 0.25, 0.25, 0.25]
    assert log_z == pytest.approx(math.log(8))


@pytest.mark.parametrize("constant", [1e300, -1e300])
def test_a_huge_constant_leaves_the_marginals_alone(constant):
    network = binary(0)
    marginals, log_z = exact_marginals(extended(network, ([1, 4], np.full((2, 2), constant))))
    assert marginals[: len(network.scores)] == pytest.approx(truth(network)[0], abs=1e-12)
    assert log_z == constant


def test_weights_that_cancel_beyond_the_range_of_a_float():
    pull = np.array([0, 5000])
    network = MarkovNetwork([2, 2], [([0], pull), ([1], -pull), ([0, 1], 1e4 * np.eye(2))])
    assert exact_marginals(network).marginals[:4] == pytest.approx([0.5] * 4)


def test_scores_that_would_overflow_are_refused():
    with pytest.raises(InputError, match="too large"):
        exact_marginals(MarkovNetwork([2, 2], [([i], [0, 1e308]) for i in range(2)]))


@pytest.mark.parametrize(
    "network",
    [
        MarkovNetwork([2, 2], [([1], [-np.inf, -np.inf])]),
        odd_cycle(agree=-np.inf),
        MarkovNetwork([2] * 3, [([0, 1], [[0, -np.inf], [0, 0]])]).given({0: 0, 1: 1}),
    ],
)
def test_an_impossible_network_is_refused(network):
    with pytest.raises(InputError, match="every labelling has probability zero"):
        exact_marginals(network)


def test_a_wide_network_is_refused_until_evidence_narrows_it():
    network = MarkovNetwork([2] * 40, [(pair, np.eye(2)) for pair in combinations(range(40), 2)])
    with pytest.raises(InputError, match=r"too wide .* Frank-Wolfe"):
        exact_marginals(network)
    narrow = network.given(dict.fromkeys(range(39), 0))
    assert exact_marginals(narrow).log_z == pytest.approx(math.comb(39, 2) + np.logaddexp(39, 0))


def test_running_out_of_memory_names_the_way_out(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(Elimination, "sweep", exhausted)
    with pytest.raises(InputError, match=r"too little memory .* Frank-Wolfe"):
        exact_marginals(binary(0))


@pytest.mark.parametrize("name", ["Grids_12", "Segmentation_12"])
def test_the_published_answers(shared, name):
    path = shared / "uai" / f"{name}.uai"
    found, (marginals, log_z) = exact_marginals(read_network(path)), published(path)
    assert found.marginals[: len(marginals)] == pytest.approx(marginals, abs=1e-6)
    assert found.log_z == pytest.approx(log_z, rel=5e-6)  # both are published to six digits
