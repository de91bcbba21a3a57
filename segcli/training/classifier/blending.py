"""Joining a network's classifier to a local one, as far as held-out labels favour that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Ints, Shape, Window
from segcli.classifiers.blend import Blend, blended
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.imaging.resize import resize, resize_labels
from segcli.imaging.sampling import crop, rarity_of
from segcli.imaging.tiles import clipped
from segcli.imaging.view import View
from segcli.imaging.zones import class_probabilities
from segcli.plan.prepared import PreparedImage
from segcli.training.classifier.folds import HeldOut
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.targets import targets_of
from segcli.training.examples import valid_classes
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_SIDES = {2: 512, 3: 64}
_MOST_VALUES = 50_000
"""A picture's pixels are thinned out until they have about this many probabilities."""
_SCALINGS, _SHARPNESS = 20, 4
"""Probabilities to this power add up to about the areas where each class is the likeliest."""


class Trial(NamedTuple):
    """How the blends did on held-out labels. Each array has a value for each local share."""

    entropies: Floats
    """The cross-entropy of the classifiers' targets."""
    errors: Floats
    """1 − IoU, as a mean over the classes but the first."""


def tried(
    network: LearnedClassifier,
    local: LearnedClassifier,
    shares: Sequence[float],
    workers: Workers,
    monitor: Monitor,
) -> Trial:
    """Score the blends in one window of each picture that the network holds out."""
    unseen = {each.example.name: each.classifier for each in local.held_out}
    tasks = [
        _Pair(each, unseen[name], network.windows.get(name))
        for each in network.held_out
        if (name := each.example.name) in network.windows or not network.windows
    ]
    found = monitor.all(workers.map(_sample, tasks), len(tasks), "Comparing")
    pixels = _Sample(*(np.concatenate(each, axis=-1) for each in zip(*found, strict=True)))
    entropies, errors = [], []
    for blend in (blended(pixels.network, pixels.local, share) for share in shares):
        entropies.append(-pixels.weights @ np.log(blend[pixels.targets, np.arange(blend.shape[1])]))
        blend = class_probabilities(blend) if network.classifier.plan.objects else blend
        errors.append(_error(blend, pixels.classes, pixels.weights))
    return Trial(np.array(entropies), np.array(errors))


def with_local(
    network: LearnedClassifier, local: LearnedClassifier, share: float
) -> LearnedClassifier:
    """Both must have learned for one plan."""
    if not share:
        return network
    field: dict[str, Any] = {
        "local" if local.classifier.plan.objects else "perceptrons": local.classifier
    }
    finished = replace(cast(Blend, network.classifier), **field, local_share=share)
    unseen = {each.example.name: each.classifier for each in local.held_out}

    def joined(own: HeldOut) -> HeldOut:
        pair = own.classifier, unseen[own.example.name]
        return own._replace(classifier=_Joined(finished.classes, finished.plan, *pair, share))

    return replace(network, classifier=finished, held_out=[*map(joined, network.held_out)])


@dataclass(frozen=True, eq=False)
class _Joined(PixelClassifier):
    """The blend of two held-out classifiers, which need not be of the sorts that a model saves."""

    network: PixelClassifier
    local: PixelClassifier
    share: float
    checkpoint: ClassVar[None] = None

    def probabilities(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        own, other = (e.probabilities(image, rows, columns) for e in (self.network, self.local))
        return blended(own, other, self.share)

    def in_stack(self, image: PreparedImage, slices: range, rows: range, columns: range) -> Floats:
        own, other = (e.in_stack(image, slices, rows, columns) for e in (self.network, self.local))
        return blended(own, other, self.share)

    def block_of_stack(self, image: PreparedImage) -> Shape:
        return self.network.block_of_stack(image)


class _Pair(NamedTuple):
    picture: HeldOut
    local: PixelClassifier
    window: Window | None

    def __str__(self) -> str:
        return str(self.picture.example)


class _Sample(NamedTuple):
    """Labelled pixels, which lie along the last axis of each array."""

    network: Floats
    local: Floats
    targets: ClassMap
    classes: ClassMap
    weights: Floats
    """Each stands for so many."""


def _sample(pair: _Pair) -> _Sample:
    example, network, rng = pair.picture.example, pair.picture.classifier, np.random.default_rng(0)
    view = example.view()
    targets = targets_of(example, view, network.plan)
    evenly = rarity_of(np.ones(network.outputs))
    window = pair.window or crop(targets, evenly, _SIDES[targets.ndim], rng)
    classes = resize_labels(valid_classes(example, view), targets.shape)[window]
    both = [_seen_by(each, view, window, targets.shape) for each in (network, pair.local)]
    known = np.flatnonzero((targets := targets[window]) != VOID)
    drawn = rng.permutation(known)[: _MOST_VALUES // network.outputs]
    own, other = (each.reshape(len(each), -1)[:, drawn] for each in both)
    weights = np.full(len(drawn), len(known) / max(len(drawn), 1))
    return _Sample(own, other, targets.take(drawn), classes.take(drawn), weights)


def _seen_by(classifier: PixelClassifier, view: View, window: Window, shape: Shape) -> Floats:
    """Its probabilities in a window of the picture at this shape, which need not be its own."""
    image, window = classifier.plan.prepare(view), clipped(window, shape)
    own = [
        slice(span.start * side // other, -(-span.stop * side // other))
        for span, side, other in zip(window, image.shape, shape, strict=True)
    ]
    if len(shape) == 3:  # `in_window` would work out whole blocks.
        found = classifier.in_stack(image, *(range(each.start, each.stop) for each in own))
    else:
        found = classifier.in_window(image, tuple(own))
    return np.array([resize(each, tuple(e.stop - e.start for e in window)) for each in found])


def _error(probabilities: Floats, classes: ClassMap, weights: Floats) -> float:
    """A decoder learns how far to favour each class, so each is first scaled to its true area."""

    def areas(labels: Ints, counted: Floats = weights) -> Floats:
        return np.bincount(labels, counted, len(probabilities)).astype(float)

    true, scaled = areas(classes), (probabilities + np.float32(1e-4)) ** _SHARPNESS
    for _ in range(_SCALINGS):
        scaled /= scaled.sum(axis=0)
        scaled *= (true / (scaled @ weights + 1e-9)).clip(1e-3, 1e3)[:, None]
    found = scaled.argmax(axis=0)
    common = areas(classes, weights * (found == classes))
    present = np.flatnonzero(true[1:]) + 1
    misses = 1 - common[present] / (true + areas(found) - common)[present]
    return float(misses.mean()) if len(misses) else 0.0
