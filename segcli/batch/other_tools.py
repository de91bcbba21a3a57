"""Reading the masks that another tool made, so that they can be scored as a model's are."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segcli.arrays import UNKNOWN, VOID, ClassMap, Shape
from segcli.decoders.segmentation import Segmentation
from segcli.errors import naming
from segcli.imaging.class_list import Classes
from segcli.imaging.instances import Instance
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.pairing import Paired
from segcli.io.labels.class_lists import FILE_NAME, read_classes
from segcli.io.labels.legend import Legend, renumbered
from segcli.io.labels.masks import read_prediction
from segcli.io.labels.objects import numbered_objects
from segcli.io.labels.settling import settle, summaries_of
from segcli.io.object_record import read_record


class OtherMask(NamedTuple):
    """Another tool's mask and, if it holds classes or numbers that are scored, what they mean."""

    path: Path
    legend: Legend | None

    def read(self, example: FileExample, shape: Shape, classes: tuple[str, ...]) -> Segmentation:
        class_map = self._class_map(example, shape, classes)
        return Segmentation(class_map, self._objects(example, class_map), classes)

    def _class_map(self, example: FileExample, shape: Shape, classes: tuple[str, ...]) -> ClassMap:
        path, legend = self
        reading = example.reading_of(path)
        if legend is None:
            sides = read_prediction(path, example.legend.foreground, reading)
            return (example.fitted(sides, path, shape) >= UNKNOWN).view(np.uint8)
        labels = example.fitted(legend.class_map(path, reading), path, shape)
        if classes:
            with naming(path):
                labels = renumbered(labels, legend.classes.names, example.classes)
        labels[labels == VOID] = 0
        return labels

    def _objects(self, example: FileExample, class_map: ClassMap) -> Sequence[Instance] | None:
        """Give None if the file does not tell them apart."""
        if self.legend and self.legend.form == "numbers":
            return (
                numbered_objects(self.path, class_map, reading=example.reading_of(self.path))
                or None
            )
        record = read_record(self.path)
        if record and (window := example.reading.window):
            return [each.within(window) for each in record.objects]
        return record.objects if record else None


def legend_for(masks: Paired, classes: Classes | None, has_objects: bool) -> Legend | None:
    """Their values mean what the true masks' do, unless their folder has its own list.

    So where objects are scored, values that might be either classes or numbers are numbers.
    """
    if not (classes or has_objects):
        return None
    summaries = summaries_of(each[0] for each in masks.found.values())
    if has_objects:
        summaries = [replace(each, is_numbered=True) for each in summaries]
    if classes is None:
        marked = [each for each in summaries if each.names is None and not each.is_plain]
        legend = settle(marked, None, "object")
        return legend if legend.form == "numbers" else None
    own = masks.source / FILE_NAME
    listed = read_classes(own) if own.is_file() else classes
    return settle(summaries, replace(listed, void=listed.void or None), "classes")
