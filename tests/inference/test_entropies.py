import numpy as np
import pytest
from scipy.special import entr, softmax

from segcli.inference import entropies
from segcli.inference.forests import even_appearance
from segcli.inference.frank_wolfe import _SquaredNorm
from segcli.inference.line_search import Line, best_length
from segcli.inference.network import uniform
from tests.inference.networks import binary, enumerated, forest, general, truth

NETWORK = general(0)
POINT = (truth(NETWORK)[0] + uniform(NETWORK)) / 2
VERTEX, OTHER = NETWORK.vertex([0, 1, 1, 2, 0]), NETWORK.vertex([0, 2, 1, 0, 1])

terms = pytest.mark.parametrize(
    "term",
    [
        entropies.tree_reweighted(NETWORK),
        entropies.bethe(NETWORK),
        entropies.node_only(NETWORK),
        entropies.independent_choices(),
        entropies.bethe_permanent(),
        _SquaredNorm(3),
    ],
)


@terms
@pytest.mark.parametrize(
    "line",
    [
        Line(POINT, -1, VERTEX, 0.99),
        Line(POINT, -1, (VERTEX + OTHER) / 2, 0.99),
        Line(POINT, 1, -VERTEX, 0.02),
        Line(POINT, 0, VERTEX - OTHER, 0.02),
    ],
)
def test_gradient_and_slope_match_finite_differences(term, line):
    rise = term.value(line.at(0.01 + 1e-7)) - term.value(line.at(0.01 - 1e-7))
    assert term.slope(line)(0.01) == pytest.approx(rise / 2e-7, abs=1e-5)
    assert term.gradient(line.at(0.01)) @ line.velocity == pytest.approx(rise / 2e-7, abs=1e-5)


def test_the_line_search_finds_the_highest_point():
    entropy, line = entropies.tree_reweighted(NETWORK), Line(POINT, -1, VERTEX, 0.99)
    scores, lengths = VERTEX / 2, np.linspace(0, 0.99, 1000)
    heights = [scores @ line.at(x) + entropy.value(line.at(x)) for x in lengths]
    assert 0 < np.argmax(heights) < 999
    best = lengths[np.argmax(heights)]
    assert best_length(line, scores, [entropy]) == pytest.approx(best, abs=2e-3)


def true_entropy(network):
    return entr(softmax(enumerated(network)[1])).sum()


@pytest.mark.parametrize("network", [binary(0), binary(1), general(0), general(1, zeros=0.2)])
def test_the_bounding_entropies_are_ordered_above_the_true_one(network):
    marginals = truth(network)[0]
    loose, tight = entropies.node_only(network), entropies.tree_reweighted(network)
    assert loose.value(marginals) >= tight.value(marginals) >= true_entropy(network)


@pytest.mark.parametrize("build", [entropies.bethe, entropies.tree_reweighted])
def test_on_a_forest_the_entropy_is_exact(build):
    network = forest(0)
    assert build(network).value(truth(network)[0]) == pytest.approx(true_entropy(network))


def test_every_edge_appears_and_each_tree_spans():
    appearance = even_appearance(binary(0))
    assert appearance.min() > 0
    assert appearance.sum() == pytest.approx(4)
