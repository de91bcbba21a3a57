from itertools import product

import numpy as np
import pytest

from segcli.inference.tree_cut import Hierarchy


def forest(rng):
    return Hierarchy.by_single_linkage(6, rng.integers(6, size=(rng.integers(9), 2)))[0]


def leaves_under(hierarchy):
    return hierarchy.totals(np.eye(len(hierarchy), hierarchy.leaves))


def test_single_linkage_skips_an_edge_that_closes_a_loop():
    hierarchy, used = Hierarchy.by_single_linkage(5, np.array([[0, 1], [1, 2], [0, 2], [3, 0]]))
    assert (hierarchy.children, used) == ([(0, 1), (5, 2), (3, 6)], [0, 1, 3])


@pytest.mark.parametrize("seed", range(20))
def test_the_best_cut_is_the_best_of_all_disjoint_choices(seed):
    hierarchy = forest(rng := np.random.default_rng(seed))
    scores, under = rng.normal(size=len(hierarchy)), leaves_under(hierarchy)
    choices = np.array([*product([0, 1], repeat=len(hierarchy))])
    allowed = choices[(choices @ under <= 1).all(axis=1)]
    assert np.array_equal(hierarchy.best_cut(scores), allowed[(allowed @ scores).argmax()])


@pytest.mark.parametrize("seed", range(5))
def test_a_leafs_owner_is_the_chosen_node_over_it(seed):
    hierarchy = forest(rng := np.random.default_rng(seed))
    chosen = hierarchy.best_cut(rng.normal(size=len(hierarchy)))
    holds = leaves_under(hierarchy) * chosen[:, None]
    expected = np.where(holds.any(axis=0), holds.argmax(axis=0), -1)
    assert np.array_equal(hierarchy.owners(chosen)[: hierarchy.leaves], expected)
