"""How wrong a mask is, from 0 to 1.

A loss is a function of boolean arrays `(mask, truth)`. If it has a parameter called `unknown` or
`ignored`, it is also told which pixels the prompt left open, or which have no truth. On ignored
pixels `truth` agrees with `mask`, so they are never errors.
Among several classes, it is asked about each in turn.
"""

import inspect
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from segcli.arrays import Bools
from segcli.imaging.morphology import dilate, outline

Loss: TypeAlias = Callable[..., float]
BOUNDARY_TOLERANCE = 2


def grabcut(mask: Bools, truth: Bools, unknown: Bools) -> float:
    """The share of wrong pixels among those that the prompt left open."""
    return _ratio((mask != truth) & unknown, unknown)


def pascal(mask: Bools, truth: Bools, ignored: Bools) -> float:
    """1 − intersection over union."""
    return _ratio(mask != truth, (mask | truth) & ~ignored)


def boundary(mask: Bools, truth: Bools) -> float:
    """1 − the F-measure of the outlines, which match within `BOUNDARY_TOLERANCE` pixels."""
    found, wanted = outline(mask), outline(truth)
    if not found.any() and not wanted.any():
        return float(mask.flat[0] != truth.flat[0])
    precision = _ratio(found & dilate(wanted, BOUNDARY_TOLERANCE), found)
    recall = _ratio(wanted & dilate(found, BOUNDARY_TOLERANCE), wanted)
    return 1 - 2 * precision * recall / (precision + recall or 1)


def _ratio(part: Bools, whole: Bools) -> float:
    return int(np.count_nonzero(part)) / max(int(np.count_nonzero(whole)), 1)


LOSSES: dict[str, Loss] = {"grabcut": grabcut, "pascal": pascal, "boundary": boundary}


def extra_parameters(loss: Loss) -> set[str]:
    return inspect.signature(loss).parameters.keys() & {"unknown", "ignored"}
