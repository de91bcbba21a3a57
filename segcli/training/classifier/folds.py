"""Splitting the labels into folds, so that each pixel has a perceptron that never saw it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segcli.arrays import Floats, Ints
from segcli.classifiers.perceptrons import Perceptrons

_BLOCKS = 7


class Fold(NamedTuple):
    """A picture's share in `among` folds: all of it in one or, if pictures are few, in blocks."""

    first: int
    among: int
    in_blocks: bool

    def at(self, down: Floats, across: Floats) -> Ints:
        """The fold of pixels at these shares of the frame."""
        block = (down * _BLOCKS).astype(int) * 3 + (across * _BLOCKS).astype(int)
        folds: Ints = (self.first + block * self.in_blocks) % self.among
        return folds

    def held_out(self, look: Perceptrons) -> Perceptrons:
        """The look as it would be had it not learned from this picture."""
        return _Patchwork(**vars(look), fold=self) if self.in_blocks else look.member(self.first)


def deal(pictures: int, count: int) -> list[Fold]:
    """In turn, so that every perceptron sees each run of like pictures."""
    return [Fold(number % count, count, pictures < count) for number in range(pictures)]


@dataclass(frozen=True, eq=False)
class _Patchwork(Perceptrons):
    fold: Fold

    def _pooled(self, chances: Floats, down: Floats, across: Floats) -> Floats:
        return np.take_along_axis(chances, self.fold.at(down, across)[:, None, None], 1)[:, 0]
