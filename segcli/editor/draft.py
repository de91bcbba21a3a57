"""A picture's history on the disk, which a window may change only from its latest revision.

Edits that were made on an older revision are kept as a conflict, until a person decides about them.
"""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from segcli.editor.folder.saving import reviewed
from segcli.editor.folder.workspace import ConflictError, Workspace
from segcli.errors import InputError
from segcli.io.atomic import stamp
from segcli.io.datasets.example import FileExample
from segcli.io.edits import VERSION, History, read_history, since, write_history
from segcli.io.layout.names import EDITS
from segcli.io.overwriting import numbered
from segcli.prompts.drawing import Edits


class Draft:
    """It begins as `blank`. `files` is the digest of the mask and prompts that it is drawn on."""

    def __init__(
        self, workspace: Workspace, example: FileExample, blank: History, files: str
    ) -> None:
        self._workspace, self._example, self._blank, self.files = workspace, example, blank, files
        self._is_on_labels = workspace.has_other_labels(reviewed(example))
        self._path = workspace.history_path(example)
        self._stamp, self.history = stamp(self._path), self.on_disk()

    @property
    def revision(self) -> str:
        return f"{self.history.revision}-{self.files[:8]}"

    @property
    def is_current(self) -> bool:
        """The draft is current while nothing else has written its history."""
        return stamp(self._path) == self._stamp

    def on_disk(self) -> History:
        history = read_history(self._path) or self._blank
        if history.size != self._blank.size:
            cause = "drawn on a {}×{} picture".format(*history.size)
            raise InputError(f"{self._path}: {cause}; move it away to start afresh")
        return history

    def check(self, revision: str) -> None:
        if revision != self.revision or not self.is_current:
            raise ConflictError(f"{self._example}: it was changed in another window; look again")

    def advance(self, **changes: Any) -> None:
        """Write the next revision, with these fields of the history changed."""
        with self._workspace.writing:
            self.check(self.revision)
            number, picture = self.history.revision + 1, self._example.image.name
            if not (self.history.edits or self.history.saved):
                changes["on_labels"] = self._is_on_labels or None
                self._workspace.keep_meaning()
            changes |= {"revision": number, "picture": picture, "version": VERSION}
            history = replace(self.history, **changes)
            write_history(self._path, history)
            self.history, self._stamp = history, stamp(self._path)

    def store(self, revision: str, edits: Edits) -> str:
        """Store the edits and return the new revision, or keep them as a conflict and raise."""
        with self._workspace.writing:
            if revision == self.revision and self.is_current:
                if edits != self.history.edits:
                    self.advance(edits=edits)
            elif not (edits and edits == self.history.edits):  # The page may resend edits.
                self._keep_conflict(edits)
                raise ConflictError(f"{self._example}: it was changed in another window")
            return self.revision

    def conflicts(self) -> dict[str, tuple[Path, Edits]]:
        """Return the other versions, each under a name that changes with its edits."""
        return {
            f"{zlib.crc32(repr(edits).encode()):08x}": (path, edits)
            for path, edits in self._read_conflicts().items()
            if edits != self.history.edits
        }

    def resolve(self, revision: str, other: str, choice: str) -> None:
        """Merge the `other` version into this one, swap the two, or discard it."""
        with self._workspace.writing:
            self.check(revision)
            if other not in (others := self.conflicts()):
                raise ConflictError(f"{self._example}: the other version has changed; look again")
            (path, theirs), ours = others[other], self.history.edits
            if choice == "merge":
                self.advance(edits=ours + since(ours, theirs))
            if choice == "swap":
                self._write_conflict(self.history)
                self.advance(edits=theirs)
            path.unlink()

    @property
    def _conflicts_folder(self) -> Path:
        return self._workspace.path(EDITS, "conflicts", self._example.image.name)

    def _read_conflicts(self) -> dict[Path, Edits]:
        paths = sorted(self._conflicts_folder.glob("[!.]*.json"))
        return {path: history.edits for path in paths if (history := read_history(path))}

    def _keep_conflict(self, edits: Edits) -> None:
        """A version that is only the beginning of another needs no file of its own."""
        history, others = self.on_disk(), self._read_conflicts()
        if all(since(other, edits) for other in (history.edits, *others.values())):
            self._write_conflict(replace(history, edits=edits))
            for path in (path for path, other in others.items() if not since(edits, other)):
                path.unlink()

    def _write_conflict(self, history: History) -> None:
        paths = numbered(self._conflicts_folder / "version.json")
        write_history(
            next(p for p in paths if not p.exists()), replace(history, saved=None, version=VERSION)
        )
