"""What the local classifier can learn, on scenes that each need one thing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter
from sklearn.neural_network import MLPClassifier

import segcli
from segcli import Click, InputError, Prompt
from segcli.arrays import VOID
from segcli.classifiers.perceptrons import Perceptrons
from segcli.decoders.decoder import Settings
from segcli.decoders.potts import Potts
from segcli.imaging.class_list import Classes
from segcli.imaging.pyramid import FILTERS
from segcli.imaging.view import as_view
from segcli.metrics.losses import boundary, grabcut, pascal
from segcli.metrics.truth import Truth
from segcli.plan.plan import Plan
from segcli.training.cases import Case
from segcli.training.classifier.folds import deal
from segcli.training.classifier.learner import ClassifierLearner
from segcli.training.classifier.perceptron import TrainingSet, fit_perceptron
from segcli.training.classifier.statistics import Statistics, choose_plan, suits_photos
from segcli.training.config import Config
from segcli.training.examples import ArrayExample
from segcli.workers.pool import Workers
from tests.scenes import CLASSES, garden

PICTURES, MAPS = zip(*map(garden, range(6)), strict=True)
ROWS, COLUMNS = np.indices((64, 64))


def quick(pictures, masks, **config):
    return segcli.train(pictures, masks, **{"prompt": "none", "quick": True} | config)


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def blobs(seed, grain=5, level=0.5):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=ROWS.shape), grain)
    return (field - field.mean()) / field.std() > level


def noisy(levels, seed, spread=10, dtype=np.uint8):
    values = np.random.default_rng(seed).normal(levels, spread)
    return values.clip(0, np.iinfo(dtype).max).astype(dtype)


@pytest.fixture(scope="module")
def model():
    return quick(PICTURES, MAPS, classes=CLASSES)


@pytest.mark.parametrize("shape", [(48, 64), (150, 90), (3, 200)])
def test_classes_are_found_in_a_picture_of_any_size(model, shape):
    picture, classes = garden(9, shape)
    result = model.segment(picture)
    assert np.mean(result.labels == classes) > 0.97
    assert np.array_equal(result.mask, result.labels > 0)
    assert result.confidence().shape == shape and result.confidence().mean() > 0.9


def test_one_pixel_is_a_picture(model):
    assert model.segment(PICTURES[0][:1, :1]).labels.shape == (1, 1)


def test_evaluating_gives_each_class_and_their_mean(model):
    row = segcli.evaluate(model, *zip(*map(garden, (7, 8)), strict=True))
    assert [*row["iou"]] == [*CLASSES] and model.classes == CLASSES
    assert row["mean_iou"] == pytest.approx(np.mean([*row["iou"].values()]))
    assert row["mean_iou"] > 0.93 and np.sum(row["confusion"]) == 2 * MAPS[0].size


def test_tiles_leave_no_seams(model):
    picture = noisy(garden(3, (420, 500), 60)[0], 0, 40)
    view, look, fit = as_view(picture), model.classifier, model.fits["none"]
    window = np.s_[200:230, 290:330]
    whole = look.training_maps(view).logits(np.s_[:, :])
    assert np.allclose(look.training_maps(view).logits(window), whole[:, *window], atol=0.01)
    tiled = replace(fit, decoder=replace(fit.decoder, settings=Settings(0, 150, 32, 1, False)))
    labels = [each.segment(picture).labels for each in (model, model.with_fit("none", tiled))]
    assert np.mean(labels[0] != labels[1]) < 1e-4


@pytest.mark.parametrize("count", [2, 3])
def test_a_fitted_perceptron_takes_responses_as_they_come(count):
    rng = np.random.default_rng(0)
    classes = np.arange(600, dtype=np.uint8) % count
    inputs = rng.normal(50, 10, (600, FILTERS + 3))
    inputs[:, FILTERS:], inputs[:, :20] = 0, rng.normal(3 + classes[:, None] / 50, 0.005, (600, 20))
    member = fit_perceptron(count, (64, 32), 1, TrainingSet(inputs[:500], classes[:500], 0, 20_000))
    layers = (tuple(each[None] for each in part) for part in member)
    classifier = Perceptrons(CLASSES[:count], Plan(0, 1), *layers)
    guesses = classifier.member_logits(inputs[500:, :FILTERS].T)[0].argmax(axis=0)
    assert np.mean(guesses == classes[500:]) > 0.85


def test_an_interruption_stops_a_fit(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit_perceptron(2, (4,), 1, TrainingSet(np.eye(4), np.uint8([0, 1, 0, 1]), 0, 20_000))


@pytest.mark.parametrize("count", [1, 4])
def test_a_held_out_classifier_knows_nothing_of_its_pixels(count):
    """The labels are random, so only a perceptron that saw a pixel can do better than chance."""
    rng = np.random.default_rng(0)
    pictures = rng.integers(0, 256, (count, 4, 4, 3), np.uint8).repeat(9, 1).repeat(9, 2)
    if count == 1:  # Each block of the folds is one cell.
        pictures = rng.integers(0, 256, (1, 7, 7, 3), np.uint8).repeat(6, 1).repeat(6, 2)
    masks = pictures.sum(axis=3) % 2 == 1
    examples = [ArrayExample(pictures, masks, [None] * count, n) for n in range(count)]
    learner = ClassifierLearner(Config(photos=False), Classes(), Workers(1))
    learned = learner.learn(learner.read(examples))

    def is_right(example, classifier):
        truth = example.class_map(masks.shape[1:])
        found = classifier.maps(example.view(), None).object_logits(np.s_[:, :]) > 0
        return (found == truth)[truth != VOID]

    assert learned.in_blocks == (count == 1) and len(learned.held_out) == count
    assert np.mean([is_right(each.example, each.classifier) for each in learned.held_out]) < 0.7
    assert np.mean([is_right(each, learned.classifier) for each in examples]) > 0.85


def test_every_label_is_held_out_of_one_fold():
    pictures = measured([blobs(seed) for seed in range(6)])
    splits = deal(pictures, 4, False, "ignore")
    assert [np.unique(each.folds()).item() for each in splits] == [0, 1, 2, 3, 0, 1]
    assert {*deal(pictures, 4, True, "ignore")[0].folds().ravel()} == {0, 1, 2, 3}


def test_a_class_that_lies_in_one_block_is_never_held_out():
    mask = np.zeros((64, 64), bool)
    mask[2:5, 2:5] = True
    (split,) = deal(measured([mask]), 4, True, "ignore")
    is_held = split.held_out(None).example.class_map(mask.shape) != VOID
    assert np.array_equal(is_held, split.folds() == split.fold) and 0.2 < is_held.mean() < 0.3
    assert (split.folds()[mask] >= 4).all()


def test_two_dots_on_one_picture_are_enough():
    mask, dots = blobs(0), np.full((64, 64), 128, np.uint8)
    for value, side in (255, mask), (0, ~mask):
        y, x = np.unravel_index(distance_transform_edt(np.pad(side, 1)).argmax(), (66, 66))
        dots[y - 2 : y + 1, x - 2 : x + 1] = value
    picture = noisy(60 + 120 * mask, 0)
    assert iou(quick([picture], [dots]).segment(picture).mask, mask) > 0.5


def test_lines_one_pixel_wide_survive_the_cut():
    lines = [((ROWS + 3 * n) % 13 == 0) | ((COLUMNS + ROWS + n) % 29 == 0) for n in range(5)]
    pictures = [noisy(150 - 50 * each, n) for n, each in enumerate(lines)]
    assert iou(quick(pictures[:4], lines[:4]).segment(pictures[4]).mask, lines[4]) > 0.9


def test_a_texture_is_told_by_its_direction():
    masks = [blobs(seed, 9, 0) for seed in range(5)]
    pictures = [noisy(100 + 60 * (np.where(m, ROWS, COLUMNS) // 2 % 2), 0) for m in masks]
    assert iou(quick(pictures[:4], masks[:4]).segment(pictures[4]).mask, masks[4]) > 0.85


def test_a_16_bit_level_means_the_same_in_every_picture():
    """Stretched each by itself, the dim blobs of the last picture would pass for objects."""
    bright, dim = ([blobs(seed + more, 3, 1) for seed in range(6)] for more in (0, 10))
    bright[4] = bright[5] = np.zeros(ROWS.shape, bool)
    levels = [np.select([a, b], [1900, 1300], 1000) for a, b in zip(bright, dim, strict=True)]
    pictures = [noisy(each, 0, 20, np.uint16) for each in levels]
    model = quick(pictures[1:5], bright[1:5])
    assert iou(model.segment(pictures[0]).mask, bright[0]) > 0.9
    assert model.segment(pictures[5]).mask.mean() < 0.005


def test_depth_and_channels_do_not_change_the_mask(model):
    greys = [each[..., 0] for each in PICTURES]
    of_greys = quick(greys[1:], MAPS[1 : len(greys)], classes=CLASSES)
    for own, *same in (
        (model, PICTURES[0], PICTURES[0] * np.uint16(257)),
        (of_greys, greys[0], np.dstack([greys[0]] * 3)),
    ):
        assert np.mean(np.not_equal(*(own.segment(each).labels for each in same))) < 0.001


def test_a_few_strokes_on_one_picture_are_enough():
    picture, classes = garden(0, (80, 100), 8)
    strokes = np.full_like(classes, 255)
    strokes[10::20] = classes[10::20]
    found = quick([picture], [strokes], classes=CLASSES).segment(PICTURES[1]).labels
    assert np.mean(found == MAPS[1]) > 0.95


@pytest.mark.slow
def test_the_loss_moves_the_bias():
    def greedy(mask, truth):
        return (9 * (truth & ~mask).mean() + (mask & ~truth).mean()) / 10

    masks = [blobs(seed, 2, 0) for seed in range(5)]
    pictures = [noisy(120 + 12 * each, n, 30) for n, each in enumerate(masks)]
    losses = (greedy, lambda mask, truth: greedy(truth, mask))
    more, less = (quick(pictures[:4], masks[:4], loss=each).segment(pictures[4]) for each in losses)
    assert more.mask.mean() > less.mask.mean() + 0.07


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ssvm-hamming", "ssvm-zero", "perturb-and-map", "pac-bayes-lp"])
def test_every_learner_learns_the_cut(method):
    masks = [np.where(np.arange(64) % 3, each, 255) for each in MAPS[:2]]
    model = quick(PICTURES[:2], masks, classes=CLASSES, method=method)
    assert not np.allclose(model.fits["none"].weights()[0], Potts.untrained(3)[1][0])
    assert np.mean(model.segment(PICTURES[5]).labels == MAPS[5]) > 0.95


def test_the_score_is_linear_in_the_features(model):
    example = ArrayExample([noisy(PICTURES[0], 0, 60)], MAPS, [None], 0, Classes(CLASSES))
    (decoder, first), rng = Potts.untrained(3), np.random.default_rng(0)
    query, truth = Case(example, Config(), "none", classifier=model.classifier).query(model)
    (problem,) = decoder.problems(query, truth, first, pascal, 1, rng)
    weights = rng.uniform(0.5, 2, 7)
    energy, chosen = problem.energy, problem.decode(weights)
    labels = chosen.reshape(3, -1).argmax(axis=0)
    grid, cues = energy.edges_at(np.ones(len(labels), bool))
    paid = weights[4:] @ cues @ np.not_equal(*labels[grid.pairs])
    expected = energy.scores(weights).ravel() @ chosen - paid
    assert weights @ problem.features(chosen) == pytest.approx(expected, rel=1e-4)


def test_a_loss_among_classes_is_its_mean_over_those_held():
    truth = Truth(np.uint8([[0, 0, 1, 1, 255, 255]]), tuple("abcde"))
    labels = np.uint8([[0, 2, 1, 1, 3, 0]])
    expected = 1 - (1 / 2 + 1 + 0) / 3
    assert truth.score(pascal, labels) == pytest.approx(expected)
    assert truth.score(lambda m, t, ignored: pascal(m, t, ignored), labels) == pytest.approx(
        expected
    )
    assert truth.score(grabcut, labels) == 1 / 4
    assert truth.score(boundary, labels) == pytest.approx(1 / 3)


def measured(masks):
    pictures = [each * np.uint8(200) for each in masks]
    return [
        Statistics.of(2, "ignore", ArrayExample(pictures, masks, [None], n))
        for n in range(len(masks))
    ]


def test_the_working_scale_follows_the_masks():
    rows, columns = np.indices((900, 900))
    discs = measured([np.hypot(rows - 400 - 30 * n, columns - 450) < 250 for n in range(4)])
    lines = measured([(rows + 9 * n) % 40 < 2 for n in range(4)])
    assert choose_plan(lines, 0.04, photos=False).zoom == 1
    rough, fine = (choose_plan(discs, allowed, photos=False) for allowed in (0.04, 0.004))
    assert rough.zoom < 0.2 < fine.zoom < 1
    assert suits_photos(discs, rough) and not suits_photos(lines, rough)


def test_photos_of_any_size_are_seen_alike():
    """Only its place tells the object from its twin."""
    both, mask = (np.hypot(ROWS - 32, each) < 10 for each in (abs(COLUMNS - 32) - 16, COLUMNS - 16))
    model = quick([noisy(90 + 90 * both, n) for n in range(4)], [mask] * 4, photos=True)
    picture, large = (each.repeat(4, 0).repeat(4, 1) for each in (noisy(90 + 90 * both, 9), mask))
    assert iou(model.segment(picture).mask, large) > 0.85


@pytest.fixture(scope="module")
def berries():
    """The object is the berries, and every box also holds leaves."""
    scenes = [garden(seed, count=10) for seed in range(7)]
    return (
        [each[0] for each in scenes],
        [each[1] == 1 for each in scenes],
        [Prompt(box=(2, 2, 62, 46))] * 7,
    )


@pytest.fixture(scope="module")
def boxed(berries):
    return segcli.train(*(each[:6] for each in berries), quick=True, iterations=10)


def test_under_a_prompt_the_look_helps_and_marks_overrule_it(berries, boxed):
    picture, truth, prompt = (each[6] for each in berries)
    plain = segcli.load_model().segment(picture, prompt).mask
    assert iou(boxed.segment(picture, prompt).mask, truth) > 0.75 > iou(plain, truth)
    y, x = np.argwhere(truth)[truth.sum() // 2]
    mask = boxed.segment(picture, replace(prompt, clicks=[Click(x, y, False)])).mask
    assert not mask[y, x] and not mask[:2].any()


@pytest.mark.slow
def test_a_look_that_does_not_help_changes_nothing():
    rng, disc = np.random.default_rng(0), np.hypot(ROWS - 32, COLUMNS - 32) < 15
    pictures = [noisy(rng.uniform(0, 255, (2, 3))[disc * 1], 0, 3) for _ in range(4)]
    data = pictures, [disc] * 4, [Prompt(box=(12, 12, 52, 52))] * 4
    first, second = (
        segcli.train(*data, quick=True, iterations=5, look=each) for each in (True, False)
    )
    assert np.array_equal(*(np.hstack(each.fits["box"].weights()) for each in (first, second)))


@pytest.mark.slow
def test_an_earlier_cut_keeps_the_look_that_it_learned_with(berries, boxed, tmp_path):
    pictures, masks, prompts = berries
    quick(pictures[:2], [~each for each in masks[:2]], start=boxed).save(tmp_path / "m.json")
    again = segcli.load_model(tmp_path / "m.json")
    before, after = (each.segment(pictures[6], prompts[6]).mask for each in (boxed, again))
    assert np.array_equal(before, after)
    assert iou(again.segment(pictures[6]).mask, ~masks[6]) > 0.9
    plain = segcli.train(*berries, start=again, look=False, iterations=0)
    assert "look:box" not in plain.classifiers


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: segcli.load_model().segment(PICTURES[0]), "segcli train DATA"),
        (lambda: quick(PICTURES, MAPS, classes=CLASSES[:2]), "picture 0: its mask holds 2"),
        (lambda: quick(PICTURES, MAPS, classes="a,b,c"), "a list of names"),
        (lambda: quick(PICTURES, [0 * each for each in MAPS]), "only one class"),
        (lambda: quick(PICTURES, MAPS, classes=CLASSES, features="paper"), "have no look"),
        (lambda: quick(PICTURES, MAPS, classes=CLASSES, look=False), "needs its look"),
    ],
)
def test_wrong_input_says_what_was_expected(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
