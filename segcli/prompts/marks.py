"""Marks: maps of which pixels are sure background, sure foreground or still open."""

import numpy as np
from PIL import Image

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bools, Labels, Shape
from segcli.imaging.morphology import dilate
from segcli.imaging.resize import resize_labels


def as_labels(foreground: Bools, unknown: Bools | None = None) -> Labels:
    labels: Labels = foreground * np.uint8(FOREGROUND)
    if unknown is not None:
        labels[unknown] = UNKNOWN
    return labels


def impose_marks(marks: Labels, mask: Bools) -> Bools:
    """The mask wherever the marks leave it a choice."""
    obedient: Bools = (marks == FOREGROUND) | (mask & (marks == UNKNOWN))
    return obedient


def shrink_marks(marks: Labels, shape: Shape) -> Labels:
    """A cell takes the mark at its centre, and a stroke too thin to hit one survives as well."""
    if marks.shape == shape:
        return marks
    small = resize_labels(marks, shape)
    for label in (BACKGROUND, FOREGROUND):
        image = Image.fromarray((marks == label).astype(np.float32))
        touched = np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BOX)) > 0
        small[touched & ~dilate(small == label, 1)] = label
    return small
