"""The deep classifier: a small U-Net whose inputs are the pixels and DINOv2's features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from segcli.arrays import Floats, Ints
from segcli.classifiers import dino
from segcli.classifiers.blend import Blend
from segcli.errors import InputError
from segcli.imaging.bands import as_rgb
from segcli.imaging.filters import softmax
from segcli.imaging.view import cached
from segcli.plan.prepared import PreparedImage

if TYPE_CHECKING:
    from segcli.classifiers.unet import UNet

CELL = 8
"""A cell of the U-Net's coarsest level is this many pixels wide."""
_REACH, _MARGIN = 64, 16
"""The U-Net sees no further than the first, and an image is continued by the second."""
_OVERLAP = 8
"""DINOv2's tiles overlap by this many patches."""


@dataclass(frozen=True, eq=False)
class DeepClassifier(Blend):
    checkpoint: str
    signature: Floats
    """It identifies the backbone of training. With any other, the masks would be nonsense."""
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
        """DINOv2's projected features at these pixel corners, blended from its tiles."""
        height, width = image.shape
        total: Floats = np.zeros((), np.float32)
        for (down, to_rows), (across, to_columns) in product(
            _blending(height, self.patch, y), _blending(width, self.patch, x)
        ):
            tile = _projected_tile(image, self, down, across)
            total = total + to_columns @ np.tensordot(to_rows, tile, 1)
        return total


class _Span(NamedTuple):
    """One of DINOv2's tiles, along one axis."""

    start: int
    stop: int
    patches: int


def _spans(side: int, patch: float) -> list[_Span]:
    if (patches := max(1, round(side / patch))) <= dino.MOST_PATCHES:
        return [_Span(0, side, patches)]
    count = -(-(patches - _OVERLAP) // (dino.TILE_PATCHES - _OVERLAP))
    own = _OVERLAP - (-(patches - _OVERLAP) // count)
    starts = np.linspace(0, side - round(own * patch), count).round().astype(int).tolist()
    return [_Span(start, start + round(own * patch), own) for start in starts]


def _blending(side: int, patch: float, places: Ints) -> Iterator[tuple[_Span, Floats]]:
    """Each tile that covers these places, with (places, patches) weights to interpolate it.

    Its weight fades towards its ends, where it has the least context, so that tiles leave no seams.
    """
    spans, at = _spans(side, patch), places.clip(0.5, side - 0.5)
    fades = np.array([np.minimum(at - each.start, each.stop - at).clip(0) for each in spans])
    for span, fade in zip(spans, fades / fades.sum(axis=0), strict=True):
        if fade.any():
            index = (at - span.start) * span.patches / (span.stop - span.start) - 0.5
            gaps = np.abs(index.clip(0, span.patches - 1)[:, None] - np.arange(span.patches))
            yield span, (fade[:, None] * (1 - gaps).clip(0)).astype(np.float32)


def _surroundings(run: range, side: int) -> Ints:
    """All that the U-Net sees from this run of pixels, in whole cells of the picture's grid."""
    start, stop = max(run.start - _REACH, -_MARGIN), min(run.stop + _REACH, side + _MARGIN)
    return np.arange(start // CELL * CELL, -(-stop // CELL) * CELL)


@cached
def _projected_tile(
    image: PreparedImage, classifier: DeepClassifier, down: _Span, across: _Span
) -> Floats:
    network, window = _network(classifier), (slice(*down[:2]), slice(*across[:2]))
    colours, grid = as_rgb(image.colours(window)), (down.patches, across.patches)
    features = network.tensor(dino.patch_features(colours, grid, classifier.checkpoint))
    projected: Floats = network.project(features).cpu().numpy()
    return projected


@lru_cache(maxsize=4)
def _network(classifier: DeepClassifier) -> "UNet":
    found = dino.signature(classifier.checkpoint).astype(float)
    own = classifier.signature.astype(float)
    if found.shape != own.shape or np.linalg.norm(found - own) > 0.03 * np.linalg.norm(own):
        raise InputError(
            f"{classifier.checkpoint}: not the weights that the model was trained with; "
            "pass those as --checkpoint, or train again"
        )
    from segcli.classifiers.unet import UNet

    channels = len(classifier.plan.bands or ())
    network = UNet(len(own), classifier.outputs, channels)
    network.restore(classifier.weights, dino.load_backbone(classifier.checkpoint).device)
    return network
