"""The classifier's quick way through a window, against its plain definition."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import correlate, map_coordinates
from scipy.special import softmax

from segcli.classifiers.perceptrons import Perceptrons
from segcli.imaging.pyramid import FILTERS, filter_pyramid, halve, responses_at, smooth
from segcli.imaging.view import as_view
from segcli.plan.plan import Plan
from segcli.plan.prepared import places


def random_classifier(plan, hidden, rng):
    sizes = (FILTERS + 3 * bool(plan.pixels), *hidden, 3)
    shapes = [(2, outputs, inputs) for inputs, outputs in pairwise(sizes)]
    weights = tuple(rng.normal(0, 0.5, each).astype(np.float32) for each in shapes)
    biases = tuple(rng.normal(0, 1, (*each[:2], 1)).astype(np.float32) for each in shapes)
    return Perceptrons(("a", "b", "c"), plan, weights, biases)


def plain_probabilities(classifier, view):
    colours = classifier.plan.prepare(view).colours(np.s_[:, :])
    y, x = np.indices(colours.shape[1:]).reshape(2, -1)
    where = places(y, x, colours.shape[1:]) if classifier.plan.pixels else np.zeros((0, len(y)))
    values = np.vstack([responses_at(filter_pyramid(colours), y, x), where]).astype(float)
    for weight, bias in zip(classifier.weights, classifier.biases, strict=True):
        logits = weight @ values + bias
        values = np.maximum(logits, 0)
    return softmax(logits, axis=1).mean(axis=0).reshape(-1, *colours.shape[1:])


@pytest.mark.parametrize("hidden", [(), (8, 5)])
@pytest.mark.parametrize("is_photo", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (32, 48), (77, 101), (3, 430)])
def test_any_window_gets_the_probabilities_of_the_plain_definition(shape, is_photo, hidden):
    rng = np.random.default_rng(0)
    classifier = random_classifier(
        Plan(0, 1, pixels=np.prod(shape) if is_photo else None), hidden, rng
    )
    view = as_view(rng.integers(0, 256, (*shape, 3), np.uint8))
    expected = plain_probabilities(classifier, view)
    for start, stop in ((0, 1), (0.5, 1), (0.2, 0.3)):
        rows, columns = (range(int(start * side), math.ceil(stop * side)) for side in shape)
        found = classifier.probabilities(classifier.plan.prepare(view), rows, columns)
        assert np.allclose(found, expected[:, rows][..., columns], atol=1e-4)


@pytest.mark.parametrize("unused", [np.s_[::3], np.s_[:40], np.s_[20:], np.s_[:]])
def test_filters_without_weight_change_nothing(unused):
    rng = np.random.default_rng(0)
    classifier = random_classifier(Plan(0, 1), (6,), rng)
    classifier.weights[0][..., unused] = 0
    view = as_view(rng.integers(0, 256, (20, 37, 3), np.uint8))
    found = classifier.probabilities(classifier.plan.prepare(view), range(20), range(37))
    assert np.allclose(found, plain_probabilities(classifier, view), atol=1e-4)


def test_each_level_is_enlarged_bilinearly():
    levels = filter_pyramid(np.random.default_rng(0).random((3, 45, 70), np.float32))
    pixels = np.indices((45, 70)).reshape(2, -1)
    expected = [
        map_coordinates(each, (pixels + 0.5) / 2**n - 0.5, order=1, mode="nearest")
        for n, level in enumerate(levels)
        for each in level
    ]
    assert np.allclose(responses_at(levels, *pixels), expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (4, 7), (5, 6)])
def test_smoothing_and_halving_repeat_the_edges(shape):
    maps = np.random.default_rng(0).random((2, *shape))
    kernel = np.outer([1, 2, 1], [1, 2, 1])[None] / 16
    assert np.allclose(smooth(maps), correlate(maps, kernel, mode="nearest"))
    means = correlate(maps, np.full((1, 2, 2), 0.25), mode="nearest", origin=(0, -1, -1))
    assert np.allclose(halve(maps), means[:, ::2, ::2])
