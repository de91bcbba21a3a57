"""Holding labels out, so that a decoder can learn from a classifier's honest mistakes.

Every labelled pixel belongs to a fold. Whole pictures are dealt to the folds if there are enough
of them, and otherwise each picture is cut into blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from segcli.arrays import VOID, Bytes, ClassMap, Floats, Ints, Shape
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.imaging.classes import histogram
from segcli.imaging.components import mostly_within
from segcli.imaging.resize import resize_labels
from segcli.imaging.view import View
from segcli.plan.prepared import PreparedImage
from segcli.prompts.prompt import Prompt
from segcli.training.classifier.statistics import Statistics
from segcli.training.examples import Example

_BLOCKS_A_SIDE = 7
_NO_FOLD = 255


class HeldOut(NamedTuple):
    """An example, and a classifier that never saw its labels."""

    example: Example
    shape: Shape
    classifier: PixelClassifier
    is_whole: bool
    """If not, the example is void outside some blocks, and no prompt can be simulated for it."""


@dataclass(frozen=True)
class Split:
    """How one picture's labels are shared among the folds."""

    example: Example
    shape: Shape
    mixed: str
    fold: int
    """The fold on which the picture is validated."""
    block_folds: int = 0
    """The number of folds that its blocks go to, or 0 if it all goes to one."""

    def __str__(self) -> str:
        return str(self.example)

    def folds(self) -> Bytes:
        """The fold of each pixel."""
        if not self.block_folds:
            return np.full(self.shape, self.fold, np.uint8)
        return _block_folds(self.example.class_map(self.shape, self.mixed), self.block_folds)

    def held_out(self, classifier: PixelClassifier) -> HeldOut:
        """Pair the labels of `fold` with a classifier that learned from the other folds."""
        example = _HeldBlocks(self) if self.block_folds else self.example
        return HeldOut(example, self.shape, classifier, is_whole=not self.block_folds)

    def held_out_of_all(self, members: Sequence[PixelClassifier]) -> HeldOut:
        """Pair all its labels with the classifiers that each learned without one fold."""
        own = members[self.fold]
        if self.block_folds:
            own = _Patchwork(own.classes, own.plan, members, self.folds())
        return HeldOut(self.example, self.shape, own, is_whole=True)


def deal(pictures: Sequence[Statistics], count: int, in_blocks: bool, mixed: str) -> list[Split]:
    """Deal pictures in turn. `KFold` would hide a whole run of like pictures in one fold."""
    if in_blocks:
        return [Split(each.example, each.shape, mixed, 0, count) for each in pictures]
    return [Split(each.example, each.shape, mixed, n % count) for n, each in enumerate(pictures)]


def _block_folds(classes: ClassMap, count: int) -> Bytes:
    """Fold 0 gets the most classes. A class that lies nowhere else is never held out."""
    down, across = (np.arange(side) * _BLOCKS_A_SIDE // side for side in classes.shape[-2:])
    folds = np.add.outer(3 * down % count, across % count, dtype=np.uint8, casting="unsafe") % count
    folds = np.broadcast_to(folds, classes.shape)
    present = np.array([histogram(classes[folds == fold]) > 0 for fold in range(count)])
    is_spread = present.sum(axis=0) > 1
    richest = int((present & is_spread)[:, :VOID].sum(axis=1).argmax())
    return np.where(is_spread[classes], (folds + count - richest) % count, np.uint8(_NO_FOLD))


@dataclass(frozen=True, eq=False)
class _Patchwork(PixelClassifier):
    """At each pixel of one picture, it answers as the member that never saw that pixel."""

    members: Sequence[PixelClassifier]
    folds: Bytes
    checkpoint: ClassVar[None] = None

    @property
    def is_halved(self) -> bool:
        return self.members[0].is_halved

    def probabilities(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        share = image.height_share
        own = self.folds if share is None else self.folds[int(share * len(self.folds))]
        folds = resize_labels(own, image.shape)[np.ix_(rows, columns)] % len(self.members)
        answers = [each.probabilities(image, rows, columns) for each in self.members]
        return np.asarray(np.choose(folds, answers))


@dataclass(frozen=True)
class _HeldBlocks:
    """An example that is void outside its held-out blocks."""

    split: Split

    def __str__(self) -> str:
        return str(self.split)

    @property
    def name(self) -> str:
        return self.split.example.name

    def view(self) -> View:
        return self.split.example.view()

    def class_map(self, shape: Shape, mixed: str = "ignore") -> ClassMap:
        classes = self.split.example.class_map(shape, self.split.mixed)
        return np.where(self.split.folds() == self.split.fold, classes, np.uint8(VOID))

    def numbers(self, shape: Shape) -> Ints | None:
        numbers = self.split.example.numbers(shape)
        is_held = self.split.folds() == self.split.fold
        return None if numbers is None else mostly_within(numbers, is_held)

    def prompt(self, shape: Shape) -> Prompt:
        return Prompt()
