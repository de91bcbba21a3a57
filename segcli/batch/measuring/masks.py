"""Loading the masks to measure, and reading the objects in one, whatever its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from segcli.arrays import VOID, ClassMap, Ints, Shape, Window
from segcli.batch.export import classes_of
from segcli.errors import InputError, naming
from segcli.imaging.image import Image
from segcli.imaging.instances import Instance, instances_in
from segcli.imaging.labels import Labels
from segcli.imaging.lazy import blocks, kept, lazy, mapped, zeros
from segcli.imaging.morphology import dilate
from segcli.imaging.numbered import Numbered, connected, numbered
from segcli.imaging.tiles import widened
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import Dataset, Needs, load
from segcli.io.datasets.objects import labels_of
from segcli.io.formats.shapes import objects_among
from segcli.io.images.decoding import source_of
from segcli.io.images.pictures import lazy_view
from segcli.io.labels import levels
from segcli.io.labels.class_lists import IGNORED
from segcli.io.labels.settling import summaries_of
from segcli.io.labels.summary import summary_of
from segcli.io.layout.sources import Sources
from segcli.io.object_record import in_frame, read_record


@dataclass(frozen=True, eq=False)
class MaskObjects:
    objects: Numbered
    are_told_apart: bool
    """If not, they are the mask's connected components."""
    ids: Ints | None = None
    """The numbers that the mask itself gives them, if it has any."""
    void: float = 0.0
    """The share of the picture's data that is not labelled."""

    def within(self, window: Window, classes: tuple[str, ...]) -> Labels:
        """What a mask of this window alone would say."""
        numbers, labels = self.objects.numbers[window], self.objects.labels
        class_of = np.array([0, *(classes.index(e) if classes else 1 for e in labels)], np.uint8)
        objects = [replace(each, label=labels[n - 1]) for n, each in instances_in(numbers)]
        return Labels(class_of[numbers], objects if self.are_told_apart else None, classes)

    @property
    def some_touch(self) -> bool:
        """Whether a plain mask of the same pixels would hold fewer objects."""
        is_object = mapped(np.sign, np.uint8, self.objects.numbers)
        return self.are_told_apart and len(connected(is_object, ())) < len(self.objects)


def load_masks(sources: Sources, needs: Needs) -> Dataset:
    """`--foreground` may be meant for the other set of masks, and would empty plain ones."""
    dataset = load(sources, needs)
    if sources.foreground and all(e.values <= {0, VOID} for e in summaries_of(dataset.masks)):
        return load(replace(sources, foreground=()), needs)
    return dataset


def class_names(dataset: Dataset) -> tuple[str, ...]:
    """The background and the classes of the objects. There are none if all are of one class."""
    names = tuple(each.name for each in classes_of(dataset))
    return names if len(names) > 2 else ()


def frame_of(example: FileExample, frame: int | None) -> FileExample:
    return replace(example, reading=replace(example.reading, frame=frame))


def image_of(example: FileExample) -> Image:
    """A large one is read by window."""
    if (source := example.source()) and source.is_windowed:
        with naming(example):
            return lazy_view(source, example.reading.frame).image
    return example.view().image


def objects_of(example: FileExample, image: Image) -> MaskObjects:
    mask, origin = example.mask, example.origin
    record = read_record(mask) if mask else None
    is_numbered = _is_numbered(example)
    if origin and origin.review.separated and mask and not (record or is_numbered):
        raise InputError(
            f"{mask}: a time series or a very large mask does not record where objects touch; "
            "measure the folder that predict --instances writes"
        )
    is_recorded = bool(record and (record.are_separated or record.are_boxed))
    are_told_apart = (
        is_recorded
        or is_numbered
        or bool(example.box)
        or (bool(example.shapes) and example.has_objects)
    )
    if not image.is_lazy:
        labels = labels_of(example, image.shape)
        objects = numbered(labels.all_objects, image.shape)
        ids = _ids(example, mask, objects) if mask and is_numbered else None
        return MaskObjects(objects, are_told_apart, ids, _void_share(labels.class_map, image))
    if mask is None:
        drawn = example.draw_shapes(image.shape)
        void = sum(each.area for each in drawn if each.label == IGNORED) / math.prod(image.shape)
        objects = _painted(objects_among(drawn, example.classes), image.shape)
        return MaskObjects(objects, are_told_apart, None, void)
    class_map, values = _large_maps(example, mask, image.shape)
    recorded = in_frame(record.objects, example.reading.frame) if record else None
    objects, ids = _in_large(example, class_map, values, recorded)
    return MaskObjects(objects, are_told_apart, ids, _void_share(class_map, image))


def _void_share(class_map: ClassMap, image: Image) -> float:
    """Pixels that hold no data need no label."""
    count = 0
    for window in blocks(image.shape):
        is_void = class_map[window] == VOID
        if image.valid is not None and is_void.any():
            is_void &= image.valid[window]
        count += int(np.count_nonzero(is_void))
    return count / math.prod(image.shape)


def _is_numbered(example: FileExample) -> bool:
    """Predictions of 0 and 255 may lie among numbered masks."""
    summary = example.mask and example.legend.form == "numbers" and summary_of(example.mask)
    return bool(summary and not (summary.is_plain and summary.is_marked))


def _ids(example: FileExample, mask: Path, objects: Numbered) -> Ints | None:
    with naming(mask):
        values = levels.read_labels(mask, example.reading_of(mask)).values
    ids = values.take(objects.firsts, mode="clip").astype(int)
    return ids if values.ndim == 2 and len({*ids.tolist()}) == len(ids) else None


def _in_large(
    example: FileExample, with_void: ClassMap, values: Ints, recorded: Sequence[Instance] | None
) -> tuple[Numbered, Ints | None]:
    class_map, shape = mapped(lambda e: e * (e != VOID), np.uint8, with_void), with_void.shape
    name = example.classes.titles[1]
    names = example.classes.names or ("", name)
    if recorded is not None:
        return _with_recorded(class_map, names, recorded), None
    if not _is_numbered(example):
        return connected(class_map, names), None
    own = kept(mapped(np.multiply, np.int64, values, class_map))
    ids = np.unique(np.concatenate([[0], *(np.unique(own[each]) for each in blocks(shape))]))
    return Numbered.of(mapped(ids.searchsorted, np.int32, own), [name] * len(ids[1:])), ids[1:]


def _with_recorded(
    class_map: ClassMap, names: Sequence[str], recorded: Sequence[Instance]
) -> Numbered:
    """The editor records only some objects. A component of the rest joins one that it touches."""
    kinds = (int(class_map[each.window][each.where].max(initial=0)) for each in recorded)
    named = [replace(e, label=names[n]) for e, n in zip(recorded, kinds, strict=True) if n]
    painted = _painted(named, class_map.shape)
    rest = mapped(lambda own, numbers: own * (numbers == 0), np.uint8, class_map, painted.numbers)
    if not len(others := connected(rest, names)):
        return painted
    owners = np.append(0, len(named) + np.arange(1, len(others) + 1))
    for number, each in enumerate(named, 1):
        around = widened(each.window, 1, class_map.shape)
        met = np.unique(others.numbers[around][dilate(painted.numbers[around] == number, 1)])
        owners[[n for n in met if n and others.labels[n - 1] == each.label]] = number
    numbers = mapped(lambda own, e: own + owners[e], np.int32, painted.numbers, others.numbers)
    found = Numbered.of(kept(numbers), [*painted.labels, *others.labels])
    return found.only(np.flatnonzero(found.areas))


def _large_maps(example: FileExample, mask: Path, shape: Shape) -> tuple[ClassMap, Ints]:
    """Its classes and its stored values. Both are lazy."""
    reading = example.reading_of(mask)

    def classes(window: Window | None) -> ClassMap:
        return example.legend.class_map(mask, replace(reading, window=window))

    def values(window: Window | None) -> Ints:
        with naming(mask):
            raster = levels.read_labels(mask, replace(reading, window=window))
        return raster.unfolded(raster.values)

    if source_of(mask, reading):
        return kept(lazy(shape, np.uint8, classes)), lazy(shape, np.int64, values)
    whole = example.fitted(classes(None), mask, shape)  # A PNG cannot be read in parts.
    stored = values(None) if _is_numbered(example) else whole
    return lazy(shape, np.uint8, whole.__getitem__), lazy(shape, np.int64, stored.__getitem__)


def _painted(objects: Sequence[Instance], shape: Shape) -> Numbered:
    """Where they overlap, the smaller is on top."""
    numbers = zeros(shape, np.int32, on_disk=True)
    for number, each in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].area):
        if each.area:
            numbers[each.window] = np.where(each.pixels, number, numbers[each.window])
    return Numbered.of(numbers, [e.label for e in objects], [e.score for e in objects])
