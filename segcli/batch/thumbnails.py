"""Small JPEGs of one scored picture, made where it was scored."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from segcli.arrays import FOREGROUND, UNKNOWN, Bools
from segcli.imaging.overlay import overlay, show_errors, show_marks
from segcli.io.images.encoding import jpeg
from segcli.prompts.marks import as_labels
from segcli.training.scoring import Comparison

_SIDE = 320


class Thumbnails(NamedTuple):
    picture: bytes
    prompt: bytes
    rows: dict[str, tuple[bytes, bytes]]  # each row's mask and errors


def thumbnails(comparison: Comparison) -> Thumbnails:
    image, marks, truth = Image.fromarray(comparison.picture), comparison.marks, comparison.truth
    image.thumbnail((_SIDE, _SIDE))
    small = np.asarray(image)

    def shrink(region: Bools, least: float = 0.2) -> Bools:
        """A low threshold keeps thin strokes and thin errors in view."""
        cover = Image.fromarray(as_labels(region)).resize(image.size, Image.Resampling.BOX)
        return np.asarray(cover) > 255 * least

    def drawn(mask: Bools) -> tuple[bytes, bytes]:
        missed, surplus = truth.foreground & ~mask, mask & ~truth.foreground & ~truth.ignored
        errors = show_errors(small, shrink(missed), shrink(surplus))
        return jpeg(overlay(small, shrink(mask, 0.5))), jpeg(errors)

    small_marks = as_labels(shrink(marks == FOREGROUND), ~shrink(marks != UNKNOWN))
    rows = {row: drawn(mask) for row, mask in comparison.masks.items()}
    return Thumbnails(jpeg(small), jpeg(show_marks(small, small_marks)), rows)
