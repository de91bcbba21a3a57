from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import segcli
from segcli import Box, Click, InputError, Prompt
from segcli.decoders.decoder import Stage
from segcli.learning.posteriors import Point, Product
from segcli.model.fit import Fit
from segcli.prompts.simulate import simulate
from tests.scenes import BOX, SHAPE, scene

SCENE = scene()
TRUTH = SCENE.mask > 0
STROKES = np.uint8([128, 255, 0])[SCENE.strokes]
SEED_OF_FOUR = np.full(SHAPE, 128, np.uint8)
SEED_OF_FOUR[28:30, 36:38] = 255
PROMPTS = {
    "trimap": Prompt(trimap=SCENE.trimap),
    "box": Prompt(box=Box(*BOX)),
    "scribbles": Prompt(scribbles=STROKES),
    "box and scribbles": Prompt(box=Box(*BOX), scribbles=STROKES),
    "box that fills the frame": Prompt(box=Box(0, 0, 80, 60)),
    "seed of four pixels": Prompt(scribbles=SEED_OF_FOUR),
    "click": Prompt(clicks=(Click(36, 28),)),
}
models = pytest.mark.parametrize("model", ["paper", "local"])


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


@models
@pytest.mark.parametrize("name", PROMPTS)
def test_every_prompt_finds_the_disc(model, name):
    result = segcli.load_model(model).segment(SCENE.picture, PROMPTS[name])
    assert iou(result.mask, TRUTH) > 0.95
    assert ((result.confidence() > 0.5) == result.mask).all()


@models
def test_a_mark_in_a_box_does_not_narrow_the_object_to_its_colour(model):
    picture = SCENE.picture.copy()
    picture[TRUTH & (np.arange(80) < 30)] = (60, 200, 220)
    prompt = Prompt(box=Box(*BOX), clicks=(Click(25, 28),))
    assert iou(segcli.load_model(model).segment(picture, prompt).mask, TRUTH) > 0.95


@models
def test_a_click_picks_one_of_two_twins(model):
    mask = (
        segcli.load_model(model).segment(np.tile(SCENE.picture, (1, 2, 1)), PROMPTS["click"]).mask
    )
    assert iou(mask, np.pad(TRUTH, ((0, 0), (0, 80)))) > 0.95


def test_a_blurred_and_shifted_prior_is_sharpened():
    prior = gaussian_filter(np.roll(TRUTH, 2, axis=1).astype(float), 2)
    mask = segcli.load_model().segment(SCENE.picture, Prompt(prior=prior)).mask
    assert iou(prior > 0.5, TRUTH) < 0.9
    assert iou(mask, TRUTH) > 0.97


def test_a_prior_may_round_to_just_outside_its_range():
    exact, rounded = (
        segcli.load_model().segment(SCENE.picture, Prompt(prior=prior)).mask
        for prior in (TRUTH.astype(float), np.where(TRUTH, 1 + 1e-7, -1e-7))
    )
    assert np.array_equal(rounded, exact)


@pytest.mark.slow
@models
@pytest.mark.parametrize("seed", range(25))
def test_marks_are_never_overruled_whatever_the_picture(model, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 7, 60, 330], 2))
    picture = rng.integers(0, rng.choice([1, 2, 256]), (*shape, 3), np.uint8)
    marks = rng.choice(np.uint8([0, 128, 255]), shape, p=rng.dirichlet([0.3, 1, 0.3]))
    prompt = [
        Prompt(trimap=marks),
        Prompt(scribbles=marks),
        Prompt(box=Box(0, 0, shape[1] // 2 + 1, shape[0]), scribbles=marks),
        Prompt(clicks=(Click(0, 0, seed % 3 > 0),)),
    ][seed % 4]
    result = segcli.load_model(model).segment(picture, prompt)
    marks, confidence = prompt.marks(shape), result.confidence()
    assert (confidence[marks != 128] == marks[marks != 128] / 255).all()
    assert ((confidence > 0.5) == result.mask).all()


@models
@pytest.mark.parametrize("kind", ["trimap", "box"])
def test_a_large_photo_is_cut_at_full_resolution(model, kind):
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[:1300, :1500]
    angle = np.arctan2(rows - 650, columns - 750)
    truth = np.hypot(rows - 650, columns - 750) < 480 + 40 * np.sin(7 * angle)
    noise = rng.integers(0, 12, (*truth.shape, 3), np.uint8)
    picture = np.uint8([[25, 40, 90], [220, 150, 60]])[truth.astype(int)] + noise
    prompt = simulate(kind, truth * np.uint8(255), rng)
    mask = segcli.load_model(model).segment(picture, prompt).mask
    assert truth.sum() > 600_000  # the most that a stage cuts at once
    assert np.count_nonzero(mask != truth) < 30  # of a boundary of 3,000 pixels


def test_samples_vary_with_the_generator_alone():
    rng, model = np.random.default_rng(0), segcli.load_model()
    picture = (SCENE.picture / 6 + rng.integers(0, 200, SCENE.picture.shape)).astype(np.uint8)
    masks = [model.sample(picture, PROMPTS["trimap"], np.random.default_rng(s)) for s in (1, 1, 2)]
    assert (masks[0] == masks[1]).all()
    assert (masks[0] != masks[2]).any()


@pytest.mark.parametrize(
    ("picture", "prompt", "cause"),
    [
        (SCENE.picture, Prompt(), "no prompt"),
        (SCENE.picture > 99, PROMPTS["box"], "not of booleans"),
        (SCENE.picture[:30], PROMPTS["trimap"], "80×60 does not fit the 80×30"),
        (SCENE.picture, Prompt(trimap=SCENE.trimap // 100), "0, 128 and 255"),
        (SCENE.picture, Prompt(prior=np.full(SHAPE, np.nan)), r"lie in \[0, 1\]"),
        (SCENE.picture, Prompt(prior=8.0 * TRUTH - 4), "run from -4 to 4"),
        (SCENE.picture, Prompt(box=Box(90, 0, 99, 9)), "holds no pixel"),
        (SCENE.picture, Prompt(clicks=(Click(-1, 0),)), "outside"),
    ],
)
def test_bad_arguments_name_the_cause(picture, prompt, cause):
    with pytest.raises(InputError, match=cause):
        segcli.load_model().segment(picture, prompt)


def test_the_last_stage_also_looks_along_the_priors_boundary():
    """The first stage is made to find nothing, and so leaves no boundary of its own."""
    model = segcli.load_model()
    fit = model.fits["prior"]
    blind = Product((Point(np.array([1.0])), Point(np.array([1.0]))))
    first = Stage(("shrink",), ("length",), 40_000)
    cascade = replace(fit.decoder, stages=(first, Stage(("prior",), ("length",), 40_000, 0.05)))
    model = model.with_fit("prior", Fit(cascade, (blind, blind), (1.0, 1.0)))
    assert model.segment(SCENE.picture, Prompt(prior=TRUTH * 1.0)).mask[TRUTH].mean() > 0.2


def test_a_stage_that_only_advises_has_no_say_in_the_confidence():
    model = segcli.load_model()
    fit = model.fits["box"]
    heated = model.with_fit("box", replace(fit, temperatures=(1e3, *fit.temperatures[1:])))
    first, second = (each.segment(SCENE.picture, PROMPTS["box"]) for each in (model, heated))
    assert np.array_equal(first.confidence(), second.confidence())


def test_undecided_pixels_are_counted_over_all_objects():
    model = segcli.load_model()
    cascade = replace(model.fits["box"].decoder, stages=(Stage(("grow",), ("length",), 40_000),))
    repulsive = Product((Point(np.array([0.01])), Point(np.array([-1.0]))))
    model = model.with_fit("box", Fit(cascade, (repulsive,), (1.0,)))
    boxes = [(5, 5, 15, 15), (30, 30, 42, 42)]
    both, *each = (model.segment(SCENE.picture, Prompt(box=b)).undecided for b in (boxes, *boxes))
    assert both == sum(each) > 0
