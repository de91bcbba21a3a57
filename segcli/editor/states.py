"""How far each picture has got, and how good the suggestions have lately been."""

from pathlib import Path
from typing import NamedTuple

from segcli.editor.folder.workspace import Workspace
from segcli.errors import InputError
from segcli.io.atomic import stamp
from segcli.io.datasets.example import FileExample
from segcli.io.edits import read_history
from segcli.io.layout.names import history_file

_LATELY = 10


class _Known(NamedTuple):
    stamps: object
    state: str
    time: float = 0.0
    changed: float | None = None


class States:
    """A picture's files are read again only once they change, so thousands are listed quickly."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: dict[Path, _Known] = {}

    def of(self, example: FileExample) -> str:
        files = history_file(self._workspace.root, example.name), example.mask
        stamps = [file and stamp(file) for file in files], example.hints, example.has_mask
        known = self._known.get(example.image)
        if known is None or known.stamps != stamps:
            known = self._known[example.image] = self._read(example, stamps)
        return known.state

    def lately(self) -> list[float]:
        """Return the share that the user changed in each of the last suggestions, oldest first."""
        saves = sorted([*self._known.values()], key=lambda known: known.time)
        return [known.changed for known in saves if known.changed is not None][-_LATELY:]

    def _read(self, example: FileExample, stamps: object) -> _Known:
        try:
            history = read_history(self._workspace.history_path(example))
        except InputError:
            return _Known(stamps, "unreadable")  # Opening the picture will say why.
        if history and history.is_draft:
            state = "draft"
        elif example.has_mask and not example.is_predicted:
            state = "reviewed"
        elif example.has_mask or example.hints or (history and history.suggestion):
            state = "suggested"
        else:
            state = "unmarked"
        saved = history.saved if history else None
        return _Known(stamps, state, saved.time, saved.changed) if saved else _Known(stamps, state)
