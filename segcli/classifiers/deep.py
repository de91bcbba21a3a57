"""The deep classifier: a small U-Net whose inputs are the pixels and DINOv2's features."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta

from segcli.arrays import Floats, Ints
from segcli.classifiers import dino
from segcli.classifiers.blend import Blend
from segcli.classifiers.patches import Tile, interpolated
from segcli.classifiers.pytorch import torch_device
from segcli.imaging.filters import softmax
from segcli.imaging.view import cached
from segcli.plan.prepared import PreparedImage

if TYPE_CHECKING:
    from segcli.classifiers.unet import UNet

CELL = 8
"""A cell of the U-Net's coarsest level is this many pixels wide."""
_REACH, _MARGIN = 64, 16
"""The U-Net sees no further than the first, and an image is continued by the second."""


@dataclass(frozen=True, eq=False)
class DeepClassifier(Blend):
    checkpoint: str
    signature: Floats
    """It identifies the backbone of training."""
    patch: Annotated[float, Meta(ge=1, le=1000)]
    """The side of DINOv2's patches, in pixels at the working size."""
    weights: dict[str, Floats]

    def __post_init__(self) -> None:
        self._check(self.signature, *self.weights.values())

    def prepare(self) -> None:
        _network(self)

    def _by_network(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        shape = image.shape
        y, x = _surroundings(rows, shape[0]), _surroundings(columns, shape[1])
        inside = y.clip(0, shape[0] - 1), x.clip(0, shape[1] - 1)
        colours = image.colours(np.s_[y[0].clip(0) : y[-1] + 1, x[0].clip(0) : x[-1] + 1])
        colours = np.moveaxis(colours, 0, 2)[np.ix_(*(each - each[0] for each in inside))]
        projected = self._projected(image, y[CELL // 2 :: CELL], x[CELL // 2 :: CELL])
        logits = _network(self).logits(colours, projected)
        top, left = rows[0] - y[0], columns[0] - x[0]
        return softmax(logits[:, top : top + len(rows), left : left + len(columns)], axis=0)

    def _projected(self, image: PreparedImage, y: Ints, x: Ints) -> Floats:
        """DINOv2's projected features at these pixel corners."""
        of_tile = partial(_projected_tile, image, self)
        return interpolated(of_tile, image.shape, self.patch, y.astype(float), x.astype(float))


def _surroundings(run: range, side: int) -> Ints:
    """All that the U-Net sees from this run of pixels, in whole cells of the picture's grid."""
    start, stop = max(run.start - _REACH, -_MARGIN), min(run.stop + _REACH, side + _MARGIN)
    return np.arange(start // CELL * CELL, -(-stop // CELL) * CELL)


@cached
def _projected_tile(image: PreparedImage, classifier: DeepClassifier, tile: Tile) -> Floats:
    network = _network(classifier)
    features = dino.middle_and_last(tile.features(image, classifier.checkpoint))
    projected: Floats = network.project(network.tensor(features)).cpu().numpy()
    return projected


@lru_cache(maxsize=4)
def _network(classifier: DeepClassifier) -> "UNet":
    device = torch_device()
    dino.check_weights(classifier.checkpoint, classifier.signature)
    from segcli.classifiers.unet import UNet

    channels = len(classifier.plan.bands or ())
    network = UNet(len(classifier.signature), classifier.outputs, channels)
    network.restore(classifier.weights, device)
    return network
