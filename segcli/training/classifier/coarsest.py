"""How much detail a classifier can do without. A texture may vanish from a shrunk picture."""

import math
from collections.abc import Sequence

import numpy as np

from segcli.arrays import Bools
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.imaging.resize import resample, resize_values
from segcli.plan.prepared import PreparedImage
from segcli.training.classifier.statistics import Statistics

_ZOOMS = (1 / 1.5, 1 / 2, 1 / 3, 1 / 4)
_SIDE = 160
_LEAST_IOU = 0.6


def coarsest_zoom(classifier: PixelClassifier, pictures: Sequence[Statistics]) -> float:
    """The least share of its working size that a picture can have, and keep most of its objects.

    It is tried on the middle of the picture that has the most objects. 0 means no known limit.
    """
    if classifier.plan.bands or any(len(each.shape) == 3 for each in pictures):
        return 0.0
    fullest = max(pictures, key=lambda each: each.areas[1:].sum() / each.areas.sum())
    image = classifier.plan.prepare(fullest.example.view())
    top, left = (max(side - _SIDE, 0) // 2 for side in image.shape)
    middle = np.moveaxis(image.colours(np.s_[top : top + _SIDE, left : left + _SIDE]), 0, 2)
    shape, limits = middle.shape[:2], (middle.min(), middle.max())

    def objects_at(zoom: float) -> Bools:
        small = resize_values(middle, tuple(max(1, round(zoom * side)) for side in shape))
        return classifier.classify(PreparedImage(resample(small, shape, limits)), np.s_[:, :]) > 0

    whole, kept = objects_at(1), 1.0
    for zoom in _ZOOMS:
        found = objects_at(zoom)
        if np.count_nonzero(found & whole) < _LEAST_IOU * np.count_nonzero(found | whole):
            return round(math.sqrt(kept * zoom), 2)
        kept = zoom
    return 0.0
