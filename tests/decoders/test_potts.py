import numpy as np
import pytest

from segcli.decoders.decoder import Stage
from segcli.decoders.potts import _EDGES, _VETO, Potts, PottsEnergy
from segcli.inference.expansion import alpha_expansion

LOCAL = tuple(sorted(_EDGES))
EVERYWHERE = np.ones(30 * 40, bool)


def energy_of(count, cues, rng):
    """Its picture is flat in part, where edges are dearest."""
    picture = rng.integers(0, 12, (30, 40, 3), np.uint8) * (np.arange(40) > 20)[:, None]
    logits = rng.normal(0, 3, (count, 30, 40)).astype(np.float32)
    return PottsEnergy(
        Stage(tuple(Potts.first_weights(count)[0]), cues), picture, logits.reshape(count, -1)
    )


@pytest.mark.parametrize("cues", [LOCAL, ("length", "contrast", "salient_contrast")])
@pytest.mark.parametrize("edges", [(0, 0, 0), (0.1, 0.1, 0.1), (-0.4, 0.3, 0.1), (2, 1, 3)])
@pytest.mark.parametrize("count", [2, 5])
def test_leaving_out_settled_pixels_changes_no_label(count, edges, cues):
    rng = np.random.default_rng(count)
    energy, weights = energy_of(count, cues, rng), np.r_[rng.uniform(0.5, 2, 1 + count), edges]
    for bonus in (None, rng.normal(size=energy.logits.shape)):
        unary = energy.scores(weights) + (0 if bonus is None else bonus)
        unary[unary < unary.max(axis=0) - _VETO * weights[0]] = -np.inf
        grid, prices = energy.edges_at(EVERYWHERE)
        expected = alpha_expansion(unary, grid.pairs, (np.float32(edges) @ prices).clip(0), 1)
        assert np.array_equal(energy.decode(weights, bonus), expected)


def test_local_cues_are_bounded_and_the_same_for_any_set_of_pixels():
    energy = energy_of(2, LOCAL, np.random.default_rng(0))
    some = np.arange(len(EVERYWHERE)) % 7 == 0
    grid, prices = energy.edges_at(EVERYWHERE)
    assert (prices * grid.lengths).max() == pytest.approx(1)
    assert np.allclose(energy.edges_at(some)[1], prices[:, some[grid.pairs].any(axis=0)])
