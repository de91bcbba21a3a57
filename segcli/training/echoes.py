"""Recognising a prediction that serves as a true mask, after it has lost its record.

A model repeats its own prediction pixel for pixel. It may also match a person's mask exactly, but
only where the picture shows a crisp edge. Elsewhere, no two outlines agree to the pixel by chance.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from segcli.arrays import Bools, ClassMap, Picture

_LEAST_STEPS, _LEAST_SHARE = 100, 0.1


class Outline(NamedTuple):
    """Its length, in pairs of neighbouring pixels with different labels."""

    steps: int
    unexplained: int
    """Those across which the picture changes no more than it does right beside them."""


def outline_of(picture: Picture, labels: Bools | ClassMap, unknown: Bools) -> Outline:
    """Only among the `unknown` pixels, since a prompt dictates the others."""
    down = _downwards(picture, labels, unknown)
    across = _downwards(picture.swapaxes(0, 1), labels.T, unknown.T)
    return Outline(down.steps + across.steps, down.unexplained + across.unexplained)


def are_echoes(outlines: Collection[Outline]) -> bool:
    """Whether a model can have matched all of these exactly only because it drew them itself."""
    steps, unexplained = sum(o.steps for o in outlines), sum(o.unexplained for o in outlines)
    return unexplained >= max(_LEAST_STEPS, _LEAST_SHARE * steps)


def _downwards(picture: Picture, labels: Bools | ClassMap, unknown: Bools) -> Outline:
    is_step = labels[1:] != labels[:-1]
    is_alone = is_step[1:-1] & ~is_step[:-2] & ~is_step[2:] & unknown[1:-2] & unknown[2:-1]
    rows, columns = np.nonzero(is_alone)
    colours = picture[rows + np.arange(4)[:, None], columns].astype(float)
    before, across, after = np.linalg.norm(np.diff(colours, axis=0), axis=2)
    return Outline(len(rows), int(np.count_nonzero(across <= np.maximum(before, after))))
