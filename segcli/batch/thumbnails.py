"""Small JPEGs of one scored picture, made where it was scored."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, ClassMap
from segcli.imaging.classes import resize_classes
from segcli.imaging.overlay import overlay, show_errors, show_marks
from segcli.io.images.encoding import jpeg
from segcli.prompts.marks import as_labels
from segcli.training.scoring import Comparison
from segcli.training.truth import ClassTruth

_SIDE = 320


class Thumbnails(NamedTuple):
    picture: bytes
    given: bytes  # the prompt or, where there is none, the truth
    rows: dict[str, tuple[bytes, bytes]]  # each row's mask and errors


def thumbnails(comparison: Comparison, is_prompted: bool) -> Thumbnails:
    image, marks, truth = Image.fromarray(comparison.picture), comparison.marks, comparison.truth
    image.thumbnail((_SIDE, _SIDE))
    small = np.asarray(image)

    def shrink(region: Bools, least: float = 0.2) -> Bools:
        """A low threshold keeps thin strokes and thin errors in view."""
        cover = Image.fromarray(as_labels(region)).resize(image.size, Image.Resampling.BOX)
        return np.asarray(cover) > 255 * least

    def shown(mask: Bools | ClassMap) -> bytes:
        if mask.dtype == bool:
            return jpeg(overlay(small, shrink(mask > 0, 0.5)))
        return jpeg(overlay(small, resize_classes(mask.astype(np.uint8), small.shape[:2])))

    def errors(mask: Bools | ClassMap) -> bytes:
        right = truth.of_being_right(mask)
        wrong = ~right.foreground & ~right.ignored
        return jpeg(show_errors(small, shrink(wrong & (mask == 0)), shrink(wrong & (mask > 0))))

    if is_prompted:
        small_marks = as_labels(shrink(marks == FOREGROUND), ~shrink(marks != UNKNOWN))
        given = jpeg(show_marks(small, small_marks))
    else:
        given = shown(truth.classes if isinstance(truth, ClassTruth) else truth.foreground)
    rows = {row: (shown(mask), errors(mask)) for row, mask in comparison.masks.items()}
    return Thumbnails(jpeg(small), given, rows)
