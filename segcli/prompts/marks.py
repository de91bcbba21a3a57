"""Marks: maps of which pixels are sure background, sure foreground or still open."""

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bools, Bytes, Shape
from segcli.imaging.morphology import dilate
from segcli.imaging.resize import extremes, resize_labels


def as_labels(foreground: Bools, unknown: Bools | None = None) -> Bytes:
    labels: Bytes = foreground * np.uint8(FOREGROUND)
    if unknown is not None:
        np.copyto(labels, UNKNOWN, where=unknown)
    return labels


def impose_marks(marks: Bytes, mask: Bools) -> Bools:
    """Return the mask on the open pixels, and the marks everywhere else."""
    obedient: Bools = marks == UNKNOWN
    obedient &= mask
    obedient |= marks == FOREGROUND
    return obedient


def shrink_marks(marks: Bytes, shape: Shape) -> Bytes:
    """A cell takes the mark at its centre, and a stroke too thin to hit one survives as well."""
    if marks.shape == shape:
        return marks
    small = resize_labels(marks, shape)
    for label, extreme in ((BACKGROUND, np.minimum), (FOREGROUND, np.maximum)):
        touched = extremes(marks, shape, extreme) == label
        small[touched & ~dilate(small == label, 1)] = label
    return small
