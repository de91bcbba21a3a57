"""The deep look: a small U-Net that sees the pixels, and hears from DINOv2 what they show."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from segcli.arrays import VOID, Floats, Ints
from segcli.classifiers import dino
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.errors import InputError
from segcli.imaging.filters import softmax
from segcli.imaging.view import View, cached

if TYPE_CHECKING:
    from segcli.classifiers.unet import UNet

CELL = 8
"""The pixels along one cell of the U-Net's coarsest level."""
_REACH, _MARGIN = 64, 16
"""How far the U-Net sees, and how far a picture is continued beyond its edges."""
_OVERLAP = 8  # patches


@dataclass(frozen=True, eq=False)
class DeepClassifier(PixelClassifier):
    checkpoint: str
    signature: Floats
    """That of the backbone that it learned with. With any other, its masks would be nonsense."""
    patch: Annotated[float, Meta(ge=1, le=1000)]
    """The side of DINOv2's patches, in pixels at the working size."""
    weights: dict[str, Floats]

    def __post_init__(self) -> None:
        if not all(np.isfinite(each).all() for each in (self.signature, *self.weights.values())):
            raise InputError("its layers must hold finite numbers")
        if not 2 <= self.count < VOID:
            raise InputError("its last layer does not fit its classes")

    def prepare(self) -> None:
        _network(self)

    def class_chances(self, view: View, rows: range, columns: range) -> Floats:
        shape = self.plan.values(view).shape
        y, x = _surroundings(rows, shape[0]), _surroundings(columns, shape[1])
        inside = y.clip(0, shape[0] - 1), x.clip(0, shape[1] - 1)
        colours = self.plan.colours(view, np.s_[y[0].clip(0) : y[-1] + 1, x[0].clip(0) : x[-1] + 1])
        colours = np.moveaxis(colours, 0, 2)[np.ix_(*(each - each[0] for each in inside))]
        projected = self._projected(view, y[CELL // 2 :: CELL], x[CELL // 2 :: CELL])
        logits = _network(self).logits(colours, projected)
        top, left = rows[0] - y[0], columns[0] - x[0]
        return softmax(logits[:, top : top + len(rows), left : left + len(columns)], axis=0)

    def _projected(self, view: View, y: Ints, x: Ints) -> Floats:
        """DINOv2's say at these pixel corners, blended from each of its tiles that covers them."""
        height, width = self.plan.values(view).shape[:2]
        total: Floats = np.zeros((), np.float32)
        for (down, to_rows), (across, to_columns) in product(
            _blending(height, self.patch, y), _blending(width, self.patch, x)
        ):
            tile = _projected_tile(view, self, down, across)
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
    """Each tile that has a say at these places, with (places, patches) weights to interpolate it.

    Its say fades towards its ends, where it saw the least around, so that tiles leave no seams.
    """
    spans, at = _spans(side, patch), places.clip(0.5, side - 0.5)
    says = np.array([np.minimum(at - each.start, each.stop - at).clip(0) for each in spans])
    for span, say in zip(spans, says / says.sum(axis=0), strict=True):
        if say.any():
            index = (at - span.start) * span.patches / (span.stop - span.start) - 0.5
            gaps = np.abs(index.clip(0, span.patches - 1)[:, None] - np.arange(span.patches))
            yield span, (say[:, None] * (1 - gaps).clip(0)).astype(np.float32)


def _surroundings(run: range, side: int) -> Ints:
    """All that the U-Net sees from this run of pixels, in whole cells of the picture's grid."""
    start, stop = max(run.start - _REACH, -_MARGIN), min(run.stop + _REACH, side + _MARGIN)
    return np.arange(start // CELL * CELL, -(-stop // CELL) * CELL)


@cached
def _projected_tile(view: View, look: DeepClassifier, down: _Span, across: _Span) -> Floats:
    network, window = _network(look), (slice(*down[:2]), slice(*across[:2]))
    colours, grid = look.plan.colours(view, window), (down.patches, across.patches)
    features = network.tensor(dino.patch_features(colours, grid, look.checkpoint))
    projected: Floats = network.project(features).cpu().numpy()
    return projected


@lru_cache(maxsize=4)
def _network(look: DeepClassifier) -> "UNet":
    found, own = dino.signature(look.checkpoint).astype(float), look.signature.astype(float)
    if found.shape != own.shape or np.linalg.norm(found - own) > 0.03 * np.linalg.norm(own):
        raise InputError(
            f"{look.checkpoint}: not the weights that the model was trained with; "
            "pass those as --checkpoint, or train again"
        )
    from segcli.classifiers.unet import UNet

    network = UNet(len(own), look.count)
    try:
        network.load(look.weights)
    except RuntimeError as error:
        raise InputError("the model is damaged: its look's layers do not fit together") from error
    network.to(dino.load_backbone(look.checkpoint).device).eval().requires_grad_(False)
    return network
