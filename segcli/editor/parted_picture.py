"""A stack, a time series or a huge raster, which is drawn on one slice or tile at a time."""

import hashlib
import os
import threading
from dataclasses import replace
from functools import cached_property

import numpy as np
from msgspec import structs

from segcli.arrays import VOID, ClassMap, Window
from segcli.batch.lessons import Place
from segcli.editor import review
from segcli.editor.advice import Advice
from segcli.editor.display import Display
from segcli.editor.folder import saving
from segcli.editor.folder.parted_masks import write_parts
from segcli.editor.folder.workspace import Workspace
from segcli.editor.open_picture import Models, OpenPicture
from segcli.editor.sheet import Sheet
from segcli.errors import InputError, naming
from segcli.imaging.image import Image
from segcli.imaging.labels import Labels
from segcli.imaging.tiles import shape_of
from segcli.io.atomic import write_bytes
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.layout import Layout, flat_view
from segcli.io.edits import Save
from segcli.io.images.pictures import lazy_view
from segcli.io.layout.names import EDITS
from segcli.prompts.drawing import ACCEPTING, Drawing, Edits, Part, by_part
from segcli.prompts.prompt import Prompt

_KEPT_SHEETS = 6


class PartedPicture(OpenPicture):
    """A save writes the parts that have edits. The others keep a person's labels, or are void.

    A prediction is no truth where nobody has looked, so it stays a suggestion until all of it is
    accepted.
    """

    def __init__(
        self, workspace: Workspace, example: FileExample, layout: Layout, models: Models
    ) -> None:
        super().__init__(workspace, example, layout, models)
        if not self.prediction and self.history.suggestion:
            kept = workspace.path(self.history.suggestion)
            self.prediction = replace(self.example, mask=kept) if kept.exists() else None
        self._sheets: dict[Part, Sheet] = {}
        self._edited: dict[Part, Labels | None] = {}
        self._turn = threading.RLock()

    def sheet(self, part: Part) -> Sheet:
        """A sheet is made again once a stroke elsewhere has taught the live classifier."""
        with naming(self.example):
            self.layout.check(part)
        with self._turn:
            sheet = self._sheets.pop(part, None)
            if not sheet or sheet.advice.others != self._lessons_beside(sheet.advice.place):
                sheet = self._new_sheet(part)
            self._sheets = dict([*self._sheets.items(), (part, sheet)][-_KEPT_SHEETS:])
            return sheet

    @cached_property
    def display(self) -> Display:
        return Display(self.layout, self._frame, self._stored_classes)

    def expected_loss(self) -> float | None:
        """Without a prediction's own figure, its middle part stands for it."""
        origin = self.prediction and self.prediction.origin
        if origin and origin.review.expected_loss is not None and not self.history.edits:
            return origin.review.expected_loss
        judged = self.sheet(self.layout.middle).judged(self.history.edits)
        return judged and review.expected_loss(*judged)

    def keep_suggestion(self) -> None:
        """Each sheet keeps its own when it is made."""

    @property
    def is_on_prediction(self) -> bool:
        """Whether all its labels are a prediction, or edits on one."""
        saved = self.history.saved
        has_others = saved.start.mask if saved else self.example.has_mask
        return bool(self.prediction) and not has_others

    def _frame(self, frame: int) -> Image:
        with naming(self.example):
            source = self.example.source()
            assert source is not None
            return lazy_view(source, frame if self.layout.frames > 1 else None).image

    def _stored_classes(self, frame: int, window: Window) -> ClassMap:
        found = np.full(shape_of(window), VOID, np.uint8)
        for example in (each for each in (self.example, self.prediction) if each and each.has_mask):
            own = self.layout.reading(example, frame, window).class_map(shape_of(window))
            found = np.where(found == VOID, own, found)
        return found

    def _new_sheet(self, part: Part) -> Sheet:
        example, saved = self.example, self.history.saved
        view = flat_view(example, self.layout, part)
        advice = self._advice(Place(example.image, part, example, self.layout, view))
        is_saved = saved and part in by_part(saved.edits)
        first = self.workspace.at_start(example, saved.start) if saved and is_saved else example
        own = self._read(first, part)
        old = own or self._suggested(advice)
        mask, objects = (old.class_map, old.known_objects) if old else (None, None)
        start = Drawing.of(view.shape, mask=mask, objects=objects or ())
        sheet = Sheet(self.models.prompted, advice, Prompt(), start)
        sheet.is_on_labels = own is not None
        sheet.is_live = bool(old and not (own or self.prediction or self.models.suggester))
        if saved and is_saved and (now := self._read(example, part)):
            sheet.settle(saved.edits, now)
        return sheet

    def _read(self, example: FileExample, part: Part) -> Labels | None:
        """A part that is all void has no labels."""
        own = replace(self.layout.example(example, part), box=None)
        shape = self.layout.shape_of(part)
        if not example.has_mask or (own.class_map(shape) == VOID).all():
            return None
        return saving.read_labels(own, shape)

    def _suggested(self, advice: Advice) -> Labels | None:
        """A part that has edits keeps the suggestion that they were drawn on."""
        part = advice.place.part
        digest = hashlib.sha256(os.fsencode(self.example.image.name)).hexdigest()[:16]
        path = self.workspace.path(EDITS, "suggestions", digest, "{}-{}-{}-{}.png".format(*part))
        tools = {edit.tool for edit in self.history.edits if edit.part == part}
        if tools and path.exists():
            return saving.read_suggestion(self.example, path, self.history.shape_of(part))
        if self.prediction:
            found = self._read(self.prediction, part)
        else:
            found = None if tools - {*ACCEPTING} else advice.suggestion()
        if found:
            write_bytes(path, saving.suggestion_png(found))
        else:
            path.unlink(missing_ok=True)
        return found

    def _cut(self, edits: Edits) -> int:
        """The parts whose edits were all undone since the last save are written again too."""
        now, before = by_part(edits), by_part(self.saved_edits or ())
        changed = [part for part in now | before if now.get(part) != before.get(part)]
        self._edited, empty = {}, 0
        for part in now if self.is_on_prediction else changed:
            sheet = self.sheet(part)
            labels = sheet.labels(edits) if part in now or sheet.is_on_labels else None
            if labels is None and sheet.is_accepted(edits):
                raise InputError(
                    f"{self.example}: {self.layout.name(part)} has no mask; mark it first"
                )
            self._edited[part] = labels
            empty += len(sheet.boxes(edits, labels)[1]) if labels else 0
        return empty

    def _write(self, save: Save) -> Save:
        workspace, old = self.workspace, self.example if self.example.has_mask else None
        if self.prediction and self.is_on_prediction:
            if self.prediction.mask and not self.history.saved:  # The new mask takes its place.
                self.draft.advance(suggestion=(kept := workspace.keep(self.prediction.mask)))
                self.prediction = replace(self.prediction, mask=workspace.path(kept))
            is_whole = any(edit.tool == "accept-all" for edit in save.edits)
            old = self.prediction if is_whole else None
        is_partial = write_parts(workspace, self.example, self.layout, old, self._edited)
        self._sheets, self._edited = {}, {}
        self.display.forget_labels()
        return structs.replace(save, partial=is_partial)
