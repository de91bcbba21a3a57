"""A model that has a pixel classifier, and so can suggest a mask before anything is drawn."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from segcli.batch.lessons import Place
from segcli.decoders.segmentation import Segmentation
from segcli.editor.folder.saving import flat, in_classes
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.io.atomic import stamp
from segcli.io.datasets.meaning import read_editors_file
from segcli.model.loading import load_model
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.warnings import warn

LESSONS = "lessons.json"
"""This file lies beside the learned model."""
_SLAB = 16


@dataclass(frozen=True, eq=False)
class Suggester:
    model: Model
    path: Path
    time: float
    """When its file was written. Of two models or predictions, the later one suggests."""
    is_learned_here: bool = False
    lessons: frozenset[str] = frozenset()
    """The digests of the lessons that it has learned."""
    _slab: dict[object, Segmentation] = field(default_factory=dict)

    @classmethod
    def learned(cls, path: Path) -> Self:
        model = load_model(path)
        model.prepare([NONE])
        lessons = read_editors_file(path.with_name(LESSONS), dict[str, frozenset[str]])
        return cls(model, path, path.stat().st_mtime, True, lessons.get("digests", frozenset()))

    def suggest(self, place: Place) -> Segmentation:
        """Its labels in the folder's classes, to which the model's are matched by name."""
        layout, classes = place.layout, place.example.classes
        is_in_depth = layout and layout.slices > 1 and self.model.classifier.plan.thickness
        found = self._in_depth(place) if is_in_depth else self.model.segment(place.view())
        labels = in_classes(found.labels, self.model.classes, classes, self.path)
        return Segmentation(
            labels,
            found.known_objects,
            classes.titles,
            find_confidence=lambda: found.label_confidence,
            find_signals=found.find_signals,
        )

    def _in_depth(self, place: Place) -> Segmentation:
        """A model of stacks is shown the slices around, or all of them if their places count."""
        layout, part = place.layout, place.part
        assert layout is not None
        first = part.slice // _SLAB * _SLAB
        span = slice(max(first - _SLAB // 2, 0), min(first + _SLAB * 3 // 2, layout.slices))
        span = slice(0, layout.slices) if self.model.classifier.plan.frame else span
        key = place.image, stamp(place.image), part._replace(slice=span.start), span.stop
        if not (found := self._slab.get(key)):
            slab = layout.reading(place.example, part.frame, (span, *layout.window(part)[1:]))
            self._slab.clear()
            found = self._slab[key] = self.model.segment(slab.view())
        z = part.slice - span.start
        own = flat(found, z)
        return Segmentation(
            own.class_map, own.known_objects, find_confidence=lambda: found.label_confidence[z]
        )

    def report_unmatched(self, classes: Classes) -> None:
        every = np.arange(len(self.model.classes) or 2, dtype=np.uint8)
        in_classes(every, self.model.classes, classes, self.path)


def latest_suggester(given: Model, path: Path, learned: Path) -> Suggester | None:
    """The later of the user's model, which came from `path`, and the one learned in the folder."""
    own = Suggester(given, path, path.stat().st_mtime) if NONE in given.fits else None
    if learned.exists() and not (own and own.time > learned.stat().st_mtime):
        try:
            return Suggester.learned(learned)
        except InputError as error:
            warn(error, "it suggests nothing until you learn again")
    return own
