"""Recognising a prediction that serves as a true mask, after it has lost its record.

A model repeats its own prediction pixel for pixel. It may also match a person's mask exactly, but
only where the picture shows a crisp edge. Elsewhere, no two outlines agree to the pixel by chance.
"""

import zlib
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, ClassMap, Picture
from segcli.imaging.excerpts import as_sheet

_LEAST_STEPS, _LEAST_SHARE = 50, 0.1


class Outline(NamedTuple):
    checksum: int
    steps: int
    """The outline's length, in pairs of neighbouring pixels with different labels."""
    unexplained: int
    """How many steps there are across which the picture changes no more than beside them."""


def outline_of(picture: Picture, labels: ClassMap, unknown: Bools) -> Outline:
    """Measure the outline among the `unknown` pixels alone, since a prompt dictates the others."""
    picture, labels, unknown = (
        picture.reshape(-1, *picture.shape[-2:]),
        as_sheet(labels),
        as_sheet(unknown),
    )
    down = _unexplained(picture, labels, unknown)
    across = _unexplained(picture.swapaxes(0, 1), labels.T, unknown.T)
    checksum = zlib.crc32(labels.tobytes())
    return Outline(checksum, len(down) + len(across), int(down.sum() + across.sum()))


def are_copies(outlines: Collection[Outline]) -> bool:
    """Whether a model can have matched these different pictures only by drawing their truths.

    An outline that several of them share is no evidence: a model can learn a fixed place.
    """
    counts = Counter(each.checksum for each in outlines)
    own = [each for each in outlines if counts[each.checksum] == 1]
    steps, unexplained = sum(each.steps for each in own), sum(each.unexplained for each in own)
    return unexplained >= max(_LEAST_STEPS, _LEAST_SHARE * steps)


def _unexplained(picture: Picture, labels: ClassMap, unknown: Bools) -> Bools:
    """Whether the picture lacks an edge, at each step of the outline from one row to the next."""
    is_step = labels[1:] != labels[:-1]
    is_alone = is_step[1:-1] & ~is_step[:-2] & ~is_step[2:] & unknown[1:-2] & unknown[2:-1]
    rows, columns = np.nonzero(is_alone)
    colours = picture[rows + np.arange(4)[:, None], columns].astype(float)
    before, across, after = np.linalg.norm(np.diff(colours, axis=0), axis=2)
    is_weak: Bools = across <= np.maximum(before, after)
    return is_weak
