"""The pretrained classifier: a linear probe on DINOv2's features, sharpened by a guided filter."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from segcli.arrays import Floats
from segcli.classifiers import dino
from segcli.classifiers.blend import Blend
from segcli.classifiers.patches import Tile, interpolated, rgb_of
from segcli.errors import InputError
from segcli.imaging.filters import softmax
from segcli.imaging.guided import REACH, guided
from segcli.plan.prepared import PreparedImage

QUARTERS = 2, 2
"""A patch's features also tell where in it a border runs, so each quarter gets its own logits."""
_CELLS_A_PATCH = 4
_AROUND = 1.5
"""The standard deviation of a patch's surroundings, in patches."""


@dataclass(frozen=True, eq=False)
class Probe(Blend):
    checkpoint: str
    signature: Floats
    """It identifies the backbone of training."""
    patch: Annotated[float, Meta(ge=1, le=1000)]
    """The side of DINOv2's patches, in pixels at the working size."""
    weights: Floats
    """They have the shape (features, *QUARTERS, outputs)."""
    biases: Floats
    """They have the shape (*QUARTERS, outputs)."""

    def __post_init__(self) -> None:
        self._check(self.signature, self.weights, self.biases)
        # A signature holds two layers, and the inputs are every layer and the surroundings.
        inputs, shape = self.signature.size // 2 * (len(dino.DEPTHS) + 1), (*QUARTERS, self.outputs)
        if (self.weights.shape, self.biases.shape) != ((inputs, *shape), shape):
            raise InputError("its layers do not fit together")

    def prepare(self) -> None:
        _check_weights(self)

    def _by_network(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        cell = max(round(self.patch / _CELLS_A_PATCH), 1)
        y, x = (_reached(*each, cell) for each in zip((rows, columns), image.shape, strict=True))
        centres = (np.array(each[::cell]) + cell / 2 for each in (y, x))
        logits = interpolated(partial(self._logits, image), image.shape, self.patch, *centres)
        coarse = softmax(np.ascontiguousarray(np.moveaxis(logits, 2, 0)), axis=0)
        colours = rgb_of(image, np.s_[y.start : y.stop, x.start : x.stop])
        beyond = (0, 0), (0, len(y) - colours.shape[1]), (0, len(x) - colours.shape[2])
        found = guided(coarse, np.pad(colours, beyond, "edge"))
        top, left = rows.start - y.start, columns.start - x.start
        found = found[:, top : top + len(rows), left : left + len(columns)]
        return np.asarray(found / found.sum(axis=0))

    def _logits(self, image: PreparedImage, tile: Tile) -> Floats:
        """(rows, columns, outputs), for the quarters of a tile's patches."""
        self.prepare()
        features = with_surroundings(tile.features(image, self.checkpoint))
        logits = (np.tensordot(features, self.weights, 1) + self.biases).swapaxes(1, 2)
        return np.asarray(logits.reshape(*np.multiply(tile.grid, QUARTERS), -1))


def with_surroundings(features: Floats) -> Floats:
    """Join the layers of each patch, and the mean of the last one over the patches around it."""
    own = features.astype(np.float32)
    down, across = (_nearness(side) for side in own.shape[:2])
    around = across @ np.tensordot(down, own[:, :, -1], 1)
    return np.dstack([own.reshape(*own.shape[:2], -1), around])


def _nearness(patches: int) -> Floats:
    steps = np.arange(patches, dtype=np.float32)
    return softmax(-0.5 * ((steps[:, None] - steps) / _AROUND) ** 2, axis=1)


def _reached(run: range, side: int, cell: int) -> range:
    """All that the guided filter sees from this run of pixels, in cells of the picture's grid."""
    stop = min(-(-run.stop // cell) + REACH, -(-side // cell))
    return range(max(run.start // cell - REACH, 0) * cell, stop * cell)


@lru_cache(maxsize=8)
def _check_weights(probe: Probe) -> None:
    dino.check_weights(probe.checkpoint, probe.signature)
