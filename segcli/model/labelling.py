"""Cutting a whole picture into classes with no prompt: the look's logits, then a cut, by tiles."""

from functools import partial

import numpy as np

from segcli.arrays import ClassMap, Floats, Picture, Window
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.imaging.classes import resize_classes
from segcli.imaging.filters import softmax
from segcli.imaging.resize import resize
from segcli.imaging.tiles import tiles
from segcli.imaging.view import View
from segcli.model.cascade import Fit
from segcli.model.confidence import confidence_in
from segcli.model.potts import PottsEnergy
from segcli.model.segmentation import Segmentation


def label_picture(view: View, look: PixelClassifier, fit: Fit, weights: Floats) -> Segmentation:
    is_for_photos, look = look.plan.pixels, look.for_picture(view)
    if is_for_photos and not look.plan.pixels:
        # The classes' biases were learned for the classifier that knows a pixel's place.
        weights = np.concatenate([weights[:1], np.ones(look.count), weights[1 + look.count :]])
    settings, shape = fit.cascade.settings, look.plan.values(view).shape[:2]
    labels, sureness = np.empty(shape, np.uint8), np.empty(shape, np.float32)
    for tile, padded, core in tiles(shape, settings.tile, settings.tile_overlap):
        picture, logits = evidence_in(view, look, padded)
        energy = PottsEnergy.of(fit.cascade.stages[0], picture, logits)
        found = energy.decode(weights)
        labels[tile] = found.reshape(picture.shape[:2])[core]
        chances = softmax(energy.scores(weights) / np.float32(fit.temperatures[0]), axis=0)
        sureness[tile] = chances[found, np.arange(len(found))].reshape(picture.shape[:2])[core]
    whole = resize_classes(labels, view.shape)
    if look.classes:
        return Segmentation(whole > 0, partial(resize, sureness, view.shape), class_map=whole)
    return Segmentation(whole > 0, partial(_object_confidence, whole, labels, sureness))


def evidence_in(view: View, look: PixelClassifier, window: Window) -> tuple[Picture, Floats]:
    """A window at the working size: its picture, in the levels of the whole set, and its logits."""
    levels = 255 * np.moveaxis(look.plan.colours(view, window), 0, 2).clip(0, 1) + 0.5
    return np.ascontiguousarray(levels, np.uint8), look.class_logits(view, window)


def _object_confidence(whole: ClassMap, labels: ClassMap, sureness: Floats) -> Floats:
    return confidence_in(whole > 0, resize(np.where(labels, sureness, 1 - sureness), whole.shape))
