import itertools

import numpy as np
import pytest

from segcli.inference.expansion import alpha_expansion, first_match

NODES = 7
seeds = pytest.mark.parametrize("seed", range(20))


def model(seed, labels):
    rng = np.random.default_rng(seed)
    pairs = [pair for pair in itertools.combinations(range(NODES), 2) if rng.random() < 0.5]
    return rng.normal(0, 1.5, (labels, NODES)), np.array(pairs).T, rng.exponential(0.7, len(pairs))


def parts(labellings, unary, edges, strength):
    """What each labelling earns on its nodes, and what it pays on its edges."""
    labellings = np.atleast_2d(labellings)
    cut = labellings[:, edges[0]] != labellings[:, edges[1]]
    return unary[labellings, np.arange(NODES)].sum(axis=1), cut @ strength


def scores(*arguments):
    return np.subtract(*parts(*arguments))


def every(labels):
    return np.array([*itertools.product(range(labels), repeat=NODES)])


@seeds
def test_one_sweep_is_exact_for_two_labels(seed):
    potts = model(seed, 2)
    found = alpha_expansion(*potts, sweeps=1)
    assert scores(found, *potts) == pytest.approx(scores(every(2), *potts).max())


@seeds
def test_no_expansion_improves_the_answer(seed):
    potts = model(seed, 4)
    found = alpha_expansion(*potts)
    moves = np.vstack([np.where(every(2), alpha, found) for alpha in range(4)])
    assert scores(moves, *potts).max() == pytest.approx(scores(found, *potts))


def test_it_mostly_finds_the_best_and_keeps_its_guarantee():
    gaps = []
    for seed in range(40):
        potts = model(seed, 4)
        earned, paid = parts(every(4), *potts)
        best = np.argmax(earned - paid)
        gaps.append(earned[best] - paid[best] - scores(alpha_expansion(*potts), *potts)[0])
        assert gaps[-1] <= paid[best] + 1e-9
    assert np.mean(np.less(gaps, 1e-9)) >= 0.85


def test_without_edges_each_node_takes_its_best():
    unary = model(0, 254)[0]
    assert (alpha_expansion(unary, np.zeros((2, 0), int), np.zeros(0)) == unary.argmax(0)).all()


def test_a_repulsive_edge_is_refused():
    unary, edges, strength = model(0, 3)
    with pytest.raises(ValueError, match="repulsive"):
        alpha_expansion(unary, edges, -strength)


@pytest.mark.parametrize("labels", [1, 3, 255, 256, 300])
def test_the_first_match_is_the_argmax_among_ties_too(labels):
    unary = np.random.default_rng(0).integers(labels, size=(labels, 500)).astype(float)
    assert np.array_equal(first_match(unary, unary.max(axis=0)), unary.argmax(axis=0))
