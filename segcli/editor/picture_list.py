"""The folder's pictures, each under a key that says nothing of its path."""

import hashlib
import os
from typing import Any

from segcli.editor.open_picture import OpenPicture
from segcli.errors import InputError
from segcli.io.datasets.edits import read_history
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.gathering import Dataset
from segcli.io.datasets.workspace import Workspace
from segcli.model.confidence import doubt
from segcli.model.segmenter import Segmenter

_KEPT_OPEN = 2


class PictureList:
    def __init__(self, workspace: Workspace, segmenter: Segmenter) -> None:
        self.workspace, self.segmenter = workspace, segmenter
        self._examples: dict[str, FileExample] = {}
        self._open: dict[str, OpenPicture] = {}

    def scan(self) -> Dataset:
        dataset = self.workspace.scan()
        self._examples = {_key(example): example for example in dataset.examples}
        return dataset

    def listing(self) -> list[dict[str, Any]]:
        self.scan()
        return [
            {"key": key, "name": example.image.name, "state": self._state(example)}
            for key, example in self._examples.items()
        ]

    def example(self, key: str) -> FileExample:
        if key not in self._examples:
            self.scan()
        if key not in self._examples:
            raise InputError(f"{self.workspace.root}: has no such picture now; reload the page")
        return self._examples[key]

    def open(self, key: str) -> OpenPicture:
        """Read its files afresh."""
        opened = OpenPicture(self.workspace, self.example(key), self.segmenter)
        others = [item for item in self._open.items() if item[0] != key]
        self._open = dict([*others, (key, opened)][-_KEPT_OPEN:])
        return opened

    def opened(self, key: str) -> OpenPicture:
        if key not in self._open:
            self.scan()
            return self.open(key)
        return self._open[key]

    def doubt(self, key: str) -> float | None:
        """None for a picture that has no mask to doubt."""
        example = self.example(key)
        opened = self._open.get(key)
        if opened is None and self._state(example) == "new":
            return None
        opened = opened or OpenPicture(self.workspace, example, self.segmenter)
        confidence = opened.confidence(opened.history.edits)
        return None if confidence is None else doubt(confidence)

    def _state(self, example: FileExample) -> str:
        try:
            history = read_history(self.workspace.history_path(example))
        except InputError:
            return "unreadable"  # opening it says why
        if history and history.is_draft:
            return "draft"
        if example.mask:
            return "saved"
        return "draft" if example.has_marks or example.prior else "new"


def _key(example: FileExample) -> str:
    """Of the whole path, so that a page left open cannot draw on another folder's namesake."""
    return hashlib.sha256(os.fsencode(example.image.absolute())).hexdigest()[:16]
