"""Statistics of the labelled pictures, and the working scale that follows from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec.structs import replace

from segcli.arrays import VOID, ClassMap, Floats, Shape
from segcli.errors import naming
from segcli.imaging.classes import histogram
from segcli.imaging.components import numbered_components
from segcli.imaging.excerpts import as_sheet
from segcli.imaging.resize import resize_labels
from segcli.plan.plan import Plan
from segcli.plan.prepared import CHANNELS
from segcli.plan.scale import side_of
from segcli.training.classifier.measures import Measures, plan_at_full_size
from segcli.training.classifier.sizes import THIN, Sizes, neighbours, zoom_for
from segcli.training.examples import Example, valid_classes

_CELLS, _CELL = 6, 16
_LEAST_SIDE, _MOST_PHOTO_SIDE, _STROKED_SIDE = 128, 640, 512
_VARIED = 3
"""Pictures vary if their contrasts are this factor apart."""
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
    labelled_slices: int
    sizes: Sizes | None = None
    """Those of its objects, if its labels tell them apart or they are to be separated."""

    @classmethod
    def of(
        cls,
        class_count: int,
        mixed: str,
        example: Example,
        separate: bool = False,
        channels: tuple[int, ...] = (),
    ) -> Self:
        view = example.view()
        classes = valid_classes(example, view, mixed)
        areas, borders = histogram(classes)[:class_count].astype(float), _borders(classes)
        with naming(example):
            measures = Measures.of(view, classes, channels)
        places, slices = (
            _places(as_sheet(classes), class_count),
            (classes != VOID).any(axis=(-2, -1)),
        )
        numbers = example.numbers(view.shape)
        numbers = numbered_components(classes) if numbers is None and separate else numbers
        sizes = None if numbers is None else Sizes.of(classes, numbers)
        return cls(
            example,
            view.shape,
            measures,
            areas,
            borders[:class_count],
            places,
            int(slices.sum()),
            sizes,
        )

    @property
    def side(self) -> float:
        return side_of(self.shape)

    @property
    def is_stroked(self) -> bool:
        """Whether too little is labelled to show the objects' shapes."""
        return bool(self.areas.sum() < self.labelled_slices * self.side**2 / 2)

    @property
    def is_on_every_slice(self) -> bool:
        return self.labelled_slices > 0.9 * math.prod(self.shape[:-2])

    @property
    def is_partial(self) -> bool:
        """Whether some objects are outlined, and all else is unknown."""
        return bool(self.sizes and not self.areas[0] and self.is_stroked)


def _places(classes: ClassMap, class_count: int) -> Floats:
    small = resize_labels(classes, (_CELLS * _CELL,) * 2)
    cells = small.reshape(_CELLS, _CELL, _CELLS, _CELL).swapaxes(1, 2).reshape(_CELLS**2, -1)
    return np.array([np.bincount(cell, minlength=256)[:class_count] for cell in cells]) / _CELL**2


def _borders(classes: ClassMap) -> Floats:
    lengths = np.zeros(256)
    for first, second in neighbours(classes):
        differs = first != second
        ends = first[differs], second[differs]
        for own, other in (ends, ends[::-1]):
            lengths += np.bincount(own, 1 - (other == VOID) / 2, 256)
    return lengths


def class_shares(pictures: Sequence[Statistics]) -> Floats:
    """Each class's share of the labelled pixels, where every picture counts the same."""
    shares: Floats = np.mean([each.areas / each.areas.sum() for each in pictures], axis=0)
    return shares


def usual_side(plan: Plan, pictures: Sequence[Statistics]) -> float:
    """The side of a usual picture at the working size."""
    return float(np.median([side_of(plan.shape(e.shape, e.measures.geometry)) for e in pictures]))


def choose_plan(
    pictures: Sequence[Statistics], allowed: float, photos: bool, least_side: int = _LEAST_SIDE
) -> Plan:
    """Choose the coarsest scale at which rounding the masks costs no more IoU than is `allowed`.

    A coarser one is quicker, and lets the filters see further. The thinnest class keeps two pixels.
    """
    plan = plan_at_full_size([each.measures for each in pictures])
    usual = float(np.median([each.side for each in pictures]))
    # Photos are measured as if all had the usual size.
    scales = [usual / each.side if photos else _resampling(plan, each) for each in pictures]
    thinness = _thinness(pictures, scales)
    if all(each.is_stroked for each in pictures):
        zoom = max(2 * thinness.max(), _STROKED_SIDE / usual)
    else:
        zoom = max(thinness.max(), least_side / usual, _ROUNDING * thinness.mean() / allowed)
    zoom = 1.0 if zoom > 0.85 else round(float(zoom), 3)
    if photos:
        return _for_photos(plan, min(zoom * usual, _MOST_PHOTO_SIDE))
    return replace(plan, zoom=zoom)


def may_be_halved(plan: Plan, pictures: Sequence[Statistics]) -> bool:
    """Whether the pictures are still large at half the working size, and the classes still show.

    On average those must keep two cells across. Strokes do not tell how thin a class is.
    """
    if plan.bands or any(len(each.shape) == 3 or each.is_stroked for each in pictures):
        return False
    scales = [side_of(plan.shape(e.shape, e.measures.geometry)) / e.side for e in pictures]
    is_large = usual_side(plan, pictures) >= 2 * _LEAST_SIDE
    return is_large and bool(2 * _thinness(pictures, scales).mean() <= 1)


def _thinness(pictures: Sequence[Statistics], scales: Sequence[float]) -> Floats:
    """Each class's border over its area, after scaling, but for the first. A line has 2 / width."""
    areas = sum(each.areas * scale**2 for each, scale in zip(pictures, scales, strict=True))
    borders = sum(each.borders * scale for each, scale in zip(pictures, scales, strict=True))
    return np.asarray(borders / np.maximum(areas, 1e-9))[np.flatnonzero(areas)[1:]]


def plan_for_objects(
    pictures: Sequence[Statistics], photos: bool, least_side: int = _LEAST_SIDE, thin: float = THIN
) -> Plan:
    """Choose the scale by the objects' sizes."""
    plan = _with_own_levels(plan_at_full_size([each.measures for each in pictures]), pictures)
    usual = float(np.median([each.side for each in pictures]))
    sized = [
        (e.sizes, usual / e.side if photos else _resampling(plan, e)) for e in pictures if e.sizes
    ]
    zoom, area = zoom_for(sized, least_side / usual, thin)
    if not photos:
        return replace(plan, zoom=zoom, objects=max(round(area), 1))
    side = min(zoom * usual, _MOST_PHOTO_SIDE)
    area *= (side / zoom / usual) ** 2
    return replace(_for_photos(plan, side), objects=max(round(area), 1))


def _resampling(plan: Plan, picture: Statistics) -> float:
    with naming(picture.example):
        return float(plan.resampling(picture.measures.geometry)[-1])


def _for_photos(plan: Plan, side: float) -> Plan:
    """Among colour photos, one in black and white is to be expected."""
    is_colour = plan.channels == (CHANNELS,) and not (plan.bands or plan.chosen)
    return replace(
        plan, pixels=round(side**2), channels=(1, CHANNELS) if is_colour else plan.channels
    )


def _with_own_levels(plan: Plan, pictures: Sequence[Statistics]) -> Plan:
    """If objects are labelled in faint and in bright pictures, brightness does not define them."""
    assert plan.levels
    shown = [each.measures.tones for each in pictures if each.areas[1:].any()]
    contrasts = [e.contrast * plan.levels.gain(e, plan.black, plan.white) for e in shown]
    is_varied = not plan.bands and 0 < _VARIED * min(contrasts) < max(contrasts)
    return replace(plan, least_contrast=min(contrasts)) if is_varied else plan


def suits_photos(pictures: Sequence[Statistics], as_fields: Plan) -> bool:
    """Whether the classes have usual places in the frame, which need not be a large one."""
    places = np.array([each.places for each in pictures if not each.is_stroked])
    side = as_fields.zoom * np.median([each.side for each in pictures])
    is_measured = any(len(each.shape) == 3 or each.measures.geometry.size for each in pictures)
    if len(places) < 3 or side > _MOST_PHOTO_SIDE or is_measured:
        return False
    others = (places.sum(axis=0) - places) / (len(places) - 1)
    anywhere = others.mean(axis=1, keepdims=True)
    # The Brier score of guessing a pixel's class from other pictures, with and without its place.
    placed, unplaced = (np.mean(places * (1 - 2 * each) + each**2) for each in (others, anywhere))
    return bool(placed < 0.9 * unplaced)
