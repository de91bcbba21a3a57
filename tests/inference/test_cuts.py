import itertools

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from segcli.inference.cuts import graph_cut, roof_duality
from segcli.inference.in_face import in_face_logits

NODES = 8
seeds = pytest.mark.parametrize("seed", range(15))


def model(seed, signed=False):
    rng = np.random.default_rng(seed)
    edges = np.array(
        [pair for pair in itertools.combinations(range(NODES), 2) if rng.random() < 0.4]
    )
    strength = rng.normal(0, 0.7, len(edges))
    return rng.normal(0, 2, NODES), edges.T, strength if signed else np.abs(strength)


def scores(labellings, unary, edges, strength):
    labellings = np.atleast_2d(labellings).astype(float)
    first, second = labellings[:, edges[0]], labellings[:, edges[1]]
    # Between two halves, a repulsive edge can be cut whole.
    cut = np.where((first == 0.5) & (second == 0.5), strength < 0, np.abs(first - second))
    return labellings @ unary - cut @ strength


@seeds
def test_the_cut_matches_enumeration(seed):
    every = list(itertools.product([0, 1], repeat=NODES))
    assert scores(graph_cut(*model(seed)), *model(seed)) == pytest.approx(
        scores(every, *model(seed)).max()
    )


@seeds
def test_roof_duality_matches_enumeration_of_half_integral_points(seed):
    every, signed = list(itertools.product([0, 0.5, 1], repeat=NODES)), model(seed, signed=True)
    assert scores(roof_duality(*signed), *signed) == pytest.approx(scores(every, *signed).max())


def test_inputs_that_would_hang_or_mislead_the_solver_are_refused():
    edge = np.array([[0], [1]])
    with pytest.raises(ValueError, match="finite"):
        graph_cut(np.array([np.nan, 1]), edge, np.ones(1))
    with pytest.raises(ValueError, match="repulsive"):
        graph_cut(np.ones(2), edge, -np.ones(1))
    assert graph_cut(np.zeros(0), edge[:, :0], np.zeros(0)).shape == (0,)


@seeds
def test_in_face_logits_solve_the_total_variation_problem(seed):
    unary, edges, strength = model(seed)
    incidence = np.eye(NODES)[:, edges[0]] - np.eye(NODES)[:, edges[1]]
    flow = lsq_linear(incidence, unary, (-strength, strength), tol=1e-13).x
    labels = graph_cut(unary, edges, strength)
    logits, cuts = in_face_logits(unary, edges, strength, labels, max_cuts=20)
    assert logits == pytest.approx(unary - incidence @ flow, abs=1e-4)
    assert cuts < NODES
    capped, _ = in_face_logits(unary, edges, strength, labels, max_cuts=20, ceiling=1)
    assert capped.clip(-1, 1) == pytest.approx(logits.clip(-1, 1))


@seeds
@pytest.mark.parametrize("max_cuts", [0, 1])
def test_stopping_early_keeps_the_map_labels_at_the_half_level(seed, max_cuts):
    labels = graph_cut(*model(seed))
    logits, cuts = in_face_logits(*model(seed), labels, max_cuts)
    assert ((logits > 0) == labels).all()
    assert cuts <= max_cuts
