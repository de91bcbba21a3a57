"""Saving the mask of a stack, a time series or a huge raster, of which some parts were edited."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from segcli.arrays import VOID, ClassMap, Ints, Window
from segcli.batch.in_space import Frames
from segcli.editor.folder.class_list import ClassList
from segcli.editor.folder.mask_files import numbers_objects
from segcli.editor.folder.workspace import Workspace
from segcli.editor.objects import every, mask_of
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Value
from segcli.imaging.instances import UNNAMED, Instance
from segcli.imaging.labels import Labels
from segcli.imaging.lazy import is_large, mapped, zeros
from segcli.imaging.numbered import Numbered
from segcli.imaging.tiles import corner_of, nested, shape_of, widened
from segcli.io.atomic import from_start
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.layout import Layout
from segcli.io.images.formats import NIFTI_ENDING, TIFF_ENDINGS, ending_of
from segcli.io.images.maps import ending_for
from segcli.io.labels import levels
from segcli.io.labels.summary import summary_of
from segcli.io.object_record import FRAME, separated_objects, with_separated
from segcli.prompts.drawing import Part

Edited = Mapping[Part, Labels | None]
"""A part without labels becomes void."""
_DEEP_VOID = 2**16 - 1


def write_parts(
    workspace: Workspace,
    example: FileExample,
    layout: Layout,
    old: FileExample | None,
    edited: Edited,
) -> bool:
    """The other parts keep the labels of `old`, or are void. Tell whether any part is all void."""
    target, void_parts = _place(workspace, example), set()
    has_void = False

    def classes(part: Part) -> ClassMap:
        nonlocal has_void
        found = _classes_after(layout, old, part, edited)
        has_void |= bool((found == VOID).any())
        if (found == VOID).all():
            void_parts.add(part)
        return found

    frames = [_assembled(layout, n, np.uint8, classes) for n in range(layout.frames)]
    if len(void_parts) == layout.frames * len([*layout.parts(0)]):
        raise InputError(f"{example}: there is no mask to save; mark the object first")
    if numbers_objects(example) and (old is None or old.mask == example.mask):
        values = [
            _numbers(old or replace(example, mask=None), layout, n, each, edited)
            for n, each in enumerate(frames)
        ]
        data = encoded(example, layout, target, values)
    else:
        legend = ClassList(workspace).with_void() if has_void else example.legend
        table = value_table(_values(replace(example, legend=legend)), legend.classes.void)
        data = encoded(
            example, layout, target, [mapped(table.take, table.dtype, e) for e in frames]
        )
        objects = [_recorded(layout, old, frame, edited) for frame in range(layout.frames)]
        data = with_separated(data, [each for own in objects for each in own])
    workspace.put(example, "mask", data, target)
    return bool(void_parts)


def encoded(
    example: FileExample, layout: Layout, target: Path, frames: Sequence[NDArray[Any]]
) -> bytes:
    """Encode each frame's values in the picture's own space."""
    source, file = example.source(), Frames(layout.frames)
    assert source is not None
    for frame, values in zip(source.each_frame, frames, strict=True):
        file.begin(frame, layout.shape, source.geometry)
        file.add("mask", values)
    return from_start(file.file("mask", target)).read()


def recoded(example: FileExample, layout: Layout, table: NDArray[Any]) -> bytes:
    """Its mask with the table's value for each class."""
    assert example.mask is not None

    def values(part: Part) -> NDArray[Any]:
        return table.take(_classes_after(layout, example, part, {}))

    frames = [_assembled(layout, n, table.dtype, values) for n in range(layout.frames)]
    return encoded(example, layout, example.mask, frames)


def value_table(stored: Sequence[Value], void: Sequence[Value] | None) -> NDArray[Any]:
    """The value of each class number, and of void."""
    values = [*stored, *[0] * (VOID - len(stored)), (void or [VOID])[0]]
    if not all(isinstance(each, int) for each in values):
        raise InputError("the mask of a stack or a huge raster cannot hold classes as colours")
    return np.array(values, np.min_scalar_type(np.max(values)))


def _place(workspace: Workspace, example: FileExample) -> Path:
    """A PNG could not be read by window."""
    is_scan = ending_for(example.source()) == NIFTI_ENDING
    if example.mask and ending_of(example.mask) in ([NIFTI_ENDING] if is_scan else TIFF_ENDINGS):
        return example.mask
    return workspace.folder("mask") / f"{example.name}{NIFTI_ENDING if is_scan else '.tif'}"


def _values(example: FileExample) -> Sequence[Value]:
    """A mask of one object keeps the value that it has, unless that now stands for void."""
    classes, summary = example.classes, example.mask and summary_of(example.mask)
    if example.legend.form == "classes":
        return classes.stored
    own = [*summary.values - {0, *(classes.void or ())}] if summary else []
    return 0, own[0] if len(own) == 1 else 1 if VOID in (classes.void or ()) else VOID


def _assembled(
    layout: Layout, frame: int, dtype: Any, read: Callable[[Part], NDArray[Any]]
) -> NDArray[Any]:
    whole = _blank(layout, dtype)
    for part in layout.parts(frame):
        whole[layout.window(part)] = read(part)
    return whole


def _blank(layout: Layout, dtype: Any) -> NDArray[Any]:
    return zeros(layout.shape, dtype, on_disk=is_large((layout.frames, *layout.shape)))


def _classes_after(layout: Layout, old: FileExample | None, part: Part, edited: Edited) -> ClassMap:
    shape, labels = layout.shape_of(part), edited.get(part)
    before = np.full(shape, VOID, np.uint8)
    if old and (labels or part not in edited):
        before = layout.example(old, part).class_map(shape)
    if labels is None:
        return before
    # A mask of one object is drawn on without its void, which stays where no object came.
    keeps_void = old and not old.classes.names and (before != VOID).any()
    is_void = (before == VOID) & (labels.class_map == 0) & bool(keeps_void)
    return np.where(is_void, np.uint8(VOID), labels.class_map)


def _numbers(
    example: FileExample, layout: Layout, frame: int, classes: ClassMap, edited: Edited
) -> Ints:
    """The values of a mask that numbers its objects, in which the highest value is void."""

    def old(part: Part) -> Ints:
        if not (mask := example.mask):
            return np.zeros(layout.shape_of(part), np.uint32)
        own = layout.example(example, part)
        with naming(mask):
            raster = levels.read_labels(mask, own.reading_of(mask))
        is_object = own.class_map(layout.shape_of(part)) == 1
        return np.where(is_object, raster.unfolded(raster.values), 0)

    numbers = _assembled(layout, frame, np.uint32, old)
    own = {part: every(e) if e else [] for part, e in edited.items() if part.frame == frame}
    dtype = np.uint16 if _renumber(layout, frame, numbers, own) < _DEEP_VOID else np.uint32
    void = np.iinfo(dtype).max
    return mapped(lambda e, kinds: np.where(kinds == VOID, void, e), dtype, numbers, classes)


def _recorded(
    layout: Layout, old: FileExample | None, frame: int, edited: Edited
) -> list[Instance]:
    """The objects that the old mask records, after the edits."""
    own_frame = frame if layout.frames > 1 else None
    before = separated_objects(old.mask, own_frame) if old and old.mask else []
    own = {p: (e and e.known_objects) or [] for p, e in edited.items() if p.frame == frame}
    if not (before or any(own.values())):
        return []
    numbers = _blank(layout, np.int32)
    for number, each in enumerate(before, 1):
        numbers[each.window] = np.where(each.pixels, number, numbers[each.window])
    found = Numbered.of(numbers, [UNNAMED] * _renumber(layout, frame, numbers, own))
    return [replace(each, source={FRAME: own_frame}) for each in found if each.area]


def _renumber(
    layout: Layout, frame: int, numbers: Ints, edited: Mapping[Part, Sequence[Instance]]
) -> int:
    """Paint the edited parts' objects, and return the highest number.

    An object keeps the number that most of its pixels had. A new one goes on from the object that
    it meets in the next slice or tile, unless a larger one in its own part has that number.
    """
    highest = max(int(numbers[layout.window(part)].max()) for part in layout.parts(frame))
    unused = count(highest + 1)
    for part, objects in sorted(edited.items()):
        window, taken = layout.window(part), {0}
        before, after = numbers[window].copy(), np.zeros(layout.shape_of(part), numbers.dtype)
        numbers[window] = after
        placed = [replace(e, cover=e.pixels[None]) if after.ndim == 3 else e for e in objects]
        for each in sorted(placed, key=lambda e: -np.count_nonzero(before[e.window][e.where])):
            old = before[each.window][each.where]
            wanted = _commonest(
                old if old.any() else _beside(numbers, nested(window, each.window), each)
            )
            taken.add(number := next(unused) if wanted in taken else wanted)
            after[each.window][each.where] = number
        numbers[window] = after
    return next(unused) - 1


def _beside(numbers: Ints, window: Window, each: Instance) -> Ints:
    """The numbers next to an object that lies in this window."""
    around = widened(window, 1, numbers.shape)
    pixels = Instance.at(each.cover, corner_of(window))
    own = mask_of([pixels.within(around)], shape_of(around))
    return np.asarray(numbers[around][binary_dilation(own)])


def _commonest(numbers: Ints) -> int:
    values, counts = np.unique(numbers[numbers > 0], return_counts=True)
    return int(values[counts.argmax()]) if len(values) else 0
