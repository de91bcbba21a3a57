"""Cutting a whole picture into classes with no prompt: the look's logits, then a cut, by tiles."""

from functools import partial

import numpy as np

from segcli.arrays import ClassMap, Floats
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
    maps = look.maps_of_new(view)
    if maps.is_substitute:
        # The classes' biases were learned for the classifier that knows a pixel's place.
        weights = np.concatenate([weights[:1], np.ones(look.count), weights[1 + look.count :]])
    settings, shape = fit.cascade.settings, maps.shape
    labels, sureness = np.empty(shape, np.uint8), np.empty(shape, np.float32)
    for tile, padded, core in tiles(shape, settings.tile, settings.tile_overlap):
        picture, logits = maps.colours(padded), maps.logits(padded)
        energy = PottsEnergy.of(fit.cascade.stages[0], picture, logits)
        found = energy.decode(weights)
        labels[tile] = found.reshape(picture.shape[:2])[core]
        chances = softmax(energy.scores(weights) / np.float32(fit.temperatures[0]), axis=0)
        sureness[tile] = chances[found, np.arange(len(found))].reshape(picture.shape[:2])[core]
    whole = resize_classes(labels, view.shape)
    if look.classes:
        return Segmentation(whole > 0, partial(resize, sureness, view.shape), class_map=whole)
    return Segmentation(whole > 0, partial(_object_confidence, whole, labels, sureness))


def _object_confidence(whole: ClassMap, labels: ClassMap, sureness: Floats) -> Floats:
    return confidence_in(whole > 0, resize(np.where(labels, sureness, 1 - sureness), whole.shape))
