"""The live classifier: a small perceptron on the filters, fitted anew after each stroke."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import structs

from segcli.arrays import VOID, Bools, ClassMap, Floats, Ints
from segcli.classifiers.perceptrons import Layers, run_layers
from segcli.decoders.segmentation import Segmentation
from segcli.imaging.pyramid import STRIDE, responses_at, smooth
from segcli.imaging.resize import resize
from segcli.imaging.view import View
from segcli.plan.plan import Plan
from segcli.plan.prepared import CHANNELS
from segcli.prompts.drawing import Drawing
from segcli.training.classifier.measures import Measures, plan_at_full_size
from segcli.training.classifier.perceptron import TrainingSet, fit_perceptron
from segcli.training.classifier.pixels import TURNS, noisy, relit

_MOST_PIXELS = 1_100_000
"""A larger picture is shrunk to this size for its filters."""
_PIXELS_A_STROKE, _UNMARKED, _MOST_MARKED = 100, 3000, 6000
_HIDDEN, _VISITS = (32,), 22_000
_TRUST = (1, 1, 1, 0.5, 0.3, 0.15)
"""For each level of filters. A few strokes are easily told apart by their wide surroundings alone,
so those get more noise."""
_NOISE, _SMOOTHING = 3.5, 1.0
_MARKED_A_GUESS = 3
_VARIANTS, _STRENGTH, _CROP = 12, 0.6, 160


class Sample(NamedTuple):
    """Each pixel has a row of the filters' responses."""

    marked: Floats
    classes: ClassMap
    unmarked: Floats
    trust: Floats
    """It has a value for each response, which is 0 for those that are not used."""
    gains: Floats
    offsets: Floats
    """Each row of these says how the responses would change with another exposure or focus."""


@dataclass(frozen=True, eq=False)
class Filtered:
    plan: Plan
    levels: list[Floats]
    crop: Floats
    """These are the colours of the picture's middle."""

    @cached_property
    def variants(self) -> tuple[Floats, Floats]:
        return _variants(self.crop, self.plan)


def plan_for(view: View) -> Plan:
    plan = plan_at_full_size([Measures.of(view, np.full(view.shape, VOID, np.uint8))])
    return plan if plan.bands else structs.replace(plan, channels=(1, CHANNELS))


def filters_of(view: View, plan: Plan) -> Filtered:
    pixels = math.prod(plan.shape(view.image.shape, view.image.geometry))
    own = structs.replace(plan, zoom=min(math.sqrt(_MOST_PIXELS / pixels), 1))
    colours = own.prepare(view).colours(np.s_[:, :])
    top, left = (max(side - _CROP, 0) // 2 for side in colours.shape[1:])
    crop = colours[:, top : top + _CROP, left : left + _CROP].copy()
    return Filtered(plan, own.filters(colours), crop)


def sample_of(filtered: Filtered, drawing: Drawing) -> Sample:
    """Draw as many pixels from a short stroke as from a long one."""
    filters = filtered.levels
    rng, shape, strokes = np.random.default_rng(0), filters[0].shape[1:], drawing.strokes
    places, classes = [np.zeros((0, 2), int)], []
    for step in drawing.lessons:
        window, pixels = drawing.patch(step)
        own = np.argwhere(pixels & (strokes[window] == step.edit.label))
        if len(own):
            places.append(rng.choice(own, _PIXELS_A_STROKE) + [span.start for span in window])
            classes += [step.edit.label] * _PIXELS_A_STROKE
    marked = ((np.concatenate(places) + 0.5) * shape / drawing.shape).astype(int)
    rows = (
        responses_at(filters, *e.T).T for e in (marked, rng.integers(shape, size=(_UNMARKED, 2)))
    )
    trust = np.repeat(np.array(_TRUST, np.float32), [*map(len, filters)]) * _isotropic(
        filtered.plan
    )
    return Sample(next(rows), np.array(classes, np.uint8), next(rows), trust, *filtered.variants)


def fit(samples: Sequence[Sample], class_count: int) -> Layers | None:
    """There is nothing to fit until the strokes show two classes.

    People draw on what is hardest, and so on what is unusual. To keep the usual in view, unmarked
    pixels join the strokes, each with the class of the marked pixel that it is most like.
    """
    marked, classes, unmarked, _, gains, offsets = map(np.concatenate, zip(*samples, strict=True))
    if len(np.unique(classes)) < 2:
        return None
    rng, trust = np.random.default_rng(0), samples[0].trust
    own = rng.permutation(len(classes))[:_MOST_MARKED]
    marked, classes, unmarked = marked[own], classes[own], unmarked[:: len(samples)]
    guesses = classes[_nearest(unmarked, marked, trust)]
    own = rng.integers(len(classes), size=_MARKED_A_GUESS * len(guesses))
    rows = np.vstack([marked[own], unmarked])
    variant = rng.integers(len(gains), size=len(rows))
    inputs = np.pad((rows * gains[variant] + offsets[variant]) * (trust > 0), [(0, 0), (0, TURNS)])
    pixels = TrainingSet(inputs, np.append(classes[own], guesses), 0, _VISITS)
    spread = np.pad(_NOISE / np.where(trust > 0, trust, np.inf), (0, TURNS))
    weights, biases = fit_perceptron(class_count, _HIDDEN, spread, pixels)
    return tuple(each[None] for each in weights), tuple(each[None] for each in biases)


def classified(layers: Layers, filtered: Filtered, view: View) -> Segmentation:
    filters = filtered.levels
    height, width = filters[0].shape[1:]
    found = run_layers(layers, filters, range(height), range(width))
    blurred = (cv2.GaussianBlur(each, (0, 0), _SMOOTHING) for each in found)
    odds = np.array([resize(np.asarray(each), view.shape) for each in blurred])
    labels = odds.argmax(axis=0).astype(np.uint8)
    names = tuple(map(str, range(len(odds))))
    return Segmentation(labels, None, names, find_confidence=odds.max(axis=0).copy).within(
        view.valid
    )


def _variants(colours: Floats, plan: Plan) -> tuple[Floats, Floats]:
    """How each response's mean and spread move on relit, sharpened and noisy copies of a crop.

    Other pictures differ in just these ways, and filtering whole copies would take too long.
    """
    rng, moments = np.random.default_rng(0), []
    for strength in np.linspace(0, _STRENGTH, _VARIANTS):
        copy = relit(colours, strength, rng, plan)
        copy += rng.normal(0, 2 * strength) * (copy - smooth(copy))
        levels = plan.filters(noisy(copy, rng) if strength else copy)
        moments.append(np.hstack([[e.mean(axis=(1, 2)), e.std(axis=(1, 2))] for e in levels]))
    means, spreads = np.swapaxes(moments, 0, 1)
    gains = ((spreads + 1e-6) / (spreads[0] + 1e-6)).clip(0.25, 4)
    return gains, means - gains * means[0]


@lru_cache(4)
def _isotropic(plan: Plan) -> Bools:
    """Which responses turn with the picture. A few strokes would teach their own directions."""
    planes = len(plan.bands) if plan.bands else CHANNELS
    noise = np.random.default_rng(0).random((planes, 4 * STRIDE, 4 * STRIDE), np.float32)
    upright, turned = (plan.filters(np.rot90(noise, n, (1, 2)).copy()) for n in (0, 1))
    pairs = zip(upright, turned, strict=True)
    alike = (np.isclose(np.rot90(first, 1, (1, 2)), second, 0.01, 1e-5) for first, second in pairs)
    return np.concatenate([each.all(axis=(1, 2)) for each in alike])


def _nearest(points: Floats, others: Floats, weights: Floats) -> Ints:
    scale = weights / (points.std(axis=0) + others.std(axis=0) + np.float32(1e-4))
    own, theirs = ((each - points.mean(axis=0)) * scale for each in (points, others))
    return np.asarray((np.square(theirs).sum(axis=1) - 2 * own @ theirs.T).argmin(axis=1))
