from collections import deque
from itertools import combinations

import numpy as np
import pytest

from benchmarks.inference import published
from benchmarks.inference_models import exact_log_z, spin_glass
from segcli.errors import InputError
from segcli.inference import entropies, oracles, tasks
from segcli.inference.frank_wolfe import frank_wolfe
from segcli.inference.network import MarkovNetwork
from segcli.inference.oracles.elimination import Elimination
from segcli.io.uai import read_network
from tests.inference.networks import best_score, binary, forest, general, odd_cycle, truth

SMALL = [make(k, zeros=0.1 * k) for make in (binary, forest, general) for k in range(3)]


def last(estimates):
    return deque(estimates, maxlen=1)[0]


@pytest.fixture(params=["narrow", "wide"])
def any_width(request, monkeypatch):
    """Also as if the network were too wide for elimination."""
    if request.param == "wide":
        monkeypatch.setattr(tasks, "Elimination", lambda network, _: Elimination(network, 0))


@pytest.mark.parametrize("network", [*SMALL, odd_cycle(), MarkovNetwork([1, 3], [])])
def test_best_labels_match_enumeration(network, any_width):
    labelling = tasks.best_labels(network)
    assert labelling.optimal
    assert labelling.score == pytest.approx(best_score(network))


def test_running_out_of_time_is_reported():
    network = spin_glass(30, 10, np.random.default_rng(0))
    labelling = tasks.best_labels(network, seconds=0)
    assert not labelling.optimal
    assert labelling.score == pytest.approx(network.scores @ network.vertex(labelling.labels))


@pytest.mark.parametrize("any_width", ["wide"], indirect=True)
def test_a_guess_comes_before_the_integer_program(any_width):
    guess, best = tasks.labellings(general(0), np.inf)
    assert best.optimal and not guess.optimal and -np.inf < guess.score <= best.score


def test_an_impossible_guess_is_not_an_answer():
    everyone_differs = [
        (pair, np.where(np.eye(3), -np.inf, 0)) for pair in combinations(range(20), 2)
    ]
    with pytest.raises(InputError, match="no possible labelling was found"):
        tasks.best_labels(MarkovNetwork([3] * 20, everyone_differs), seconds=0)


def test_label_sets_hold_both_labels_only_where_the_relaxation_is_undecided():
    cycle = odd_cycle()
    factors = [*zip(cycle.scopes, cycle.tables(cycle.scores), strict=True), ([3], [0, 2])]
    assert tasks.label_sets(MarkovNetwork([2] * 4, factors)) == ([[0, 1]] * 3 + [[1]], 5)


def test_label_sets_of_a_forest_are_its_best_labels():
    network = forest(0)
    assert tasks.label_sets(network).label_sets == [[y] for y in tasks.best_labels(network).labels]


@pytest.mark.parametrize("network", SMALL)
def test_every_bound_holds_while_the_weights_are_tuned(network, any_width):
    estimates = list(tasks.marginals(network, gap=0.2))
    assert min(estimate.log_z_bound for estimate in estimates) >= truth(network)[1] - 1e-9
    assert estimates[-1].gap <= 0.2
    assert [node.sum() for node in network.nodes(estimates[-1].marginals)] == pytest.approx(
        [1] * len(network.sizes)
    )


def test_by_default_a_small_forest_is_close_to_exact():
    network = forest(0)
    assert last(tasks.marginals(network)).marginals == pytest.approx(truth(network)[0], abs=5e-3)


def test_exact_tightens_a_wide_network(any_width):
    network = odd_cycle(differ=5)
    estimate = last(tasks.marginals(network, gap=0.2, exact=True))
    assert 0 <= estimate.log_z_bound - truth(network)[1] < 1


def test_tuning_the_weights_lowers_the_bound():
    network = spin_glass(14, 1, np.random.default_rng(0), attractive=True)
    oracle, entropy = oracles.roof_duality(network), entropies.tree_reweighted(network)
    untuned = last(frank_wolfe(network.scores, oracle, entropy, gap=0.2))
    tuned = last(tasks.marginals(network))
    assert exact_log_z(network) <= tuned.log_z_bound < untuned.objective - 1


@pytest.mark.parametrize("network", [binary(0), binary(2, zeros=0.2), general(2, zeros=0.2)])
@pytest.mark.parametrize("calls", [1, 2, 3, 7, 100])
def test_the_calls_are_limited(network, calls, monkeypatch):
    made, call = [], oracles.Oracle.__call__
    monkeypatch.setattr(oracles.Oracle, "__call__", lambda *given: made.append(1) or call(*given))
    estimate = last(tasks.marginals(network, gap=0, max_calls=calls))
    assert estimate.oracle_calls == len(made) == calls
    assert truth(network)[1] - 1e-9 <= estimate.log_z_bound < np.inf

    oracle, entropy = oracles.local_polytope(network), entropies.tree_reweighted(network)
    estimate = last(frank_wolfe(network.scores, oracle, entropy, gap=0, max_calls=calls))
    assert estimate.oracle_calls == len(made) - calls <= calls


@pytest.mark.parametrize("network", SMALL)
def test_the_answer_before_any_call_brackets_log_z(network):
    rough = tasks.rough_marginals(network)
    assert rough.objective - 1e-9 <= truth(network)[1] <= rough.log_z_bound + 1e-9


@pytest.mark.parametrize("coupling", [5, 15])
def test_the_defaults_reach_the_gap_on_a_large_strong_torus(coupling):
    network = spin_glass(20, coupling, np.random.default_rng(0), torus=True)
    assert last(tasks.marginals(network)).gap <= 0.2


@pytest.mark.slow
def test_the_published_answers(shared):
    errors, excess = {}, {}
    for path in (shared / "uai").glob("*.uai"):
        estimate, (marginals, log_z) = last(tasks.marginals(read_network(path))), published(path)
        assert estimate.gap <= 0.25
        errors[path.stem] = np.abs(estimate.marginals[: len(marginals)] - marginals).mean()
        excess[path.stem] = estimate.log_z_bound - log_z
    assert min(excess.values()) >= 0
    assert excess["Grids_12"] <= 13
    assert np.mean([errors[f"Segmentation_{k}"] for k in (11, 12, 13)]) <= 0.10
