"""One open picture: its history, the sheets that its edits are drawn on, and saving them."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec import structs

from segcli.batch.lessons import Lesson, Place
from segcli.editor.advice import Advice
from segcli.editor.display import Display
from segcli.editor.draft import Draft
from segcli.editor.folder import saving
from segcli.editor.folder.workspace import ConflictError, Workspace
from segcli.editor.sheet import Sheet
from segcli.editor.suggester import Suggester
from segcli.editor.teacher import Teacher
from segcli.errors import InputError
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.layout import Layout
from segcli.io.edits import History, Save
from segcli.io.layout.names import EDITS
from segcli.model.model import Model
from segcli.prompts.drawing import Edits, Part
from segcli.warnings import warn


@dataclass(frozen=True)
class Models:
    prompted: Model
    """It cuts what is drawn."""
    suggester: Suggester | None
    teacher: Teacher


class OpenPicture(ABC):
    def __init__(
        self, workspace: Workspace, example: FileExample, layout: Layout, models: Models
    ) -> None:
        self.workspace, self.layout, self.models = workspace, layout, models
        self.example, self.shape = saving.reviewed(example), layout.plane
        self.prediction = example if example.is_predicted else None
        blank = History((self.shape[1], self.shape[0]), 0, (), tile=layout.tile)
        with workspace.writing:
            self._files = workspace.digest(self.example, self.shape)
            self.draft = Draft(workspace, example, blank, self._files)
            self.draft.history = self._resumed(self.draft.history)

    @abstractmethod
    def sheet(self, part: Part) -> Sheet: ...

    @abstractmethod
    def expected_loss(self) -> float | None: ...

    @abstractmethod
    def keep_suggestion(self) -> None:
        """Store the suggestion before a page shows it, so that no later model can change it."""

    @abstractmethod
    def _cut(self, edits: Edits) -> int:
        """Do the slow part of a save before any file is locked. Count the boxes that are empty."""

    @abstractmethod
    def _write(self, save: Save) -> Save:
        """Write the files for its edits, and add what is known of them."""

    @cached_property
    @abstractmethod
    def display(self) -> Display: ...

    @property
    def history(self) -> History:
        return self.draft.history

    @property
    def saved_edits(self) -> Edits | None:
        """The edits that give the folder's mask, or None if no person has saved one."""
        if self.history.saved:
            return self.history.saved.edits
        return () if self.example.has_mask else None

    def has_same_files(self) -> bool:
        """Whether no other program has changed its mask or prompts."""
        with self.workspace.writing:
            example = saving.reviewed(self.workspace.afresh(self.example))
            return self.workspace.digest(example, self.shape) == self._files

    def save(self, revision: str) -> list[str]:
        """Write the mask and its prompts. Returns what the user should know of that."""
        edits = self.history.edits
        self.draft.check(revision)
        if max((edit.label for edit in edits), default=0) >= self.example.classes.count:
            raise InputError(f"{self.example}: it has a class that classes.txt does not name")
        empty = self._cut(edits)
        notes = [f"{self.example.image.name}: nothing was found in {empty} of its boxes."] * bool(
            empty
        )
        with self.workspace.writing:
            self.draft.check(revision)
            if not self.has_same_files():
                raise ConflictError(f"{self.example}: its files changed on disk; look, then save")
            if edits or self.history.saved or not self.example.has_mask:
                return notes + self._commit(edits)
            # Accepted as it is. In a folder with `edits/`, no prediction replaces a person's mask.
            self.workspace.inside(self.workspace.root / EDITS).mkdir(exist_ok=True)
            if self.draft.on_disk().is_draft:  # It was drawn on files that have changed since.
                self.draft.advance()
            return notes

    def _commit(self, edits: Edits) -> list[str]:
        workspace, earlier = self.workspace, self.history.saved
        start = earlier.start if earlier else workspace.keep_originals(self.example, self.shape)
        table = workspace.box_table()
        try:
            saved = self._write(Save(edits, start, "", round(time.time(), 3)))
        finally:  # A save that failed half way can then be tried again.
            self.example = saving.reviewed(workspace.afresh(self.example))
            self._files = workspace.digest(self.example, self.shape)
        self.draft.advance(saved=structs.replace(saved, files=self._files))
        self.draft.files = self._files
        if table and not workspace.box_table():
            return [f"The boxes of {table.name} were copied to boxes/, which is read from now on."]
        if not earlier and (start.scribbles or start.mask):
            return ["The earlier files are kept in edits/originals."]
        return []

    def _advice(self, place: Place) -> Advice:
        return Advice(
            place, self.models.suggester, self.models.teacher, self._lessons_beside(place)
        )

    def _lessons_beside(self, place: Place) -> tuple[Lesson, ...]:
        return tuple(each for each in self.models.teacher.lessons() if each.place != place)

    def _resumed(self, history: History) -> History:
        """A history outlives a save while the files are as that save left them."""
        if history.picture not in (None, self.example.image.name):
            warn(self.example, f"its edits were made on {history.picture}; check that they fit")
        if history.saved and not self._can_go_back(history.saved):
            return history.rebased()
        return history

    def _can_go_back(self, saved: Save) -> bool:
        first = self.workspace.at_start(self.example, saved.start)
        if saved.files != self._files or not all(map(Path.exists, first.files)):
            return False
        try:
            if first.mask:
                part = self.layout.middle
                self.layout.example(first, part).class_map(self.layout.shape_of(part))
        except InputError:  # The kept mask does not fit the classes.
            return False
        return True
