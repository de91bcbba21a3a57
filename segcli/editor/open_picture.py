"""One open picture: what its edits are drawn on, its mask so far, and saving that."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from segcli.arrays import ClassMap, Floats
from segcli.decoders.segmentation import Segmentation
from segcli.editor import review
from segcli.editor.cutter import Cutter
from segcli.editor.draft import Draft
from segcli.editor.folder import edits_1, saving
from segcli.editor.folder.edits import History, Save, Start
from segcli.editor.folder.workspace import ConflictError, Workspace
from segcli.editor.suggester import Suggester
from segcli.errors import InputError, naming
from segcli.imaging.instances import Instance
from segcli.imaging.labels import Labels
from segcli.imaging.resize import resize, resize_labels
from segcli.imaging.view import View
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.objects import boxed_parts
from segcli.io.formats.boxes import Boxes, Object
from segcli.io.layout.names import EDITS
from segcli.io.origin import Review
from segcli.model.model import Model
from segcli.prompts.drawing import MARKS, Drawing, Edits
from segcli.warnings import warn

LARGE, PREVIEW_PIXELS = 2_000_000, 1_000_000
"""A picture of more than `LARGE` pixels is cut at the preview's size first."""


class OpenPicture:
    """With `renews`, a picture that nobody has worked on gets the latest suggestion.

    Otherwise it keeps the one that it had, which some page may be showing.
    """

    def __init__(
        self,
        workspace: Workspace,
        example: FileExample,
        model: Model,
        suggester: Suggester | None,
        renews: bool = False,
    ) -> None:
        for path in example.files:
            workspace.inside(path)
        self.workspace, self.suggester = workspace, suggester
        self.example, self.view = saving.reviewed(example), flat_view(example)
        self.shape = self.view.shape
        with workspace.writing:
            self._files = workspace.digest(self.example, self.shape)
            self.draft = Draft(workspace, example, (self.shape[1], self.shape[0]), self._files)
            stored = self.draft.history
            self.draft.history = self._resumed(stored, model, has_mask=bool(example.mask))
        self._origin = example.origin
        prediction = example if self._origin else None
        is_untouched = not (self.example.has_mask or self.history.edits or self.history.saved)
        self._is_renewed = (renews and is_untouched) or bool(prediction and stored.version == 1)
        self.suggestion = self._suggested(prediction, is_untouched) if self._is_renewed else None
        if self.suggestion is None and self.history.suggestion:
            self._is_renewed, kept = False, self._kept(self.history.suggestion)
            self.suggestion = saving.read_suggestion(self.example, kept, self.shape)
        start = saving.start_of(workspace, self.example, self.history, self.suggestion)
        self.full = Cutter(model.open(self.view), *start)
        self.is_large = self.shape[0] * self.shape[1] > LARGE
        self.preview = self.full.shrunk(PREVIEW_PIXELS) if self.is_large else self.full
        if self.is_large:
            self.full = replace(self.full, preview=self.preview)
        if self.history.saved:
            self._settle(self.history.saved.edits, saving.mask_of(self.example, self.shape))

    @property
    def history(self) -> History:
        return self.draft.history

    def has_same_files(self) -> bool:
        """Whether no other program has changed its mask or prompts."""
        with self.workspace.writing:
            example = saving.reviewed(self.workspace.afresh(self.example))
            return self.workspace.digest(example, self.shape) == self._files

    @property
    def saved_edits(self) -> Edits | None:
        """The edits that give the folder's mask, or None if no person has saved one."""
        if self.history.saved:
            return self.history.saved.edits
        return () if self.example.has_mask else None

    def labels(self, edits: Edits, *, preview: bool = False) -> ClassMap | None:
        with naming(self.example):
            return (self.preview if preview else self.full).labels(edits)

    def judged(self, edits: Edits) -> tuple[ClassMap, Floats] | None:
        """The preview's mask, and how sure the model is of each pixel."""
        labels, drawing = self.labels(edits, preview=True), self.preview.drawing(edits)
        if labels is None:
            return None
        with naming(self.example):
            reference = self._small_prediction if drawing.is_correction else None
            reference = reference or review.reference_cut(self.preview, drawing, labels)
            return labels, review.label_confidence(labels, drawing.held, reference)

    def expected_loss(self) -> float | None:
        """An untouched suggestion has the loss that `predict` gives it. Any other is judged."""
        is_untouched = not (self.suggestion is None or self.history.edits or self.example.has_mask)
        if is_untouched and (own := self._foreseen()) and own.expected_loss is not None:
            return own.expected_loss
        judged = self.judged(self.history.edits)
        return judged and review.expected_loss(*judged)

    def objects(self, edits: Edits, labels: ClassMap) -> Sequence[Instance] | None:
        """The objects that a save would give, if something but its pixels tells them apart."""
        saved, drawing = self.history.saved, self.full.drawing(edits)
        first = self.workspace.at_start(self.example, saved.start) if saved else self.example
        is_numbered = first.shapes or (first.mask and first.legend.form == "numbers")
        if is_numbered or labels.shape != self.shape:
            return None
        boxes = Boxes([Object(box) for box in drawing.boxes])
        example = replace(self.example, box=boxes)
        return saving.edited_objects(first, example, drawing, labels, self.suggestion) or (
            Labels.of(labels, example.classes.names, boxed_parts(example, labels)).all_objects
            if len(boxes.objects) > 1
            else None
        )

    def keep_suggestion(self) -> None:
        """Store the suggestion before a page shows it, so that no later model can change it."""
        if not self._is_renewed or self.suggestion is None:
            return
        with self.workspace.writing:
            old = self.history.suggestion
            new = saving.keep_suggestion(self.workspace, self.example, self.suggestion)
            if new != old:
                self.draft.advance(suggestion=new)
                if old and self._kept(old).parent == self._kept(new).parent:
                    self._kept(old).unlink(missing_ok=True)

    def save(self, revision: str) -> str | None:
        """Write the mask and its prompts. Returns a note if any of the user's files gave way."""
        edits = self.history.edits
        labels = self.labels(edits)
        with self.workspace.writing:
            self.draft.check(revision)
            if labels is None:
                raise InputError(f"{self.example}: there is no mask to save; mark the object first")
            if max((edit.label for edit in edits), default=0) >= self.example.classes.count:
                raise InputError(f"{self.example}: it has a class that classes.txt does not name")
            if not self.has_same_files():
                raise ConflictError(f"{self.example}: its files changed on disk; look, then save")
            if edits or self.history.saved or not self.example.has_mask:
                return self._commit(edits, labels)
            # Accepted as it is. In a folder with `edits/`, no prediction replaces a person's mask.
            self.workspace.inside(self.workspace.root / EDITS).mkdir(exist_ok=True)
            if self.draft.on_disk().is_draft:  # It was drawn on files that have changed since.
                self.draft.advance()
            return None

    def _commit(self, edits: Edits, labels: ClassMap) -> str | None:
        workspace, earlier = self.workspace, self.history.saved
        start = earlier.start if earlier else workspace.keep_originals(self.example, self.shape)
        table, changed = workspace.box_table(), None
        if self.suggestion is not None and not start.mask:
            changed = review.changed_share(self.suggestion.class_map, labels)
        self._write_files(self.full.drawing(edits), labels, start)
        saved = Save(edits, start, self._files, round(time.time(), 3), changed)
        self.draft.advance(saved=saved)
        self.draft.files = self._files
        self._settle(edits, labels)
        if table and not workspace.box_table():
            return f"The boxes of {table.name} were copied to boxes/, which is read from now on."
        if not earlier and (start.scribbles or start.mask):
            return "The earlier files are kept in edits/originals."
        return None

    def _write_files(self, drawing: Drawing, labels: ClassMap, start: Start) -> None:
        """The prompts are written first, since a picture counts as done once it has its mask."""
        workspace, example = self.workspace, self.example
        # Corrections to a mask that came with no prompt would teach `train` nothing true.
        steps = tuple(step for step in drawing.steps if step.edit.tool not in MARKS)
        unmarked = replace(drawing, steps=steps)
        is_prompt = not drawing.is_correction or self.full.prompt(unmarked)
        try:
            saving.write_boxes(workspace, example, drawing)
            strokes = (drawing if is_prompt else unmarked).scribbles()
            saving.write_strokes(workspace, example, strokes, self.shape)
            example = saving.reviewed(workspace.afresh(example))  # Its new boxes make new objects.
            saving.write_labels(workspace, example, drawing, labels, start, self.suggestion)
        finally:  # A save that failed half way can then be tried again.
            self.example = saving.reviewed(workspace.afresh(example))
            self._files = workspace.digest(self.example, self.shape)

    def _resumed(self, history: History, model: Model, has_mask: bool) -> History:
        """A history outlives a save while the files are as that save left them."""
        if history.picture not in (None, self.example.image.name):
            warn(self.example, f"its edits were made on {history.picture}; check that they fit")
        if history.saved and not self._can_go_back(history.saved):
            history = history.rebased()
        if history.suggestion and not self._kept(history.suggestion).exists():
            history = replace(history, suggestion=None)
        if history.version == 1:
            history = edits_1.upgraded(history, model, has_mask)
        return history

    def _can_go_back(self, saved: Save) -> bool:
        first = self.workspace.at_start(self.example, saved.start)
        if saved.files != self._files or not all(map(Path.exists, first.files)):
            return False
        try:
            if first.mask:
                saving.mask_of(first, self.shape)
        except InputError:  # The kept mask does not fit the classes.
            return False
        return True

    def _suggested(self, prediction: FileExample | None, may_predict: bool) -> Labels | None:
        """The later of a prediction and a model. The folder's own prompts come before the model."""
        suggester = self.suggester if may_predict and not self.example.hints else None
        file = prediction and (prediction.mask or prediction.files[-1])
        if not (prediction and file) or (suggester and suggester.time > file.stat().st_mtime):
            return self._prediction if suggester else None
        if prediction.mask:
            return saving.read_suggestion(self.example, prediction.mask, self.shape)
        return Labels(saving.mask_of(prediction, self.shape))

    @cached_property
    def _prediction(self) -> Segmentation | None:
        """A picture that the model refuses is just the kind that a person should label."""
        if self.suggester is None:
            return None
        try:
            return self.suggester.suggest(self.view, self.example.classes)
        except InputError as error:
            warn(self.example, f"gets no suggestion, since {error}")
            return None

    @cached_property
    def _small_prediction(self) -> Segmentation | None:
        if self._prediction is None:
            return None
        shape = self.preview.start.shape
        labels = resize_labels(self._prediction.labels, shape)
        confidence = self._prediction.label_confidence
        return Segmentation(
            labels, classes=self._prediction.classes, find_confidence=resize(confidence, shape).copy
        )

    def _foreseen(self) -> Review | None:
        """What the suggestion's file records, or else what the model says of its own."""
        is_file = not isinstance(self.suggestion, Segmentation)
        if is_file and self._origin and self._origin.review.expected_loss is not None:
            return self._origin.review
        if self.suggester and self._prediction:
            return self.suggester.model.review(self.view, self._prediction)
        return None

    def _kept(self, suggestion: str) -> Path:
        return self.workspace.inside(self.workspace.root / suggestion)

    def _settle(self, edits: Edits, labels: ClassMap) -> None:
        for cutter in {self.full, self.preview}:
            cutter.settle(edits, labels)


def flat_view(example: FileExample) -> View:
    if (source := example.source()) and source.own_axes != "YX":
        raise InputError(f"{example}: the editor cannot show a stack or a time series")
    return example.view()
