"""The right answer for a picture, and scoring labels against it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from segcli.arrays import (
    UNKNOWN,
    VOID,
    Bools,
    Bytes,
    ClassMap,
    Floats,
    Generator,
    Ints,
    Shape,
    Window,
)
from segcli.errors import InputError
from segcli.imaging.classes import histogram
from segcli.imaging.components import consecutive, mostly_within, numbered_components
from segcli.imaging.resize import resize_labels
from segcli.imaging.sampling import crop, rarity_of
from segcli.metrics.losses import Loss, extra_parameters, grabcut, pascal, takes_objects


@dataclass(frozen=True, eq=False)
class Truth:
    """True classes. Void pixels are never scored."""

    class_map: ClassMap
    classes: tuple[str, ...] = ()
    """The names of the classes to score. With none, every class but the first is the object."""
    marks: Bytes | None = None
    """The pixels that a prompt decided."""
    numbers: Ints | None = None
    """The true objects, numbered from 1, if the labels tell them apart."""

    @classmethod
    def of(
        cls,
        class_map: ClassMap,
        classes: tuple[str, ...],
        marks: Bytes,
        valid: Bools | None,
        numbers: Ints | None = None,
    ) -> Self:
        """Pixels that hold no data are void, whatever their label."""
        known = class_map if valid is None else np.where(valid, class_map, np.uint8(VOID))
        return cls(known, classes, marks, numbers)

    @cached_property
    def ignored(self) -> Bools:
        return np.asarray(self.class_map == VOID)

    @cached_property
    def foreground(self) -> Bools:
        return np.asarray((self.class_map > 0) & ~self.ignored)

    @cached_property
    def unknown(self) -> Bools:
        """The pixels that have a true class, and that the prompt left open."""
        return ~self.ignored if self.marks is None else (self.marks == UNKNOWN) & ~self.ignored

    @cached_property
    def objects(self) -> Ints:
        """The true objects' numbers. Where the labels have none, these are the components'."""
        if self.numbers is None:
            return numbered_components(self.class_map if self.classes else self.foreground)
        return consecutive(np.where(self.ignored, 0, self.numbers))

    @cached_property
    def uncounted(self) -> Bools:
        """What is void for objects: void itself, and crowds, which have a class but no number."""
        if self.numbers is None:
            return self.ignored
        return np.asarray(self.ignored | (self.foreground & (self.numbers == 0)))

    def resized(self, shape: Shape) -> Self:
        """At another size, without the marks."""
        return self._changed(lambda labels: resize_labels(labels, shape))

    def cropped(self, window: Window) -> Self:
        """Within a window, without the marks."""
        return self._changed(lambda labels: labels[window].copy())

    def random_square(self, side: int, rng: Generator) -> Window:
        """A window round a labelled pixel. Those of rare classes are drawn more often.

        In a stack it is a box of about as many voxels.
        """
        areas, shape = histogram(self.class_map)[:VOID].astype(float), self.class_map.shape
        sides: Shape = (side, side)
        if len(shape) == 3:
            depth = min(round(side ** (2 / 3)), shape[0])
            sides = (depth, *[round(side / depth**0.5)] * 2)
        return crop(self.class_map, rarity_of(areas), sides, rng)

    def _changed(self, change: Callable[[Any], Any]) -> Self:
        numbers = None if self.numbers is None else change(self.numbers.astype(np.int32))
        return type(self)(change(self.class_map), self.classes, None, numbers)

    def scored(self, found: Ints) -> Ints:
        """Found objects, numbered from 1, without void pixels or objects that are mostly void."""
        return mostly_within(found, ~self.uncounted) if self.uncounted.any() else consecutive(found)

    def soft(self, window: Window) -> Floats:
        """1 on the foreground, 0 on the background and ½ on void."""
        return self.foreground[window] + self.ignored[window] * np.float32(0.5)

    def score(self, loss: Loss, labels: Bools | ClassMap, numbers: Ints | None = None) -> float:
        """The loss of a mask or, among classes, its mean with each class taken as the object.

        Classes that neither side holds do not count. The GrabCut loss stays the share of errors.
        A loss of objects is asked once, about the found objects' `numbers` or else the components.
        """
        if takes_objects(loss):
            return self.score_objects(
                loss, numbered_components(labels) if numbers is None else numbers
            )
        if not self.classes:
            return self._score_object(loss, labels.astype(bool), self.foreground)
        confusion = self.confusion(labels)
        held = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
        if not len(held):
            return 0.0
        if loss is grabcut:
            return float(1 - confusion.trace() / confusion.sum())
        if loss is pascal:  # This spares a pass over the picture for each class.
            return float(1 - class_ious(confusion)[held].mean())
        losses = [self._score_object(loss, labels == n, self.class_map == n) for n in held]
        return float(np.mean(losses))

    def score_objects(self, loss: Loss, numbers: Ints) -> float:
        return self._call(loss, self.scored(numbers), self.objects.copy())

    def confusion(self, labels: Bools | ClassMap) -> Ints:
        """The pixels counted by their true class, then by the class that they were given."""
        count = len(self.classes)
        pairs = self.class_map * np.uint16(count) + labels
        return np.bincount(pairs.ravel(), minlength=count**2)[: count**2].reshape(count, count)

    def errors(self, labels: ClassMap) -> Bools:
        wrong = labels != self.class_map if self.classes else (labels > 0) != self.foreground
        return np.asarray(wrong & ~self.ignored)

    def brier(self, labels: ClassMap, label_confidence: Floats) -> float:
        """The mean squared error of P(each label is right), over the pixels that were open."""
        is_right = ~self.errors(labels)[self.unknown]
        errors = label_confidence[self.unknown] - is_right.astype(float)
        return float(errors @ errors / max(len(errors), 1))

    def _score_object(self, loss: Loss, mask: Bools, truth: Bools) -> float:
        return self._call(loss, mask, truth | (mask & self.ignored))

    def _call(self, loss: Loss, found: Bools | Ints, true: Bools | Ints) -> float:
        """The loss gets arrays of its own, since a user's function may work in place."""
        name = getattr(loss, "__name__", repr(loss))
        extras = {key: getattr(self, key).copy() for key in extra_parameters(loss)}
        try:
            value = loss(found, true, **extras)
        except Exception as error:  # The user's function may raise anything.
            raise InputError(f"the loss {name} failed: {error!r}") from error
        if not isinstance(value, Real | np.bool_) or not 0 <= value <= 1:
            shown = value if np.ndim(value) == 0 else "an array"
            raise InputError(f"the loss {name} returned {shown}; it must be a number in [0, 1]")
        return float(value)


def class_ious(confusion: Ints) -> Floats:
    """Each class's intersection over union. It is NaN for a class that neither side holds."""
    both = confusion.diagonal()
    either = confusion.sum(axis=0) + confusion.sum(axis=1) - both
    ious: Floats = both / np.where(either, either, np.nan)
    return ious
