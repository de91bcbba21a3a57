"""Gathering the strokes that teach, from all the folder's pictures, for the live classifier."""

from contextlib import suppress
from pathlib import Path

from segcli.batch.lessons import Lesson, LiveClassifier, lessons_on
from segcli.editor.folder.workspace import Workspace
from segcli.errors import InputError
from segcli.io.atomic import stamp
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.strokes import teaching_draft
from segcli.io.layout.names import EDITS


class Teacher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.classifier = workspace, LiveClassifier()
        self._read: dict[Path, tuple[object, list[Lesson]]] = {}

    def lessons(self) -> tuple[Lesson, ...]:
        """Those that are stored. A history is read again only once it changes."""
        files = {path.stem: path for path in (self._workspace.root / EDITS).glob("*.json")}
        found: list[Lesson] = []
        for example in (each for each in self._workspace.examples if each.name in files):
            path = files[example.name]
            if self._read.get(path, [None])[0] != (now := (stamp(path), stamp(example.image))):
                self._read[path] = now, self._lessons_on(example)
            found += self._read[path][1]
        return tuple(found)

    def _lessons_on(self, example: FileExample) -> list[Lesson]:
        with suppress(InputError):  # Opening the picture will report it.
            for path in (example.image, self._workspace.history_path(example)):
                self._workspace.inside(path)
            if history := teaching_draft(self._workspace.root, example.name):
                return lessons_on(example, history)
        return []
