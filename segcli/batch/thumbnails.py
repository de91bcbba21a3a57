"""Small JPEGs of one scored picture, made where it was scored."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from segcli.arrays import FOREGROUND, UNKNOWN, Bools
from segcli.imaging.classes import resize_classes
from segcli.imaging.labels import Labels
from segcli.imaging.overlay import overlay, show_errors, show_marks
from segcli.io.images.encoding import jpeg
from segcli.prompts.marks import as_labels
from segcli.training.scoring import Comparison

_SIDE, _LEAST_COVER = 320, 0.2


class Thumbnails(NamedTuple):
    picture: bytes
    given: bytes
    """The prompt or, where there is none, the truth."""
    rows: dict[str, tuple[bytes, bytes]]
    """Each row's mask, and its errors."""


def thumbnails(comparison: Comparison, is_prompted: bool) -> Thumbnails:
    image, marks, truth = Image.fromarray(comparison.picture), comparison.marks, comparison.truth
    image.thumbnail((_SIDE, _SIDE))
    small = np.asarray(image)

    def shrink(region: Bools) -> Bools:
        """A low threshold keeps thin strokes and thin errors in view."""
        cover = Image.fromarray(as_labels(region)).resize(image.size, Image.Resampling.BOX)
        return np.asarray(cover) > 255 * _LEAST_COVER

    def shown(labels: Labels) -> bytes:
        class_map = resize_classes(labels.class_map, small.shape[:2])
        return jpeg(overlay(small, Labels(class_map, classes=labels.classes)))

    def errors(labels: Labels) -> bytes:
        wrong = truth.errors(labels.class_map)
        return jpeg(show_errors(small, shrink(wrong & ~labels.mask), shrink(wrong & labels.mask)))

    if is_prompted:
        small_marks = as_labels(shrink(marks == FOREGROUND), ~shrink(marks != UNKNOWN))
        given = jpeg(show_marks(small, small_marks))
    else:
        class_map = truth.class_map if truth.classes else truth.foreground.view(np.uint8)
        given = shown(Labels(class_map, classes=truth.classes))
    rows = {row: (shown(each), errors(each)) for row, each in comparison.labels.items()}
    return Thumbnails(jpeg(small), given, rows)
