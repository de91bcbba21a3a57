"""The deep classifier of stacks: a small U-Net in three dimensions, learned from scratch."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from msgspec import Meta

from segcli.arrays import Floats, Shape
from segcli.classifiers.blend import Blend, blended
from segcli.classifiers.pytorch import torch_device
from segcli.imaging.filters import softmax
from segcli.plan.prepared import CHANNELS, PreparedImage

if TYPE_CHECKING:
    from segcli.classifiers.unet import StackUNet

LEVELS = 3
_REACH, _MARGIN = 5, 1
"""In cells of its coarsest level: how far the U-Net sees, and how far a stack is continued."""


@dataclass(frozen=True, eq=False)
class DeepStack(Blend):
    flat_levels: Annotated[int, Meta(ge=0, le=LEVELS)]
    """So many of its first levels keep all the slices, since those are thicker than its cells."""
    weights: dict[str, Floats]

    checkpoint: ClassVar[None] = None

    def __post_init__(self) -> None:
        self._check(*self.weights.values())

    def prepare(self) -> None:
        _network(self)

    def block_of_stack(self, image: PreparedImage) -> Shape:
        """Blocks are as deep as memory allows, since each needs a wide margin on every side."""
        return 6 * cell_of(self.flat_levels)[0], 112, 112

    def in_stack(self, image: PreparedImage, slices: range, rows: range, columns: range) -> Floats:
        own = self._by_network(image, slices, rows, columns)
        if not self.other:
            return own
        return blended(own, self.other.in_stack(image, slices, rows, columns), self.local_share)

    def _by_network(self, image: PreparedImage, *runs: range) -> Floats:
        """A flat picture is a stack of one slice."""
        cell = cell_of(self.flat_levels)[-len(runs) :]
        places = [*map(_surroundings, runs, image.shape, cell)]
        inside = [each.clip(0, side - 1) for each, side in zip(places, image.shape, strict=True)]
        colours = image.colours(tuple(slice(each[0], each[-1] + 1) for each in inside))
        colours = np.moveaxis(colours, 0, -1)[np.ix_(*(each - each[0] for each in inside))]
        if len(runs) == 2:
            logits = _network(self).logits(colours[None].repeat(2**LEVELS, 0))[:, 2 ** (LEVELS - 1)]
        else:
            logits = _network(self).logits(colours)
        own = (
            slice(run.start - e[0], run.stop - e[0]) for run, e in zip(runs, places, strict=True)
        )
        return softmax(logits[:, *own], axis=0)


def cell_of(flat_levels: int) -> Shape:
    """The slices, rows and columns in one cell of the coarsest level."""
    return 2 ** (LEVELS - flat_levels), 2**LEVELS, 2**LEVELS


def _surroundings(run: range, side: int, cell: int) -> np.ndarray:
    start = max(run.start // cell - _REACH, -_MARGIN)
    stop = min(-(-run.stop // cell) + _REACH, -(-side // cell) + _MARGIN)
    return np.arange(start * cell, stop * cell)


@lru_cache(maxsize=4)
def _network(classifier: DeepStack) -> "StackUNet":
    device = torch_device()
    from segcli.classifiers.unet import StackUNet

    channels = len(classifier.plan.bands or ()) or CHANNELS
    network = StackUNet(channels, classifier.outputs, classifier.flat_levels)
    network.restore(classifier.weights, device)
    return network
