"""How much detail a look can do without. A texture may vanish from a smaller copy of a picture."""

import math
from collections.abc import Sequence

import numpy as np

from segcli.arrays import Bools
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.imaging.image import Image
from segcli.imaging.resize import resize_values
from segcli.imaging.view import View
from segcli.plan.plan import Adapted
from segcli.training.classifier.survey import Survey

_ZOOMS = (1 / 1.5, 1 / 2, 1 / 3, 1 / 4)
_SIDE = 160
_LEAST_IOU = 0.6


def coarsest_zoom(look: PixelClassifier, surveys: Sequence[Survey]) -> float:
    """The least share of its working size that a picture can have, and keep most of its objects.

    It is tried on the middle of the picture that has the most objects. 0 means no known limit.
    """
    view = max(surveys, key=lambda each: each.areas[1:].sum() / each.areas.sum()).example.view()
    top, left = (max(side - _SIDE, 0) // 2 for side in look.plan.shape(view.shape))
    window = np.moveaxis(
        look.plan.colours(view, np.s_[top : top + _SIDE, left : left + _SIDE]), 0, 2
    )
    plain = look.reframed(Adapted(0, 1, size=window.shape[:2]))

    def objects_at(zoom: float) -> Bools:
        shape = tuple(max(1, round(zoom * side)) for side in window.shape[:2])
        small = View(np.zeros((*shape, 3), np.uint8), Image(resize_values(window, shape)))
        return np.asarray(plain.class_logits(small, np.s_[:, :]).argmax(axis=0) > 0)

    whole, kept = objects_at(1), 1.0
    for zoom in _ZOOMS:
        found = objects_at(zoom)
        if np.count_nonzero(found & whole) < _LEAST_IOU * np.count_nonzero(found | whole):
            return round(math.sqrt(kept * zoom), 2)
        kept = zoom
    return 0.0
