"""Changing the list of classes and all that depends on it, whole or not at all, and undoing that.

`edits/classes/undo/` keeps each file as it was before the last change.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from segcli.arrays import VOID
from segcli.editor.folder.class_list import COLOURS, UNDO, ClassList, void_for
from segcli.editor.folder.renumbering import Files, Renumbering, is_in_our_palette, persons_masks
from segcli.editor.folder.saving import reviewed
from segcli.editor.folder.workspace import Workspace
from segcli.errors import InputError
from segcli.imaging.class_list import Classes, is_background
from segcli.io.atomic import write_bytes
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.meaning import read_editors_file
from segcli.io.edits import history_of, write_history
from segcli.io.labels.class_lists import classes_text, parse_classes
from segcli.io.layout.names import FORMER_NAMES

_RECORD = UNDO / "change.json"


class _Change(Struct, frozen=True):
    what: str = ""
    old_list: str = ""
    old_numbers: tuple[int, ...] = ()
    """Each class's number before the change."""
    files: tuple[str, ...] = ()
    """The copy of each is named by its place in this list. One that did not exist has none."""
    digests: tuple[str, ...] = ()
    """These are of the files after the change, and are missing while it is under way."""


class ClassChanges:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._list = workspace, ClassList(workspace)

    @property
    def undoable(self) -> str:
        """What the last change did, if it can be undone."""
        return self._last().what

    def move(self, number: int, place: int) -> None:
        order = [each for each in range(self._count(number, place)) if each != number]
        order.insert(place, number)
        self._apply(f"Moved {self._names[number]}", order, [*map(order.index, sorted(order))])

    def remove(self, number: int, heir: int | None = None) -> None:
        """Its pixels go to the `heir`, or else to the background."""
        order = [each for each in range(self._count(number, heir or number)) if each != number]
        if len(order) < 2 or heir == number:
            raise InputError("that would leave no class but the background")
        numbers = [
            order.index(n) if n != number else heir and order.index(heir)
            for n in range(len(order) + 1)
        ]
        name = self._names[number]
        self._apply(
            f"Merged {name} into {self._names[heir]}" if heir else f"Removed {name}", order, numbers
        )

    def undo(self) -> list[str]:
        """Return the masks that were saved since, where merged or removed labels stay so."""
        workspace, last = self._workspace, self._last()
        if not last.what:
            raise InputError("there is no change of classes to undo")
        workspace.scan()
        old = parse_classes(last.old_list.splitlines(), "the earlier classes")
        files: dict[Path, bytes | None] = {**Renumbering(workspace, old, last.old_numbers).files()}
        own, time = {*self._own_files(old, [], [])}, workspace.path(_RECORD).stat().st_mtime_ns
        masks = (each.mask for each in persons_masks(workspace) if each.mask)
        newer = {mask for mask in masks if mask.stat().st_mtime_ns > time}
        for (path, before), digest in zip(self._copies(last).items(), last.digests, strict=True):
            if path in own or _digest(path) == digest:
                files[path] = before
                newer.discard(path)
        self._write(_Change(), files)
        return sorted(each.name for each in newer) if old.count > len(last.old_numbers) else []

    def recover(self) -> None:
        """Take back a change that was cut short."""
        last = self._last()
        if last.files and not last.digests:
            _put(self._copies(last))
            shutil.rmtree(self._workspace.path(UNDO))

    @property
    def _names(self) -> tuple[str, ...]:
        return self._workspace.legend.classes.titles

    def _count(self, *numbers: int) -> int:
        count = self._workspace.scan().classes.count
        if count < 3 or not all(0 < each < count for each in numbers):
            raise InputError("the first class stays first, and one other must stay too")
        return count

    def _apply(self, what: str, order: Sequence[int], numbers: Sequence[int | None]) -> None:
        """`order` has the old numbers of the classes that stay."""
        workspace, old = self._workspace, self._workspace.legend.classes
        # Where no class is the background, the first must not get a removed one's pixels.
        rest = 0 if is_background(old.names[0]) or None not in numbers else VOID
        has_values = not all(map(is_in_our_palette, persons_masks(workspace)))
        values = tuple(old.stored[each] for each in order) if has_values else ()
        new = Classes.checked([old.names[each] for each in order], values)
        new = replace(new, void=void_for(old) if rest == VOID else old.void)
        files = Renumbering(workspace, new, numbers, rest).files()
        change = _Change(what, classes_text(old), tuple(order))
        self._write(change, {**files, **self._own_files(new, order, numbers)})

    def _own_files(
        self, new: Classes, order: Sequence[int], numbers: Sequence[int | None]
    ) -> Files:
        """The list, the colours, and the names that now stand for another class or for none."""
        old, path = self._workspace.legend.classes, self._workspace.path
        named = [*old.former, *((e, n) for n, e in enumerate(old.names) if e not in new.names)]
        former = {name: numbers[n] or 0 for name, n in named if n < len(numbers)}
        colours = dict(enumerate(self._list.colours(old)[each] for each in order))
        return {
            path(FORMER_NAMES): json.dumps(former).encode() + b"\n",
            path(COLOURS): json.dumps(colours).encode() + b"\n",
            self._list.file(): classes_text(new).encode(),
        }

    def _write(self, change: _Change, files: dict[Path, bytes | None]) -> None:
        workspace, folder = self._workspace, self._workspace.path(UNDO)
        names = tuple(path.relative_to(workspace.root).as_posix() for path in files)
        shutil.rmtree(folder, ignore_errors=True)
        for place, path in enumerate(files):
            if path.exists():
                write_bytes(folder / str(place), path.read_bytes())
        self._record(change := structs.replace(change, files=names))
        try:
            with self._keeping_saves():
                _put(files)
        except BaseException:
            self.recover()
            raise
        self._record(structs.replace(change, digests=tuple(map(_digest, files))))

    @contextmanager
    def _keeping_saves(self) -> Iterator[None]:
        """A history that fitted its picture's files is made to fit the new ones."""
        workspace = self._workspace
        fitting = {e.name for e in workspace.examples if (d := self._digests(e)) and d[0] == d[1]}
        yield
        for example in (each for each in workspace.scan().examples if each.name in fitting):
            history, digests = history_of(workspace.root, example.name), self._digests(example)
            if history and history.saved and digests and digests[0] != digests[1]:
                saved = structs.replace(history.saved, files=digests[1])
                write_history(workspace.history_path(example), replace(history, saved=saved))

    def _digests(self, example: FileExample) -> tuple[str, str] | None:
        """The digests of its files at its last save, and now."""
        history = history_of(self._workspace.root, example.name)
        with suppress(InputError):  # Opening the picture will report it.
            if history and history.saved:
                now = self._workspace.digest(reviewed(example), history.size[::-1])
                return history.saved.files, now
        return None

    def _copies(self, change: _Change) -> dict[Path, bytes | None]:
        path = self._workspace.path
        copies = {path(name): path(UNDO, str(place)) for place, name in enumerate(change.files)}
        return {own: copy.read_bytes() if copy.exists() else None for own, copy in copies.items()}

    def _last(self) -> _Change:
        return read_editors_file(self._workspace.path(_RECORD), _Change)

    def _record(self, change: _Change) -> None:
        write_bytes(self._workspace.path(_RECORD), json.dumps(msgspec.to_builtins(change)).encode())


def _put(files: dict[Path, bytes | None]) -> None:
    for path, data in files.items():
        if data is None:
            path.unlink(missing_ok=True)
        else:
            write_bytes(path, data)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else ""
