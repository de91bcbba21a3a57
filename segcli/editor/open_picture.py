"""One open picture: its history, its mask so far, and saving both."""

import hashlib
import threading
from dataclasses import replace
from functools import cache

import numpy as np

from segcli.arrays import FOREGROUND, UNKNOWN, Bools, Floats, Labels
from segcli.editor.cutter import Cutter
from segcli.errors import InputError, naming
from segcli.imaging.morphology import dilate
from segcli.io.datasets.edits import Edits, History, Save, read_history, write_history
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.workspace import Workspace, boxes_json, labelled
from segcli.io.images import encoding
from segcli.io.models import format_1
from segcli.io.origin import read_origin
from segcli.model.segmentation import Segmentation
from segcli.model.segmenter import Segmenter
from segcli.prompts.checks import checked_prompt
from segcli.prompts.drawing import Drawing
from segcli.prompts.marks import as_labels
from segcli.prompts.prompt import Prompt

LARGE, PREVIEW_PIXELS = 2_000_000, 1_000_000
"""A picture of more than `LARGE` pixels is cut at the preview's size first."""

_writing = threading.RLock()


class ConflictError(InputError):
    """Another window or program has changed what this one was about to write."""


class OpenPicture:
    def __init__(self, workspace: Workspace, example: FileExample, segmenter: Segmenter) -> None:
        for path in example.files:
            workspace.inside(path)
        self.workspace, self.example, self._model = workspace, example, _digest(segmenter)
        picture = example.picture()
        self.shape = picture.shape[:2]
        self._path = workspace.history_path(example)
        with _writing:
            self._files = workspace.digest(example, self.shape)
            self.history = self._resumed()
            self.full = Cutter(segmenter.open(picture), *self._start())
        self.is_large = self.shape[0] * self.shape[1] > LARGE
        self.preview = self.full.shrunk(PREVIEW_PIXELS) if self.is_large else self.full
        self._latest: dict[Cutter, tuple[Edits, Segmentation | None]] = {}

    @property
    def saved_edits(self) -> Edits | None:
        """Those that give the folder's mask. None where it has no mask."""
        if self.history.saved:
            return self.history.saved.edits
        return () if self.full.start.mask is not None else None

    def mask(self, edits: Edits, *, preview: bool = False) -> Bools | None:
        if self.history.saved and edits == self.history.saved.edits:
            with _writing:
                return np.asarray(self.example.truth(self.shape) == FOREGROUND)
        result = self._cut(self.preview if preview else self.full, edits)
        return result.mask if result else None

    def confidence(self, edits: Edits) -> Floats | None:
        result = self._cut(self.preview, edits)
        with naming(self.example):
            return result.confidence() if result else None

    def store(self, revision: int, edits: Edits) -> None:
        """Keep a draft. The folder's masks and prompts change only with `save`."""
        with _writing:
            stored = read_history(self._path) or self.history
            if revision <= stored.revision and edits != stored.edits:
                raise ConflictError(f"{self.example}: it was edited in another window")
            revision = max(revision, stored.revision)
            self._write(replace(self.history, revision=revision, edits=edits))

    def save(self, edits: Edits) -> str | None:
        """Write the mask and its prompts. Returns a note if any of the user's files gave way."""
        mask, drawing = self.mask(edits), self.full.drawing(edits)
        if mask is None:
            raise InputError(f"{self.example}: there is no mask to save; mark the object first")
        with _writing:
            self._rescan()
            if self.workspace.digest(self.example, self.shape) != self._files:
                raise ConflictError(f"{self.example}: its files changed on disk; look, then save")
            # Saving a prediction unchanged makes it the user's, which `predict` then leaves alone.
            is_prediction = bool(self.example.mask and read_origin(self.example.mask))
            if edits == self.saved_edits and not is_prediction:
                return None
            return self._commit(edits, drawing, mask, is_prediction)

    def _commit(
        self, edits: Edits, drawing: Drawing, mask: Bools, was_prediction: bool
    ) -> str | None:
        workspace, earlier = self.workspace, self.history.saved
        start = earlier.start if earlier else workspace.keep_originals(self.example, self.shape)
        table = workspace.box_table()
        self._write_files(drawing, mask)
        self._write(replace(self.history, saved=Save(edits, start, self._files, self._model)))
        if table and not workspace.box_table():
            return f"The boxes of {table.name} were copied to boxes/, which is read from now on."
        if not earlier and (start.scribbles or (start.mask and not was_prediction)):
            return "The earlier files are kept in edits/originals."
        return None

    def _resumed(self) -> History:
        """A history outlives a save while the same edits would give the same files again."""
        size = (self.shape[1], self.shape[0])
        history = read_history(self._path) or History(size, 0, ())
        if history.size != size:
            cause = "drawn on a {}×{} picture".format(*history.size)
            raise InputError(f"{self._path}: {cause}; move it away to start afresh")
        saved = history.saved
        if saved and (saved.files, saved.model) == (self._files, self._model):
            kept = self.workspace.at_start(self.example, saved.start).files
            if all(path.exists() for path in kept):
                return history
        return history.rebased()

    def _start(self) -> tuple[Prompt, Drawing]:
        example, boxes = self.example, labelled(self.example.boxes(self.shape))
        if saved := self.history.saved:
            example = self.workspace.at_start(example, saved.start)
            boxes = {each.box: each.label for each in saved.start.boxes}
        with naming(example):
            checked_prompt(Prompt(box=[*boxes] or None), self.shape)
        layers = example.layers(self.shape)
        mask = example.truth(self.shape) if example.mask else None
        return replace(layers, scribbles=None), Drawing(self.shape, boxes, layers.scribbles, mask)

    def _cut(self, cutter: Cutter, edits: Edits) -> Segmentation | None:
        cut_for, result = self._latest.get(cutter, (None, None))
        if cut_for != edits:
            with naming(self.example):
                result = cutter.cut(edits)
            result = result and replace(result, find_confidence=cache(result.confidence))
            self._latest[cutter] = edits, result
        return result

    def _write_files(self, drawing: Drawing, mask: Bools) -> None:
        """Prompts first: a picture counts as done once it has its mask."""
        example, put = self.example, self.workspace.put
        try:
            if drawing.boxes != labelled(example.boxes(self.shape)):
                boxes = boxes_json(example, drawing.boxes, self.history.size)
                put(example, "box", boxes if drawing.boxes else None)
            strokes = self._prompt_strokes(drawing)
            if not _same(strokes, example.layers(self.shape).scribbles):
                put(
                    example,
                    "scribbles",
                    None if strokes is None else encoding.scribbles_png(strokes),
                )
            put(example, "mask", encoding.png(_labels(mask, drawing.mask)))
        finally:  # so that a save which failed half way can be tried again
            self._rescan()
            self._files = self.workspace.digest(self.example, self.shape)

    def _prompt_strokes(self, drawing: Drawing) -> Labels | None:
        """Corrections to a mask that came with no prompt would teach `train` nothing true."""
        uncorrected = replace(drawing, scribbles=self.full.start.scribbles)
        if drawing.mask is None or all(map(self.full.has_prompt, (drawing, uncorrected))):
            return drawing.scribbles
        return uncorrected.scribbles

    def _rescan(self) -> None:
        image = self.example.image
        found = [each for each in self.workspace.scan().examples if each.image == image]
        if not found or found[0].name != self.example.name:
            raise InputError(f"{image}: it was moved, or files now share its name; reload the page")
        self.example = found[0]

    def _write(self, history: History) -> None:
        write_history(self._path, history)
        self.history = history


def _labels(mask: Bools, before: Labels | None) -> Labels:
    """A corrected mask keeps its mixed pixels, except beside what has changed."""
    if before is None:
        return mask * np.uint8(FOREGROUND)
    changed = dilate(mask != (before == FOREGROUND), 2)
    return as_labels(mask, (before == UNKNOWN) & ~changed)


def _same(first: Labels | None, second: Labels | None) -> bool:
    return first is second if first is None or second is None else np.array_equal(first, second)


def _digest(model: Segmenter) -> str:
    """Saved histories hold this, so for a model of format 1 it must never change."""
    checkpoint = next(iter(model.checkpoints), format_1.CHECKPOINT)
    weights = [[each.tolist() for each in fit.weights()] for fit in model.all_fits.values()]
    return hashlib.sha256(repr((model.features, checkpoint, weights)).encode()).hexdigest()
