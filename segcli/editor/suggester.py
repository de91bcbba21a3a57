"""A model that has a pixel classifier, and so can suggest a mask before anything is drawn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from segcli.decoders.segmentation import Segmentation
from segcli.editor.folder.saving import in_classes
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.imaging.view import View
from segcli.model.loading import load_model
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.warnings import warn


@dataclass(frozen=True, eq=False)
class Suggester:
    model: Model
    path: Path
    time: float
    """When its file was written. Of two models or predictions, the later one suggests."""
    is_learned_here: bool = False

    @classmethod
    def learned(cls, path: Path) -> Self:
        model = load_model(path)
        model.prepare([NONE])
        return cls(model, path, path.stat().st_mtime, True)

    def suggest(self, view: View, classes: Classes) -> Segmentation:
        """Its labels in the folder's classes, to which the model's are matched by name."""
        found = self.model.segment(view)
        labels = in_classes(found.labels, self.model.classes, classes, self.path)
        return Segmentation(
            labels,
            found.known_objects,
            classes.titles,
            find_confidence=lambda: found.label_confidence,
            find_signals=found.find_signals,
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
