"""Dividing examples that cannot be held whole: a time series by frame, a large picture by tile."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from segcli.arrays import VOID, Shape, Window
from segcli.errors import InputError
from segcli.imaging import lazy
from segcli.imaging.tiles import even_sides, shape_of, tiles
from segcli.io.datasets.example import FileExample
from segcli.io.images.decoding import source_of
from segcli.io.images.source import Source
from segcli.warnings import collecting, warn

_SIDES: dict[int, Shape] = {2: (1024, 1024), 3: (64, 256, 256)}
_MOST_TO_TEACH = 64


def in_parts(examples: Iterable[FileExample], is_to_teach: bool) -> Iterator[FileExample]:
    """To teach, a part must hold more than background, since the rest may never have been seen."""
    for example in examples:
        parts = [example]
        with suppress(InputError):  # Reading the whole example will report it.
            parts = _parts(example, is_to_teach)
        yield from parts


def _parts(example: FileExample, is_to_teach: bool) -> list[FileExample]:
    source = example.source()
    if source is None or not example.has_labels:
        return [example]
    can_be_cut = _can_be_cut(example, source)
    if source.frames == 1 and not can_be_cut:
        return [example]
    windows: list[Window | None] = [*_windows(source.shape)] if can_be_cut else [None]
    parts = [_part(example, frame, window) for frame in source.each_frame for window in windows]
    with collecting():
        kept = [each for each in parts if _is_labelled(each, source.shape, is_to_teach)]
    if is_to_teach and len(kept) > _MOST_TO_TEACH:
        kept = [kept[number * len(kept) // _MOST_TO_TEACH] for number in range(_MOST_TO_TEACH)]
    if len(kept) < len(parts):
        what = "tiles" if can_be_cut else "frames"
        warn(
            example, f"only {len(kept)} of its {len(parts)} {what} are used, chosen by their labels"
        )
    return kept or parts[:1]


def _can_be_cut(example: FileExample, source: Source) -> bool:
    """It must be large, and its labels must be readable by window too."""
    if not source.is_windowed or math.prod(source.shape) * source.channels <= 2 * lazy.LARGE:
        return False
    return not example.mask or source_of(example.mask, example.reading_of(example.mask)) is not None


def _windows(shape: Shape) -> Iterator[Window]:
    return (tile for tile, _, _ in tiles(shape, even_sides(shape, _SIDES[len(shape)]), 0))


def _part(example: FileExample, frame: int | None, window: Window | None) -> FileExample:
    reading = replace(example.reading, frame=frame, window=window)
    return replace(example, name=example.name + reading.part, reading=reading)


def _is_labelled(part: FileExample, shape: Shape, is_to_teach: bool) -> bool:
    """Background counts as a label only beside void, which shows that someone put it there."""
    labels = part.class_map(shape_of(part.reading.window) if part.reading.window else shape)
    return not (labels == VOID).all() and bool(labels.any() or not is_to_teach)
