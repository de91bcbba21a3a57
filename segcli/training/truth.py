"""The right answer for a picture, and scoring a result against it."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, VOID, Bools, Bytes, ClassMap, Floats, Ints, Window
from segcli.errors import InputError
from segcli.training.losses import Loss, extra_parameters, grabcut, pascal


@dataclass(frozen=True, eq=False)
class Truth:
    """The right answer to one prompt, under one convention for mixed pixels."""

    foreground: Bools
    ignored: Bools
    unknown: Bools

    @classmethod
    def of(
        cls, labels: Bytes, marks: Bytes, mixed: str = "ignore", valid: Bools | None = None
    ) -> Self:
        """Pixels that are not `valid` are ignored, whatever their label."""
        is_mixed = labels == UNKNOWN
        foreground = (labels == FOREGROUND) | (is_mixed & (mixed == "foreground"))
        ignored = is_mixed & (mixed == "ignore")
        if valid is not None:
            foreground, ignored = foreground & valid, ignored | ~valid
        return cls(foreground, ignored, (marks == UNKNOWN) & ~ignored)

    def soft(self, window: Window) -> Floats:
        """1 on the foreground, 0 on the background and ½ where there is no truth."""
        return self.foreground[window] + self.ignored[window] * np.float32(0.5)

    def score(self, loss: Loss, mask: Bools | ClassMap) -> float:
        mask = mask.astype(
            bool
        )  # a copy, like the others, since a user's function may work in place
        name = getattr(loss, "__name__", repr(loss))
        truth = self.foreground | (mask & self.ignored)
        extras = {key: getattr(self, key).copy() for key in extra_parameters(loss)}
        try:
            value = loss(mask, truth, **extras)
        except Exception as error:  # the user's function may raise anything
            raise InputError(f"the loss {name} failed: {error!r}") from error
        if not isinstance(value, Real | np.bool_) or not 0 <= value <= 1:
            shown = value if np.ndim(value) == 0 else "an array"
            raise InputError(f"the loss {name} returned {shown}; it must be a number in [0, 1]")
        return float(value)

    def of_being_right(self, mask: Bools | ClassMap) -> Self:
        """Its foreground is where the mask is right."""
        return replace(self, foreground=self.foreground == (mask > 0))

    def brier(self, probability: Floats) -> float:
        """The mean squared error of P(foreground), over the pixels that the prompt left open."""
        errors = probability[self.unknown] - self.foreground[self.unknown].astype(float)
        return float(errors @ errors / max(len(errors), 1))


@dataclass(frozen=True, eq=False)
class ClassTruth:
    """The right answer where there are `count` classes. Void is always ignored."""

    classes: ClassMap
    count: int

    @cached_property
    def unknown(self) -> Bools:
        known: Bools = self.classes != VOID
        return known

    def confusion(self, labels: Bools | ClassMap) -> Ints:
        """Pixels by their true class, then by the one that they were given."""
        pairs = self.classes * np.uint16(self.count) + labels
        return np.bincount(pairs.ravel(), minlength=self.count**2)[: self.count**2].reshape(
            self.count, -1
        )

    def score(self, loss: Loss, labels: Bools | ClassMap) -> float:
        """A loss's mean over the classes that either side holds, each taken as the object.

        The GrabCut loss stays the share of wrong pixels.
        """
        confusion = self.confusion(labels)
        held = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
        if not len(held):
            return 0.0
        if loss is grabcut:
            return float(1 - confusion.trace() / confusion.sum())
        if loss is pascal:  # the same, without a pass over the picture for each class
            return float(1 - class_ious(confusion)[held].mean())
        truths = (Truth(self.classes == each, ~self.unknown, self.unknown) for each in held)
        return float(
            np.mean([t.score(loss, labels == n) for t, n in zip(truths, held, strict=True)])
        )

    def of_being_right(self, labels: Bools | ClassMap) -> Truth:
        return Truth(labels == self.classes, ~self.unknown, self.unknown)


def truth_of(classes: ClassMap, names: tuple[str, ...]) -> Truth | ClassTruth:
    """With no prompt."""
    if names:
        return ClassTruth(classes, len(names))
    return Truth(classes == 1, classes == VOID, classes != VOID)


def class_ious(confusion: Ints) -> Floats:
    """NaN for a class that neither side holds."""
    both = confusion.diagonal()
    either = confusion.sum(axis=0) + confusion.sum(axis=1) - both
    ious: Floats = both / np.where(either, either, np.nan)
    return ious
