"""The outputs that lie in a picture's own space: its maps and its outlines, frame by frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import FOREGROUND, Bytes, Shape
from segcli.imaging.classes import PALETTE
from segcli.imaging.geometry import NOWHERE, Geometry
from segcli.imaging.labels import Labels
from segcli.imaging.lazy import blocks, lazy, mapped, zeros
from segcli.imaging.numbered import Numbered
from segcli.io.atomic import Content, content_of, spooled
from segcli.io.formats.outlines import Outline, traced
from segcli.io.images import encoding
from segcli.io.images.maps import map_file
from segcli.io.labels.own_names import with_names


@dataclass
class Frames:
    """Collects each frame's maps. Those of a time series wait on the disk."""

    count: int = 1
    frame: int | None = None
    shape: Shape = ()
    geometry: Geometry = NOWHERE
    classes: tuple[str, ...] = ()
    _maps: dict[str, NDArray[Any]] = field(default_factory=dict)
    _labels: list[Sequence[str]] = field(default_factory=list)
    _objects: Numbered | None = None

    @property
    def most_objects(self) -> int:
        return max(map(len, self._labels), default=0)

    def begin(self, frame: int | None, shape: Shape, geometry: Geometry) -> None:
        self.frame, self.shape, self.geometry = frame, shape, geometry

    def add(self, role: str, values: NDArray[Any]) -> None:
        values = self.geometry.as_stored(values)
        if (frame := self.frame) is None:
            self._maps[role] = values
            return
        if role not in self._maps:
            self._maps[role] = zeros((self.count, *values.shape), values.dtype, on_disk=True)
        for block in blocks(values.shape):
            self._maps[role][slice(frame, frame + 1), *block] = values[block]

    def add_mask(self, labels: Labels) -> None:
        self.classes, values = labels.classes, labels.class_map
        self.add("mask", values if self.classes else mapped(_white, np.uint8, values))

    def add_objects(self, objects: Numbered, classes: tuple[str, ...]) -> None:
        self.classes = classes
        self._labels.append([*objects.labels])
        self._objects = objects if self.frame is None else None
        self.add("instances", mapped(np.asarray, np.uint32, objects.numbers))

    def file(self, role: str, path: Path) -> Content:
        values, has_classes = self._maps[role], role == "mask" and self.classes
        if role == "instances" and self.most_objects <= encoding.MOST_IN_PNG:
            values = mapped(np.asarray, np.uint16, values)
        axes = "T" * (self.count > 1) + "ZYX"[-len(self.shape) :]
        data = map_file(path, values, axes, self.geometry, PALETTE if has_classes else None)
        # A mask of classes names them itself, since the list beside it may change.
        return with_names(data, self.classes) if has_classes else data

    def geojson(self, picture: Path) -> Content:
        from segcli.io.formats.geojson import write_geojson

        write_geojson(file := spooled(), self._outlines(), picture, self.geometry, self.classes[1:])
        return content_of(file)

    def rois(self) -> Content:
        from segcli.io.formats.imagej import write_rois

        write_rois(file := spooled(), self._outlines(), self.shape, self.geometry)
        return content_of(file)

    def _outlines(self) -> Iterator[Outline]:
        if self._objects is not None:
            yield from traced(self._objects)
            return
        for frame, labels in enumerate(self._labels):
            yield from traced(Numbered.of(_frame(self._maps["instances"], frame), labels), frame)


def mask_file(path: Path, labels: Labels, geometry: Geometry) -> Content:
    (frames := Frames(shape=labels.class_map.shape, geometry=geometry)).add_mask(labels)
    return frames.file("mask", path)


def _white(class_map: Bytes) -> Bytes:
    return (class_map > 0) * np.uint8(FOREGROUND)


def _frame(series: NDArray[Any], frame: int) -> NDArray[Any]:
    return lazy(series.shape[1:], series.dtype, lambda e: series[slice(frame, frame + 1), *e][0])
