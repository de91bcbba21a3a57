import itertools

import numpy as np
import pytest

from segcli.cues import paper
from segcli.decoders.cascade.energy import CutEnergy
from segcli.decoders.cascade.problem import CutProblem
from segcli.decoders.cascade.region import Region, energy_of
from segcli.decoders.decoder import Query
from segcli.imaging.grid import Grid
from segcli.imaging.view import View
from segcli.metrics.losses import grabcut
from segcli.metrics.truth import Truth
from segcli.model.loading import load_model
from segcli.prompts.prompt import Prompt

CASCADE = load_model("paper").fits["trimap"].decoder
(STAGE,) = CASCADE.stages
STEPS = [(0, 1), (1, 0), (1, -1), (1, 1)]


def tiny_scene(seed):
    rng = np.random.default_rng(seed)
    marks = rng.permutation(np.repeat(np.uint8([0, 128, 255]), [4, 8, 4])).reshape(4, 4)
    picture = rng.integers(0, 255, (4, 4, 3), np.uint8)
    region = Region.of(CASCADE, Query(View(picture), np.s_[0:4, 0:4], Prompt(trimap=marks)))
    return region, region.scene_after([]), rng.gamma(1, size=6) * [0.2, 0.2, 1, 1, 1, 1]


def printed_score(scene, weights, mask):
    """Section 5 of the paper, pixel by pixel, with labels ±1 and each edge once."""
    sign, colours = 2 * mask - 1, scene.view.picture.astype(float)
    edges = [
        (angle, (y, x), (y + down, x + right))
        for angle, (down, right) in enumerate(STEPS)
        for y, x in np.ndindex(4, 4)
        if y + down < 4 and 0 <= x + right < 4
        if 128 in (scene.marks[y, x], scene.marks[y + down, x + right])
    ]
    steps = np.array([((colours[i] - colours[j]) ** 2).sum() for _, i, j in edges])
    contrasts = np.exp(-steps / (2 * steps.mean()))
    pairs = sum(
        weights[2 + a] * c * sign[i] * sign[j]
        for (a, i, j), c in zip(edges, contrasts, strict=True)
    )
    odds = paper.marks_log_odds(scene).astype(float)
    front, back = -np.logaddexp(0, -odds), -np.logaddexp(0, odds)
    return pairs + np.where(mask[scene.marks == 128], weights[0] * front, weights[1] * back).sum()


@pytest.mark.parametrize("seed", range(4))
def test_the_cut_maximises_the_papers_score(seed):
    _, scene, weights = tiny_scene(seed)
    energy = energy_of(STAGE, scene)
    every = np.array(list(itertools.product([0, 1], repeat=8)), np.float32)
    printed = np.array([printed_score(scene, weights, scene.paint(each == 1)) for each in every])
    assert (energy.decode(weights) == every[printed.argmax()]).all()
    linear = np.array([weights @ energy.features(each) for each in every])
    assert linear == pytest.approx(printed - printed[0], abs=1e-3)


def test_a_bonus_steers_the_cut():
    _, scene, weights = tiny_scene(0)
    wanted = np.arange(8) % 2
    assert (energy_of(STAGE, scene).decode(weights, 1e3 * (2 * wanted - 1)) == wanted).all()


def test_a_frustrated_triangle_is_undecided():
    grid = Grid.of(np.uint8([[128, 128], [128, 0]]))
    inner = np.isin(np.arange(grid.pairs.shape[1]), grid.inner).astype(np.float32)
    energy = CutEnergy.of(grid, [np.zeros(3)], [inner])
    assert energy.decode(np.array([1.0, -1.0])).tolist() == [0.5, 0.5, 0.5]


def test_an_undecided_pixel_is_half_an_error():
    region, scene, _ = tiny_scene(0)
    truth = Truth(np.uint8(scene.marks > 0), marks=scene.marks)
    problem = CutProblem.of(region, [], truth, grabcut)
    assert problem.loss(np.array([0, 0.5, 0.5, 0.5, 1, 1, 1, 1])) == 2.5 / 8
