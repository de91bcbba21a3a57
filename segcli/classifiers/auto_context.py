"""The local classifier of objects: perceptrons in a row, each of which corrects the one before.

This is auto-context (Tu, 2008). The early passes work at half the size, which is four times as
quick, and settle where the objects and their contacts lie. The last pass draws the outlines.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from segcli.arrays import Bools, Floats
from segcli.classifiers.first_layer import BLOCK
from segcli.classifiers.perceptrons import Layers, check_layers, filters_around, run_layers
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.errors import InputError
from segcli.imaging.context import CONTEXT_FILTERS, context_pyramid
from segcli.imaging.pyramid import REACH, STRIDE
from segcli.imaging.zones import ObjectMaps
from segcli.plan.prepared import PreparedImage

_REACH = REACH + STRIDE
"""Each pass looks further, but beyond this the effect is too small to show in a map."""
_POSSIBLE = 0.08
"""Where a pass gives objects less probability than this, the next one does not look."""


@dataclass(frozen=True, eq=False)
class AutoContext(PixelClassifier):
    early: tuple[Layers, ...]
    last: Layers

    checkpoint: ClassVar[None] = None

    def __post_init__(self) -> None:
        if not (self.early and self.plan.objects):
            raise InputError("it lacks its early passes, or the size of its objects")
        filters, finest = self.plan.filter_counts
        coarse = filters - finest
        inputs = [coarse, *[coarse + CONTEXT_FILTERS] * (len(self.early) - 1)]
        passes = zip((*self.early, self.last), (*inputs, filters + CONTEXT_FILTERS), strict=True)
        for layers, count in passes:
            check_layers(layers, count, self.outputs)
            self._check(*layers[0], *layers[1])

    def prepare(self) -> None:
        """There is nothing to load."""

    def probabilities(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        levels, corner = filters_around(self.plan, image, rows, columns, _REACH)
        levels, possible = with_context(levels, self.early)
        needed = _blocks_of(possible, BLOCK // 2)
        return run_layers(self.last, levels, rows, columns, corner, needed=needed)


def with_context(levels: list[Floats], passes: Sequence[Layers]) -> tuple[list[Floats], Bools]:
    """Add the filters of the passes' maps to all but the finest level of a picture's own.

    Also give the pixels, at half the size, that may still be in an object.
    """
    finest, *coarse = levels
    inputs, possible = coarse, np.ones(coarse[0].shape[1:], bool)
    rows, columns = map(range, possible.shape)
    for layers in passes:
        zones = run_layers(layers, inputs, rows, columns, needed=_blocks_of(possible, BLOCK))
        maps = ObjectMaps.of(zones)
        inputs = [np.concatenate(pair) for pair in zip(coarse, context_pyramid(maps), strict=True)]
        possible = maps.foreground > _POSSIBLE
    return [finest, *inputs], possible


def _blocks_of(mask: Bools, side: int) -> Bools:
    """Whether each square of this side holds any of the mask."""
    for axis, length in enumerate(mask.shape):
        mask = np.logical_or.reduceat(mask, np.arange(0, length, side), axis)
    return mask
