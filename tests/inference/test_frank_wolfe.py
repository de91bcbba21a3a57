import numpy as np
import pytest
from scipy.special import softmax

from benchmarks.inference_models import matrix_tree, permanent
from segcli.errors import InputError
from segcli.inference import entropies, oracles, steps
from segcli.inference.frank_wolfe import frank_wolfe
from segcli.inference.network import MarkovNetwork
from tests.inference.networks import attractive, binary, forest, general, odd_cycle, truth

each_step = pytest.mark.parametrize("step", [steps.Plain, steps.Away, steps.Pairwise, steps.Local])


def run(network, oracle, entropy=entropies.tree_reweighted, **options):
    return list(frank_wolfe(network.scores, oracle(network), entropy(network), **options))


def forward_backward(unary, transition):
    forward, backward = np.exp(unary), np.ones(unary.shape)
    for t in range(1, len(unary)):
        forward[t] *= forward[t - 1] @ np.exp(transition)
        backward[-t - 1] = np.exp(transition) @ (backward[-t] * np.exp(unary[-t]))
    return forward * backward / forward[-1].sum(), np.log(forward[-1].sum())


@each_step
def test_a_chain_matches_forward_backward(step):
    rng = np.random.default_rng(0)
    unary, transition = rng.normal(size=(5, 3)), rng.normal(size=(3, 3))
    factors = [([t], unary[t]) for t in range(5)] + [([t, t + 1], transition) for t in range(4)]
    network = MarkovNetwork([3] * 5, factors)
    estimate = run(network, oracles.viterbi, entropies.bethe, step=step, gap=2e-3)[-1]
    marginals, log_z = forward_backward(unary, transition)
    assert np.array(network.nodes(estimate.marginals)) == pytest.approx(marginals, abs=2e-3)
    assert log_z <= estimate.log_z_bound <= log_z + 2e-3


@each_step
def test_a_forest_with_zeros_matches_enumeration(step):
    network = forest(1, zeros=0.2, scale=1)
    estimate = run(network, oracles.viterbi, step=step, gap=5e-3)[-1]
    marginals = truth(network)[0]
    assert estimate.marginals == pytest.approx(marginals, abs=5e-3)
    assert np.array_equal(estimate.marginals == 0, marginals == 0)


@pytest.mark.parametrize("step", [steps.Away, steps.Pairwise, steps.Local])
def test_steps_that_remember_reach_a_tiny_gap(step):
    estimate = run(binary(0, scale=0.5), oracles.roof_duality, step=step, gap=1e-6)[-1]
    assert estimate.gap <= 1e-6
    assert estimate.oracle_calls < 2000


@pytest.mark.parametrize("step", [steps.Away, steps.Pairwise, steps.Local])
def test_the_contraction_gives_way_to_an_optimum_near_the_boundary(step):
    scores = np.array([[12.0, 0], [0, 12]])
    oracle, entropy = oracles.hungarian(), entropies.independent_choices()
    *_, estimate = frank_wolfe(scores, oracle, entropy, step=step, gap=1e-7, max_calls=200)
    assert estimate.marginals == pytest.approx(softmax(scores, axis=1), rel=0.05)


@each_step
@pytest.mark.parametrize(
    ("network", "oracle", "entropy"),
    [
        (binary(0, scale=5), oracles.roof_duality, entropies.tree_reweighted),
        (binary(1, zeros=0.2), oracles.roof_duality, entropies.tree_reweighted),
        (general(0, zeros=0.2), oracles.local_polytope, entropies.tree_reweighted),
        (attractive(0), oracles.graph_cut, entropies.node_only),
    ],
)
def test_the_objective_rises_and_every_bound_holds(network, oracle, entropy, step):
    estimates = run(network, oracle, entropy, step=step, max_calls=60)
    assert np.diff([estimate.objective for estimate in estimates]).min() > -1e-9
    assert min(estimate.log_z_bound for estimate in estimates) >= truth(network)[1]
    assert estimates[-1].gap < estimates[0].gap


def test_an_exact_oracle_tightens_a_frustrated_network():
    network = odd_cycle(differ=5)
    relaxed, exact = (
        run(network, oracle, gap=0.1)[-1].log_z_bound
        for oracle in (oracles.roof_duality, oracles.integer_program)
    )
    assert truth(network)[1] <= exact < relaxed - 2


def test_a_graph_cut_refuses_edge_entropies_rather_than_give_a_false_bound():
    with pytest.raises(InputError, match="repulsive"):
        run(attractive(0), oracles.graph_cut)


@pytest.mark.parametrize(
    ("oracle", "entropy", "penalty"),
    [
        (oracles.max_product, entropies.tree_reweighted, 0),
        (oracles.roof_duality, entropies.bethe, 0),
        (oracles.roof_duality, entropies.tree_reweighted, 1),
    ],
)
def test_no_bound_is_given_where_none_is_valid(oracle, entropy, penalty):
    estimates = run(binary(0), oracle, entropy, penalty=penalty, max_calls=15)
    assert {estimate.log_z_bound for estimate in estimates} == {None}


def test_the_penalty_meets_its_optimality_condition():
    network = MarkovNetwork([3], [([0], [0, 1, 3])])
    marginals = run(network, oracles.viterbi, penalty=4, gap=1e-6, step=steps.Away)[-1].marginals
    assert marginals == pytest.approx(softmax(network.scores - 4 * marginals), abs=1e-4)


def test_spanning_trees_are_near_the_matrix_tree_theorem():
    scores = np.random.default_rng(0).normal(size=(6, 6))
    *_, estimate = frank_wolfe(scores, oracles.chu_liu_edmonds(), entropies.independent_choices())
    marginals, log_z = matrix_tree(scores)
    assert np.abs(estimate.marginals - marginals).mean() < 0.04
    assert estimate.marginals.sum(axis=0) == pytest.approx([0, 1, 1, 1, 1, 1])
    assert log_z <= estimate.log_z_bound <= log_z + 2


def test_spanning_trees_are_exact_where_no_arc_leads_back():
    forward = np.triu(np.ones((5, 5), bool))
    scores = np.where(forward, np.random.default_rng(0).normal(size=(5, 5)), -np.inf)
    oracle, entropy = oracles.chu_liu_edmonds(), entropies.independent_choices()
    *_, estimate = frank_wolfe(scores, oracle, entropy, gap=1e-6, step=steps.Pairwise)
    marginals, log_z = matrix_tree(scores)
    assert estimate.marginals == pytest.approx(marginals, abs=1e-5)
    assert estimate.log_z_bound == pytest.approx(log_z, abs=1e-6)


def test_matchings_bracket_the_permanent():
    scores = np.random.default_rng(0).normal(size=(6, 6))
    marginals, log_z = permanent(scores)
    *_, bethe = frank_wolfe(scores, oracles.hungarian(), entropies.bethe_permanent())
    *_, rows = frank_wolfe(scores, oracles.hungarian(), entropies.independent_choices())
    assert np.abs(bethe.marginals - marginals).mean() < 0.02
    assert bethe.log_z_bound is None
    # The Bethe permanent is below the true one, by a factor of at most √2 a row.
    assert log_z - 3 * np.log(2) <= bethe.objective <= log_z <= rows.log_z_bound


def test_every_oracle_call_is_counted():
    network, calls = binary(0), []
    inner = oracles.roof_duality(network)
    counting = oracles.Oracle(lambda scores: calls.append(1) or inner(scores), exact=True)
    assert (
        run(network, lambda _: counting, gap=0, max_calls=30)[-1].oracle_calls == len(calls) == 30
    )


def test_the_local_oracle_takes_its_mass_from_the_worst_atoms():
    taken = steps.worst_mass(np.array([3, 1, 2]), np.array([0.5, 0.2, 0.3]), mass=0.4)
    assert taken == pytest.approx([0, 0.2, 0.2])


def test_scores_must_be_numbers():
    with pytest.raises(InputError, match="finite"):
        next(frank_wolfe([[np.nan]], oracles.hungarian(), entropies.bethe_permanent()))
