"""Small JPEGs of one picture for a report, made where it was scored or measured."""

from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Ints, Picture, Window
from segcli.imaging.classes import resize_classes
from segcli.imaging.excerpts import montage
from segcli.imaging.image import Image as Values
from segcli.imaging.labels import Labels
from segcli.imaging.overlay import (
    MARKED,
    OUTLINE,
    SURPLUS,
    Colour,
    brightened,
    overlay,
    show_errors,
    show_marks,
)
from segcli.imaging.tiles import nested, shape_of, widened
from segcli.io.images.encoding import jpeg
from segcli.metrics.matching import Matching
from segcli.metrics.objects import Mistakes
from segcli.metrics.truth import Truth
from segcli.prompts.marks import as_labels
from segcli.training.scoring import Comparison

_SIDE, _LEAST_COVER = 320, 0.2
_OBJECTS_SIDE, _TINT = 560, 0.3
_MOST_REACH = {2: 1024, 3: 128}
_VOID = (128, 128, 128)
FAULTS: dict[str, Colour] = {
    "matched": MARKED,
    "merged": (230, 110, 220),
    "split": OUTLINE,
    "missed": (86, 180, 233),
    "spurious": SURPLUS,
}
"""The colour of each object's outline, by what became of it."""


class Outlines(NamedTuple):
    truth: bytes
    rows: dict[str, bytes]
    """Each row's objects, and the true ones that it missed."""


class Masks(NamedTuple):
    picture: bytes
    given: bytes
    """The prompt or, where there is none, the truth."""
    rows: dict[str, tuple[bytes, bytes]]
    """Each row's mask, and its errors."""


Thumbnails: TypeAlias = Masks | Outlines


def thumbnails(comparison: Comparison, is_prompted: bool) -> Thumbnails:
    flat = _as_montage(comparison) if comparison.marks.ndim == 3 else comparison
    return _outlines(flat) if flat.numbers else _masks(flat, is_prompted)


def _as_montage(comparison: Comparison) -> Comparison:
    """Some of a stack's slices, side by side."""
    truth, marks = comparison.truth, montage(comparison.marks)
    numbers = montage(truth.objects) if comparison.numbers else None
    return Comparison(
        montage(comparison.picture),
        marks,
        Truth(montage(truth.class_map), truth.classes, marks, numbers),
        labels={
            k: Labels(montage(e.class_map), None, e.classes) for k, e in comparison.labels.items()
        },
        numbers={row: montage(each) for row, each in comparison.numbers.items()},
    )


def _masks(comparison: Comparison, is_prompted: bool) -> Masks:
    image, marks, truth = Image.fromarray(comparison.picture), comparison.marks, comparison.truth
    image.thumbnail((_SIDE, _SIDE))
    small = np.asarray(image)

    def shrink(region: Bools) -> Bools:
        """A low threshold keeps thin strokes and thin errors in view."""
        cover = Image.fromarray(as_labels(region)).resize(image.size, Image.Resampling.BOX)
        return np.asarray(cover) > 255 * _LEAST_COVER

    def shown(labels: Labels) -> bytes:
        class_map = resize_classes(labels.class_map, small.shape[:2])
        return jpeg(overlay(small, Labels(class_map, classes=labels.classes)))

    def errors(labels: Labels) -> bytes:
        wrong = truth.errors(labels.class_map)
        return jpeg(show_errors(small, shrink(wrong & ~labels.mask), shrink(wrong & labels.mask)))

    if is_prompted:
        small_marks = as_labels(shrink(marks == FOREGROUND), ~shrink(marks != UNKNOWN))
        given = jpeg(show_marks(small, small_marks))
    else:
        class_map = truth.class_map if truth.classes else truth.foreground.view(np.uint8)
        given = shown(Labels(class_map, classes=truth.classes))
    rows = {row: (shown(each), errors(each)) for row, each in comparison.labels.items()}
    return Masks(jpeg(small), given, rows)


def _outlines(comparison: Comparison) -> Outlines:
    image, true = _enlarged(Image.fromarray(comparison.picture)), comparison.truth.objects

    def judged(found: Ints) -> bytes:
        mistakes, picture = Mistakes.of(Matching.of(found, true)), np.array(image)
        are_wrong = mistakes.merged | mistakes.pieces | mistakes.spurious
        _draw(picture, found * ~are_wrong[found], FAULTS["matched"], 0)
        _draw(picture, found * mistakes.pieces[found], FAULTS["split"], _TINT)
        _draw(picture, found * mistakes.merged[found], FAULTS["merged"], _TINT)
        _draw(picture, found * mistakes.spurious[found], FAULTS["spurious"], _TINT)
        _draw(picture, true * mistakes.missed[true], FAULTS["missed"], _TINT)
        return jpeg(picture)

    truth = np.array(image)
    _draw(truth, comparison.truth.uncounted, _VOID, 2 * _TINT)
    _draw(truth, true, FAULTS["matched"], 0)
    return Outlines(jpeg(truth), {row: judged(each) for row, each in comparison.numbers.items()})


def outlined(image: Values, window: Window, numbers: Ints) -> bytes:
    """A window with its objects, whose numbers cover just that. A large one shows its middle."""
    shape = shape_of(window)
    middle = widened(tuple(slice(e // 2, e // 2) for e in shape), _MOST_REACH[len(shape)], shape)
    part = image.part(nested(window, middle))
    picture, shown = part.rgb(), numbers[middle]
    if part.is_stack:
        picture, shown = montage(picture), montage(shown)
    bright = Image.fromarray(brightened(picture))
    _draw(picture := np.array(_enlarged(bright)), shown, OUTLINE, 0)
    return jpeg(picture)


def _enlarged(image: Image.Image) -> Image.Image:
    """A small picture grows, so that the outlines of small objects do not hide them."""
    return image.resize([max(_OBJECTS_SIDE * each // max(image.size), 1) for each in image.size])


def _draw(picture: Picture, numbers: Ints | Bools, colour: Colour, tint: float) -> None:
    """Outline each object on a picture of any size, in place."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(numbers.shape, picture.shape, strict=False)
    )
    small = numbers[np.ix_(rows, columns)]
    around = np.pad(small, 1)
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    inside = small > 0
    picture[inside] = (1 - tint) * picture[inside] + tint * np.array(colour)
    picture[inside & np.any([small != each for each in neighbours], axis=0)] = colour
