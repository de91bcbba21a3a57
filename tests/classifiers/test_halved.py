"""Classifiers that run at half the size: when training chooses one, and what it gives."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.special import softmax

import segcli
from segcli.classifiers.perceptrons import Perceptrons
from segcli.imaging import pyramid
from segcli.imaging.pyramid import FILTERS, FINEST_FILTERS, filter_pyramid, responses_at
from segcli.imaging.view import as_view
from segcli.plan.plan import Plan

SHAPE = (301, 301)


def cells(seed, shape=SHAPE):
    """Blobs whose outlines are blurred and noisy, so that no single pixel tells much."""
    rng = np.random.default_rng(seed)
    mask = gaussian_filter(rng.normal(size=shape), 2.5) > 0.05
    picture = rng.normal(90 + 70 * gaussian_filter(mask * 1.0, 1.5), 14)
    return picture.clip(0, 255).astype(np.uint8), mask


def crisp(seed):
    """Each pixel shows its own class, and the outlines are ragged."""
    rng = np.random.default_rng(seed)
    mask = gaussian_filter(rng.normal(size=SHAPE), 2.5) + rng.normal(0, 0.02, SHAPE) > 0.05
    return rng.normal(60 + 120 * mask, 4).astype(np.uint8), mask


def cracks(seed):
    rng = np.random.default_rng(seed)
    mask = np.abs(gaussian_filter(rng.normal(size=SHAPE), 6)) < 0.003
    return rng.normal(150 - 25 * mask, 20).clip(0, 255).astype(np.uint8), mask


def trained(scene, count=4):
    pictures, masks = zip(*map(scene, range(count)), strict=True)
    return segcli.train(pictures, masks, prompt="none", quick=True)


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


@pytest.fixture(scope="module")
def model():
    return trained(cells)


@pytest.mark.parametrize("shape", [(1, 1), (32, 48), (77, 101), (3, 430)])
def test_any_window_interpolates_the_perceptrons_answers_for_the_cells(shape):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.5, (1, 3, FILTERS - FINEST_FILTERS)).astype(np.float32)
    classifier = Perceptrons(("a", "b", "c"), Plan(0, 1), (weights,), (np.zeros((1, 3, 1), "f4"),))
    image = classifier.plan.prepare(as_view(rng.integers(0, 256, (*shape, 3), np.uint8)))
    levels = filter_pyramid(image.colours(np.s_[:, :]))[1:]
    inputs = responses_at(levels, *np.indices(levels[0].shape[1:]).reshape(2, -1))
    own = softmax(weights[0] @ inputs, axis=0).reshape(3, *levels[0].shape[1:])
    places = (np.indices(shape) - 0.5) / 2
    expected = np.array([map_coordinates(each, places, order=1, mode="nearest") for each in own])
    for start, stop in ((0, 1), (0.5, 1), (0.2, 0.3)):
        window = tuple(slice(int(start * side), int(np.ceil(stop * side))) for side in shape)
        assert np.allclose(classifier.in_window(image, window), expected[:, *window], atol=1e-4)


@pytest.mark.parametrize("channels", [1, 3])
def test_strips_and_left_out_levels_change_no_response(channels, monkeypatch):
    colours = np.random.default_rng(0).random((channels, 75, 41), "f4").repeat(3 // channels, 0)
    whole = filter_pyramid(colours)
    monkeypatch.setattr(pyramid, "_STRIP_PIXELS", 1)
    for first in 0, 1:
        pairs = zip(filter_pyramid(colours, first), whole[first:], strict=True)
        assert all(np.array_equal(*pair) for pair in pairs)


def test_a_grey_picture_has_the_responses_of_one_that_is_all_but_grey():
    grey = np.random.default_rng(0).random((1, 40, 400), "f4").repeat(3, 0)
    tinted = grey.copy()
    tinted[0, 0, -1] += 0.1
    for own, other in zip(filter_pyramid(grey), filter_pyramid(tinted), strict=True):
        assert np.array_equal(own[..., :4], other[..., :4])


def test_soft_outlines_are_halved_and_still_placed_to_the_pixel(model):
    picture, truth = cells(9)
    mask = model.segment(picture).mask
    assert model.classifier.is_halved and iou(mask, truth) > 0.84
    # The odd side must not shift the far corner.
    corner = np.s_[-60:, -60:]
    shifted = (np.roll(mask, step, axis) for step in (-1, 1) for axis in (0, 1))
    assert iou(mask[corner], truth[corner]) > max(iou(e[corner], truth[corner]) for e in shifted)


@pytest.mark.parametrize("scene", [crisp, cracks])
def test_single_pixels_and_thin_lines_keep_the_full_size(scene):
    assert not trained(scene).classifier.is_halved


def test_tiles_leave_no_seam(model):
    picture, truth = cells(9, (301, 1401))
    result, part = model.segment(picture), model.segment(picture[:, 320:960])
    assert np.mean(result.mask[:, 600:680] == part.mask[:, 280:360]) > 0.995
    assert iou(result.mask, truth) > 0.84
    sure = np.abs(result.confidence() - 0.5) + 0.5
    assert sure.mean() == pytest.approx(np.mean(result.mask == truth), abs=0.03)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (5, 301)])
def test_a_sliver_is_a_picture(model, shape):
    assert model.segment(cells(9)[0][: shape[0], : shape[1]]).labels.shape == shape


def test_it_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "model.json")
    again, (picture, _) = segcli.load_model(tmp_path / "model.json"), cells(9)
    assert np.array_equal(again.segment(picture).mask, model.segment(picture).mask)


def test_one_picture_is_enough_to_learn_it():
    model, (picture, truth) = trained(cells, 1), cells(9)
    assert model.classifier.is_halved and iou(model.segment(picture).mask, truth) > 0.82
