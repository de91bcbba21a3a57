"""Statistics of the labelled pictures, and the working scale that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from segcli.arrays import VOID, ClassMap, Floats, Shape
from segcli.imaging.classes import histogram
from segcli.imaging.resize import resize_labels
from segcli.plan.plan import Plan
from segcli.plan.scale import side_of
from segcli.training.classifier.measures import Measures, plan_at_full_size
from segcli.training.examples import Example, valid_classes

_CELLS, _CELL = 6, 16
_LEAST_SIDE, _MOST_PHOTO_SIDE, _STROKED_SIDE = 128, 640, 512
_ROUNDING = 0.2
"""A border moves by this many working pixels on average, when a mask is shrunk and enlarged."""


@dataclass(frozen=True, eq=False)
class Statistics:
    """What one labelled picture shows. The last axis of each array runs over the classes."""

    example: Example
    shape: Shape
    measures: Measures
    areas: Floats
    borders: Floats
    """Their lengths in pixels. Against void they count half, as they may not be true borders."""
    places: Floats
    """How much of each cell of a coarse grid a class fills."""

    @classmethod
    def of(cls, class_count: int, mixed: str, example: Example) -> Self:
        view = example.view()
        classes = valid_classes(example, view, mixed)
        areas, borders = histogram(classes)[:class_count].astype(float), _borders(classes)
        measures, places = Measures.of(view, classes), _places(classes, class_count)
        return cls(example, view.shape, measures, areas, borders[:class_count], places)

    @property
    def side(self) -> float:
        return side_of(self.shape)

    @property
    def is_stroked(self) -> bool:
        """Whether too little is labelled to show the objects' shapes."""
        return bool(self.areas.sum() < self.side**2 / 2)


def _places(classes: ClassMap, class_count: int) -> Floats:
    small = resize_labels(classes, (_CELLS * _CELL,) * 2)
    cells = small.reshape(_CELLS, _CELL, _CELLS, _CELL).swapaxes(1, 2).reshape(_CELLS**2, -1)
    return np.array([np.bincount(cell, minlength=256)[:class_count] for cell in cells]) / _CELL**2


def _borders(classes: ClassMap) -> Floats:
    lengths = np.zeros(256)
    for first, second in ((classes[1:], classes[:-1]), (classes[:, 1:], classes[:, :-1])):
        differs = first != second
        ends = first[differs], second[differs]
        for own, other in (ends, ends[::-1]):
            lengths += np.bincount(own, 1 - (other == VOID) / 2, 256)
    return lengths


def class_shares(pictures: Sequence[Statistics]) -> Floats:
    """Each class's share of the labelled pixels, where every picture counts the same."""
    shares: Floats = np.mean([each.areas / each.areas.sum() for each in pictures], axis=0)
    return shares


def choose_plan(
    pictures: Sequence[Statistics], allowed: float, photos: bool, least_side: int = _LEAST_SIDE
) -> Plan:
    """Choose the coarsest scale at which rounding the masks costs no more IoU than is `allowed`.

    A coarser one is quicker, and lets the filters see further. The thinnest class keeps two pixels.
    """
    plan = plan_at_full_size([each.measures for each in pictures])
    usual = float(np.median([each.side for each in pictures]))
    # Photos are measured as if all had the usual size.
    scales = [usual / each.side if photos else 1 for each in pictures]
    areas = sum(each.areas * scale**2 for each, scale in zip(pictures, scales, strict=True))
    borders = sum(each.borders * scale for each, scale in zip(pictures, scales, strict=True))
    thinness = np.asarray(borders / np.maximum(areas, 1e-9))[np.flatnonzero(areas)[1:]]
    if all(each.is_stroked for each in pictures):
        zoom = max(2 * thinness.max(), _STROKED_SIDE / usual)
    else:
        zoom = max(thinness.max(), least_side / usual, _ROUNDING * thinness.mean() / allowed)
    zoom = 1.0 if zoom > 0.85 else round(float(zoom), 3)
    if photos:
        return replace(plan, pixels=round(min(zoom * usual, _MOST_PHOTO_SIDE) ** 2))
    return replace(plan, zoom=zoom)


def suits_photos(pictures: Sequence[Statistics], as_fields: Plan) -> bool:
    """Whether the classes have usual places in the frame, which need not be a large one."""
    places = np.array([each.places for each in pictures if not each.is_stroked])
    side = as_fields.zoom * np.median([each.side for each in pictures])
    if len(places) < 3 or side > _MOST_PHOTO_SIDE:
        return False
    others = (places.sum(axis=0) - places) / (len(places) - 1)
    anywhere = others.mean(axis=1, keepdims=True)
    # The Brier score of guessing a pixel's class from other pictures, with and without its place.
    placed, unplaced = (np.mean(places * (1 - 2 * each) + each**2) for each in (others, anywhere))
    return bool(placed < 0.9 * unplaced)
