"""The folder's pictures, each under a key that says nothing of its path, and their classes."""

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from segcli.batch.measuring.audit import Audit
from segcli.editor.folder.class_list import ClassList
from segcli.editor.folder.renaming import follow_names
from segcli.editor.folder.saving import rename_boxes
from segcli.editor.folder.workspace import Workspace
from segcli.editor.open_picture import OpenPicture
from segcli.editor.states import States
from segcli.editor.suggester import Suggester
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.io.atomic import stamp
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import Dataset
from segcli.model.model import Model

_KEPT_OPEN = 3


class PictureList:
    """`model` cuts what is drawn. Learning replaces only the `suggester`.

    In an `audit`, it lists just the pictures that were drawn, in that order.
    """

    def __init__(self, workspace: Workspace, model: Model, audit: Audit | None = None) -> None:
        self.workspace, self.model, self.audit = workspace, model, audit
        self.suggester: Suggester | None = None
        self.class_list, self.states = ClassList(workspace), States(workspace)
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
        opened = OpenPicture(self.workspace, example, self.model, self.suggester, renews)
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
            opened = OpenPicture(self.workspace, example, self.model, self.suggester, True)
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

    def _scanned(self, like: Path | None = None) -> Dataset:
        with self.workspace.writing:
            dataset = self.workspace.scan(like)
            if follow_names(self.workspace, dataset.examples):
                dataset = self.workspace.scan(like)
            return dataset


def _key(example: FileExample) -> str:
    """The whole path counts, so that a page left open cannot draw in another folder."""
    return hashlib.sha256(os.fsencode(example.image.absolute())).hexdigest()[:16]
