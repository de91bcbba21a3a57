"""Keeping a picture's work with it when `a.jpg` joins or leaves `a.png`, which renames both."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from segcli.editor.folder.workspace import Workspace
from segcli.errors import InputError
from segcli.io.datasets.example import FileExample
from segcli.io.edits import History, read_history
from segcli.io.formats.readers import read_entries
from segcli.io.images.formats import stem_of
from segcli.io.layout.names import EDITS, history_file


def follow_names(workspace: Workspace, examples: Sequence[FileExample]) -> bool:
    """Rename the files that were saved under a picture's other name. Tell if there were any."""
    orphans = {path.stem for path in (workspace.root / EDITS).glob("*.json")}
    orphans -= {each.name for each in examples}
    moved = False
    for name in orphans:
        if candidates := [
            e for e in examples if name in (stem_of(e.image), e.image.stem, e.image.name)
        ]:
            with suppress(InputError):  # A damaged file stays where it is.
                moved |= _hand_over(workspace, name, candidates)
    return moved


def _hand_over(workspace: Workspace, name: str, candidates: list[FileExample]) -> bool:
    path = workspace.inside(history_file(workspace.root, name))
    history = read_history(path)
    owner = history and _owner(history, candidates)
    if not (history and owner) or workspace.history_path(owner).exists():
        return False
    saved = (owner.mask, owner.scribbles, owner.box) if history.saved else ()
    for file in (*saved, path):
        if isinstance(file, Path) and file.stem == name and not file.with_stem(owner.name).exists():
            workspace.inside(file).rename(file.with_stem(owner.name))
    return True


def _owner(history: History, candidates: list[FileExample]) -> FileExample | None:
    """Format 1 does not name its picture. Its box file may, or else the older picture owns it."""
    box, named = candidates[0].box, [history.picture] if history.picture else []
    if not named and isinstance(box, Path) and box.suffix == ".json":
        named = [Path(each).name for each in read_entries(box)]
    if named:
        return next((each for each in candidates if each.image.name in named), None)
    fitting = (each for each in candidates if each.view().shape[::-1] == history.size)
    return min(fitting, key=lambda each: each.image.stat().st_ctime_ns, default=None)
