"""A flat picture that is drawn on whole, with its prompts and the suggestion that it opens with."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from segcli.batch.lessons import Place
from segcli.editor import review
from segcli.editor.display import Display
from segcli.editor.folder import edits_1, saving
from segcli.editor.folder.workspace import Workspace
from segcli.editor.open_picture import Models, OpenPicture
from segcli.editor.sheet import Sheet
from segcli.errors import InputError
from segcli.imaging.labels import Labels
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.layout import Layout
from segcli.io.edits import History, Save
from segcli.io.origin import Review
from segcli.prompts.drawing import MARKS, WHOLE, Drawing, Edits, Part


class WholePicture(OpenPicture):
    """With `renews`, a picture that nobody has worked on gets the latest suggestion.

    Otherwise it keeps the one that it had, which some page may be showing.
    """

    def __init__(
        self, workspace: Workspace, example: FileExample, models: Models, renews: bool
    ) -> None:
        self._view, self._has_mask, self._was_format_1 = example.view(), bool(example.mask), False
        super().__init__(workspace, example, Layout(self._view.shape), models)
        self._own = self._advice(Place(example.image, WHOLE, self.example, None, self._view))
        is_untouched = not (self.example.has_mask or self.history.edits or self.history.saved)
        self._is_renewed = (renews and is_untouched) or bool(self.prediction and self._was_format_1)
        self._is_from_file = True
        self.suggestion = self._suggested(is_untouched) if self._is_renewed else None
        if self.suggestion is None and self.history.suggestion:
            self._is_renewed, self._is_from_file = False, True
            kept = self._kept(self.history.suggestion)
            self.suggestion = saving.read_suggestion(self.example, kept, self.shape)
        start = saving.start_of(workspace, self.example, self.history, self.suggestion)
        self._sheet = Sheet(models.prompted, self._own, *start)
        self._sheet.is_live = not (self._is_from_file or self._own.prediction)
        saved = self.history.saved
        first = workspace.at_start(self.example, saved.start) if saved else self.example
        self._sheet.is_on_labels = first.has_mask
        if saved:
            self._sheet.settle(saved.edits, saving.read_labels(self.example, self.shape))

    def sheet(self, part: Part = WHOLE) -> Sheet:
        self.layout.check(part)
        return self._sheet

    @cached_property
    def display(self) -> Display:
        return Display(self.layout, lambda _: self._view.image)

    def expected_loss(self) -> float | None:
        """An untouched suggestion has the loss that `predict` gives it. Any other is judged."""
        is_untouched = not (self.suggestion is None or self.history.edits or self.example.has_mask)
        if is_untouched and (own := self._foreseen()) and own.expected_loss is not None:
            return own.expected_loss
        judged = self._sheet.judged(self.history.edits)
        return judged and review.expected_loss(*judged)

    def keep_suggestion(self) -> None:
        if not self._is_renewed or self.suggestion is None:
            return
        with self.workspace.writing:
            old = self.history.suggestion
            new = saving.keep_suggestion(self.workspace, self.example, self.suggestion)
            if new != old:
                self.draft.advance(suggestion=new)
                if old and self._kept(old).parent == self._kept(new).parent:
                    self._kept(old).unlink(missing_ok=True)

    def _cut(self, edits: Edits) -> int:
        if (labels := self._sheet.labels(edits)) is None:
            raise InputError(f"{self.example}: there is no mask to save; mark the object first")
        return len(self._sheet.boxes(edits, labels)[1])

    def _write(self, save: Save) -> Save:
        """The prompts are written first, since a picture counts as done once it has its mask."""
        workspace, example, sheet = self.workspace, self.example, self._sheet
        labels, drawing = sheet.labels(save.edits), sheet.drawing(save.edits)
        assert labels is not None
        saving.write_boxes(workspace, example, sheet.boxes(save.edits, labels)[0], self.shape)
        saving.write_strokes(workspace, example, self._prompt_in(drawing).scribbles(), self.shape)
        example = saving.reviewed(workspace.afresh(example))
        saving.write_labels(workspace, example, drawing, labels, save.start)
        sheet.settle(save.edits, labels)
        if self.suggestion is None or save.start.mask:
            return save
        changed = review.changed_share(self.suggestion.class_map, labels.class_map)
        return structs.replace(save, changed=changed)

    def _prompt_in(self, drawing: Drawing) -> Drawing:
        """Corrections to a mask that came with no prompt would teach `train` nothing true."""
        steps = tuple(step for step in drawing.steps if step.edit.tool not in MARKS)
        unmarked = replace(drawing, steps=steps)
        is_prompt = not drawing.is_correction or self._sheet.full.prompt(unmarked)
        return drawing if is_prompt else unmarked

    def _resumed(self, history: History) -> History:
        history = super()._resumed(history)
        if history.suggestion and not self._kept(history.suggestion).exists():
            history = replace(history, suggestion=None)
        self._was_format_1 = history.version == 1
        if self._was_format_1:
            return edits_1.upgraded(history, self.models.prompted, self._has_mask)
        return history

    def _suggested(self, may_predict: bool) -> Labels | None:
        """The later of a prediction and a model. The folder's own prompts come before the model."""
        prediction, suggester = self.prediction, self.models.suggester
        may_predict = may_predict and not self.example.hints
        file = prediction and (prediction.mask or prediction.files[-1])
        is_outdated = file and may_predict and suggester and suggester.time > file.stat().st_mtime
        if is_outdated or not prediction:
            found = self._own.suggestion() if may_predict else None
            self._is_from_file = found is None
            return found
        if prediction.mask:
            return saving.read_suggestion(self.example, prediction.mask, self.shape)
        return saving.read_labels(prediction, self.shape)

    def _foreseen(self) -> Review | None:
        """What the suggestion's file records, or else what the model says of its own."""
        origin, suggester = self.prediction and self.prediction.origin, self.models.suggester
        if self._is_from_file and origin and origin.review.expected_loss is not None:
            return origin.review
        if suggester and self._own.prediction:
            return suggester.model.review(self._view, self._own.prediction)
        return None

    def _kept(self, suggestion: str) -> Path:
        return self.workspace.inside(self.workspace.root / suggestion)
