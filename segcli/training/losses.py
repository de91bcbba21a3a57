"""How wrong a mask is, from 0 to 1.

A loss is a function of boolean arrays `(mask, truth)`. If it has a parameter called `unknown` or
`ignored`, it is also told which pixels the prompt left open, or which have no truth. On ignored
pixels `truth` agrees with `mask`, so they are never errors.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Self, TypeAlias

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Floats, Labels, Window
from segcli.errors import InputError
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


@dataclass(frozen=True, eq=False)
class Truth:
    """The right answer to one prompt, under one convention for mixed pixels."""

    foreground: Bools
    ignored: Bools
    unknown: Bools

    @classmethod
    def of(cls, labels: Labels, marks: Labels, mixed: str = "ignore") -> Self:
        is_mixed = labels == UNKNOWN
        foreground = (labels == FOREGROUND) | (is_mixed & (mixed == "foreground"))
        ignored = is_mixed & (mixed == "ignore")
        return cls(foreground, ignored, (marks == UNKNOWN) & ~ignored)

    def soft(self, window: Window) -> Floats:
        """1 on the foreground, 0 on the background and ½ where there is no truth."""
        return self.foreground[window] + self.ignored[window] * np.float32(0.5)

    def score(self, loss: Loss, mask: Bools) -> float:
        name = getattr(loss, "__name__", repr(loss))
        truth = self.foreground | (mask & self.ignored)
        # Copies, because a user's function may work in place.
        extras = {key: getattr(self, key).copy() for key in extra_parameters(loss)}
        try:
            value = loss(mask.copy(), truth, **extras)
        except Exception as error:  # the user's function may raise anything
            raise InputError(f"the loss {name} failed: {error!r}") from error
        if not isinstance(value, Real | np.bool_) or not 0 <= value <= 1:
            shown = value if np.ndim(value) == 0 else "an array"
            raise InputError(f"the loss {name} returned {shown}; it must be a number in [0, 1]")
        return float(value)

    def brier(self, probability: Floats) -> float:
        """The mean squared error of P(foreground), over the pixels that the prompt left open."""
        errors = probability[self.unknown] - self.foreground[self.unknown].astype(float)
        return float(errors @ errors / max(len(errors), 1))
