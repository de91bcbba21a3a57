"""The folder's pictures, each under a key that says nothing of its path, and their classes."""

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from segcli.arrays import Picture
from segcli.batch.measuring.audit import Audit
from segcli.editor.display import at_first_sight
from segcli.editor.folder.class_changes import ClassChanges
from segcli.editor.folder.class_list import ClassList
from segcli.editor.folder.renaming import follow_names
from segcli.editor.folder.saving import rename_boxes
from segcli.editor.folder.workspace import Workspace
from segcli.editor.open_picture import Models, OpenPicture
from segcli.editor.parted_picture import PartedPicture
from segcli.editor.states import States
from segcli.editor.suggester import Suggester
from segcli.editor.teacher import Teacher
from segcli.editor.whole_picture import WholePicture
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.io.atomic import stamp
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.layout import Layout, flat_view
from segcli.io.datasets.loader import Dataset
from segcli.io.edits import history_of
from segcli.io.layout.names import history_file
from segcli.model.model import Model
from segcli.prompts.drawing import WHOLE

_KEPT_OPEN = 3


class PictureList:
    """`model` cuts what is drawn. Learning replaces only the `suggester`.

    In an `audit`, it lists just the pictures that were drawn, in that order.
    """

    def __init__(self, workspace: Workspace, model: Model, audit: Audit | None = None) -> None:
        self.workspace, self.model, self.audit = workspace, model, audit
        self.suggester: Suggester | None = None
        self.class_list, self.states = ClassList(workspace), States(workspace)
        self.class_changes, self.teacher = ClassChanges(workspace), Teacher(workspace)
        self.class_changes.recover()
        self._examples: dict[str, FileExample] = {}
        self._open: dict[str, OpenPicture] = {}
        self._doubts: dict[str, tuple[object, float | None]] = {}

    @property
    def classes(self) -> Classes:
        return self.workspace.legend.classes

    def scan(self) -> Dataset:
        dataset = self._scanned()
        by_name = {each.name: each for each in dataset.examples}
        listed = [by_name[e] for e in self.audit.names if e in by_name] if self.audit else None
        self._examples = {_key(each): each for each in listed or dataset.examples}
        return dataset

    def listing(self) -> list[dict[str, Any]]:
        self.scan()
        return [
            {"key": key, "name": example.image.name, "state": self.states.of(example)}
            for key, example in self._examples.items()
        ]

    def example(self, key: str, *, afresh: bool = False) -> FileExample:
        if afresh and key in self._examples:
            with suppress(InputError):  # There may be no picture of its name any more.
                found = self._scanned(self._examples[key].image).examples
                self._examples = self._examples | {_key(e): e for e in found if _key(e) == key}
        if key not in self._examples:
            self.scan()
        if key not in self._examples:
            raise InputError(f"{self.workspace.root}: has no such picture now; reload the page")
        return replace(self._examples[key], legend=self.workspace.legend)

    def open(self, key: str, *, renews: bool = False) -> OpenPicture:
        """Open a picture, reading its files afresh."""
        example = self.example(key, afresh=True)
        opened = self._opened(example, renews)
        opened.keep_suggestion()
        others = [item for item in self._open.items() if item[0] != key]
        self._open = dict([*others, (key, opened)][-_KEPT_OPEN:])
        return opened

    def opened(self, key: str) -> OpenPicture:
        with self.workspace.writing:
            opened = self._open.get(key)
            if (
                opened
                and opened.draft.is_current
                and opened.example.legend == self.workspace.legend
            ):
                return opened
        return self.open(key)

    def doubt(self, key: str) -> float | None:
        """Return the loss that the model expects of the mask that the picture would open with."""
        example = self.example(key)
        if not self.suggester and self.states.of(example) == "unmarked":
            return None
        files = [self.workspace.history_path(example), *example.files]
        inputs = self.suggester, [*map(stamp, files)]
        if key not in self._doubts or self._doubts[key][0] != inputs:
            opened = self._opened(example, True)
            self._doubts[key] = inputs, opened.expected_loss()
        return self._doubts[key][1]

    def name_class(self, number: int | None, name: str) -> None:
        """Rename a class or, with no number, add one."""
        with self.workspace.writing:
            old = self.scan().classes.titles
            number = len(old) if number is None else number
            self.class_list.write([*old[:number], name, *old[number + 1 :]])
            for example in self.scan().examples if number < len(old) else ():
                with suppress(InputError):  # Opening the picture will report it.
                    rename_boxes(self.workspace, example, old[number], name)

    def adopt_classes(self, names: tuple[str, ...]) -> None:
        """Take over a model's classes, if the folder has neither classes nor masks."""
        if not names:
            return
        if not self.scan().classes.names and not any(e.has_mask for e in self.workspace.examples):
            with suppress(InputError):  # Another tool's classes.txt may be in the way.
                self.class_list.write([*names], are_renamed=False)

    def thumbnail(self, key: str) -> Picture:
        example = self.example(key)
        layout = self._layout(example)
        view = flat_view(example, layout, layout.middle if layout else WHOLE)
        return at_first_sight(view.image)

    def _opened(self, example: FileExample, renews: bool) -> OpenPicture:
        models = Models(self.model, self.suggester, self.teacher)
        if layout := self._layout(example):
            return PartedPicture(self.workspace, example, layout, models)
        return WholePicture(self.workspace, example, models, renews)

    def _layout(self, example: FileExample) -> Layout | None:
        for path in (*example.files, history_file(self.workspace.root, example.name)):
            self.workspace.inside(path)
        return Layout.of(example, history_of(self.workspace.root, example.name))

    def _scanned(self, like: Path | None = None) -> Dataset:
        with self.workspace.writing:
            dataset = self.workspace.scan(like)
            if follow_names(self.workspace, dataset.examples):
                dataset = self.workspace.scan(like)
            return dataset


def _key(example: FileExample) -> str:
    """The whole path counts, however it was spelled, so that no page draws in another folder."""
    path = Path(os.path.realpath(example.image.parent), example.image.name)
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
