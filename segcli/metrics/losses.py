"""How wrong a mask is, from 0 to 1.

A loss is a function of boolean arrays `(mask, truth)`. If it has a parameter called `unknown` or
`ignored`, it is also told which pixels the prompt left open, or which have no truth. On ignored
pixels `truth` agrees with `mask`, so they are never errors.
Among several classes, it is asked about each in turn.

A loss of objects is a function of two arrays `(found, true)` that number them from 1.
"""

import inspect
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from segcli.arrays import Bools, Ints
from segcli.imaging.morphology import dilate, outline
from segcli.metrics.matching import Matching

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


def objects(found: Ints, true: Ints) -> float:
    """1 − object accuracy, which is TP / (TP + FP + FN) as a mean over the IoU thresholds."""
    return float(1 - Matching.of(found, true).accuracies().mean())


def count(found: Ints, true: Ints) -> float:
    """The count's relative error, up to 1."""
    return min(abs(Matching.of(found, true).count_bias()), 1.0)


def _ratio(part: Bools, whole: Bools) -> float:
    return int(np.count_nonzero(part)) / max(int(np.count_nonzero(whole)), 1)


PIXEL_LOSSES: dict[str, Loss] = {"grabcut": grabcut, "pascal": pascal, "boundary": boundary}
OBJECT_LOSSES: dict[str, Loss] = {"objects": objects, "count": count}
LOSSES = PIXEL_LOSSES | OBJECT_LOSSES


def takes_objects(loss: Loss) -> bool:
    """Whether a loss tells touching objects from one, and does not mind how they are numbered.

    A loss of masks fails one test or the other, so a user's function need not declare its kind.
    """
    return _takes_objects(loss) if isinstance(loss, Hashable) else _takes_objects.__wrapped__(loss)


@lru_cache(maxsize=32)
def _takes_objects(loss: Loss) -> bool:
    if loss in PIXEL_LOSSES.values():
        return False
    # The objects differ in size, so that renumbering them changes any sum over the pixels.
    sides = np.arange(5, 11)
    true = np.arange(1, 37, dtype=np.int32).reshape(6, 6).repeat(sides, 0).repeat(sides, 1)
    true = np.pad(true, 8)
    renumbered, merged = np.where(true, 37 - true, 0), true.clip(0, 1)
    extras = {key: np.full(true.shape, key == "unknown") for key in extra_parameters(loss)}
    try:
        same, other, one = (
            float(loss(each.copy(), true.copy(), **extras)) for each in (true, renumbered, merged)
        )
    except Exception:  # The user's function may raise anything, and scoring will report it.
        return False
    return bool(np.isclose(same, other) and not np.isclose(same, one))


def extra_parameters(loss: Loss) -> set[str]:
    return inspect.signature(loss).parameters.keys() & {"unknown", "ignored"}
