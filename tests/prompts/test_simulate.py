import numpy as np
import pytest

from segcli.decoders.segmentation import Segmentation
from segcli.imaging.classes import as_classes
from segcli.metrics.truth import Truth
from segcli.prompts.prompt import Click, Prompt
from segcli.prompts.simulate import simulate
from segcli.training.clicking import clicks_to_reach
from tests.scenes import scene


def truths():
    speck, nearly_all = np.zeros((2, 30, 40), np.uint8)
    speck[0, 0], nearly_all[1:] = 255, 255
    return [scene().mask, speck, nearly_all]


@pytest.mark.parametrize("kind", ["trimap", "box", "scribbles", "clicks", "prior"])
@pytest.mark.parametrize("truth", truths())
def test_simulated_marks_never_contradict_the_truth(kind, truth):
    for seed in range(10):
        prompt = simulate(kind, truth, np.random.default_rng(seed))
        marks = prompt.marks(truth.shape)
        assert prompt.kind == kind
        assert ((marks == truth) | (marks == 128)).all()
        assert kind in ("box", "prior") or (marks == 255).any()


@pytest.mark.parametrize("kind", ["trimap", "box", "scribbles", "clicks"])
def test_a_large_picture_gets_a_prompt_of_its_own_size(kind):
    truth = scene().mask.repeat(16, 0).repeat(16, 1)
    marks = simulate(kind, truth, np.random.default_rng(0)).marks(truth.shape)
    assert (marks != 128).any()
    assert ((marks == truth) | (marks == 128)).mean() > 0.9999


def test_simulated_bands_lean_both_ways():
    truth = scene().mask
    bands = [simulate("trimap", truth, np.random.default_rng(s)).trimap == 128 for s in range(30)]
    inside = [np.mean(truth[band] == 255) for band in bands]
    assert min(inside) < 0.3
    assert max(inside) > 0.6


def test_the_simulated_user_clicks_the_centre_of_the_largest_error():
    truth = np.zeros((40, 60), np.uint8)
    truth[5:26, 5:26] = 255
    surplus, small_surplus = truth > 0, truth > 0
    surplus[10:25, 40:55] = small_surplus[30:38, 40:48] = True
    seen = []

    def segment(prompt):
        seen.append(prompt.clicks[-1])
        return Segmentation([surplus, small_surplus, truth > 0][len(prompt.clicks) - 1])

    answer = Truth(as_classes(truth))
    counts, result = clicks_to_reach(segment, Prompt(), answer)
    assert seen[:2] == [Click(15, 15, True), Click(47, 17, False)]
    assert counts == {"clicks_85": 2, "clicks_90": 3}
    assert (result.mask == (truth > 0)).all()
    counts, _ = clicks_to_reach(lambda _: Segmentation(truth > 255), Prompt(), answer)
    assert set(counts.values()) == {20}
