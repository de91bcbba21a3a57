"""Which labels the network must not see at first, so that the cut can learn from its mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segcli.arrays import VOID, Bools, Bytes, ClassMap, Shape
from segcli.imaging.classes import as_sides, histogram
from segcli.imaging.view import View
from segcli.prompts.prompt import Prompt
from segcli.training.classifier.folds import Fold
from segcli.training.classifier.survey import Survey
from segcli.training.examples import Example

LEAST_PICTURES = 6
"""With fewer, blocks of each picture are held out."""
_FOLDS, _LEAST_HELD, _MOST_HELD = 4, 3, 20


def held_pictures(surveys: Sequence[Survey]) -> list[Survey]:
    """About a quarter, evenly spaced: the one whose classes are most like the whole set's."""
    shares = np.array([each.areas / each.areas.sum() for each in surveys])
    count = int(np.clip(len(surveys) // _FOLDS, _LEAST_HELD, _MOST_HELD))
    spaced = np.arange(count) * len(surveys) // count

    def unlikeness(held: np.ndarray) -> float:
        parts = shares[held], np.delete(shares, held, axis=0)
        # By roots, so that a rare class that one side lacks counts for much.
        return float(np.linalg.norm(np.subtract(*(each.mean(axis=0) ** 0.5 for each in parts))))

    best = min((spaced + first for first in range(len(surveys) // count)), key=unlikeness)
    return [surveys[index] for index in best.tolist()]


def without_blocks(classes: ClassMap) -> ClassMap:
    """The held-out blocks are void, but for a class that the picture holds nowhere else."""
    blocks = _held_blocks(classes)
    is_elsewhere = histogram(np.where(blocks, np.uint8(VOID), classes)) > 0
    return np.where(blocks & is_elsewhere[classes], np.uint8(VOID), classes)


def _held_blocks(classes: ClassMap) -> Bools:
    """The quarter of the picture that holds the most classes."""
    down, across = (np.arange(side) / side for side in classes.shape)
    folds = Fold(0, _FOLDS, True).at(down[:, None], across)
    counts = [np.count_nonzero(np.bincount(classes[folds == k])[:VOID]) for k in range(_FOLDS)]
    blocks: Bools = folds == np.argmax(counts)
    return blocks


@dataclass(frozen=True)
class InBlocks:
    """An example that is void outside its held-out blocks."""

    whole: Example
    mixed: str

    def __str__(self) -> str:
        return str(self.whole)

    @property
    def name(self) -> str:
        return self.whole.name

    def view(self) -> View:
        return self.whole.view()

    def truth(self, shape: Shape) -> Bytes:
        return as_sides(self.class_map(shape))

    def class_map(self, shape: Shape, mixed: str = "ignore") -> ClassMap:
        classes = self.whole.class_map(shape, self.mixed)
        return np.where(_held_blocks(classes), classes, np.uint8(VOID))

    def prompt(self, shape: Shape) -> Prompt:
        return Prompt()
