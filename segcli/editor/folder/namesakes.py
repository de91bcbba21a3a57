"""Keeping a picture's work with it when `a.jpg` joins or leaves `a.png`, which renames both."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from segcli.editor.folder.edits import History, read_history
from segcli.editor.folder.workspace import Workspace
from segcli.errors import InputError
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.sources import EDITS
from segcli.io.formats.readers import read_entries


def follow_names(workspace: Workspace, examples: Sequence[FileExample]) -> bool:
    """Rename the files that were saved under a picture's other name. True if there were any."""
    orphans = {path.stem for path in (workspace.root / EDITS).glob("*.json")}
    orphans -= {each.name for each in examples}
    moved = False
    for name in orphans:
        heirs = [each for each in examples if name in (each.image.stem, each.image.name)]
        if not heirs:
            continue
        with suppress(InputError):  # a damaged file stays where it is
            path = workspace.inside(workspace.root / EDITS / f"{name}.json")
            history = read_history(path)
            owner = history and _owner(history, heirs)
            if history and owner and not workspace.history_path(owner).exists():
                saved = (owner.mask, owner.scribbles, owner.box) if history.saved else ()
                for file in (*saved, path):
                    if isinstance(file, Path) and file.stem == name:
                        _rename(workspace.inside(file), owner.name)
                moved = True
    return moved


def _owner(history: History, heirs: list[FileExample]) -> FileExample | None:
    """Format 1 does not name its picture. Its box file may; or else it is the earlier arrival."""
    box, named = heirs[0].box, [history.picture] if history.picture else []
    if not named and isinstance(box, Path) and box.suffix == ".json":
        named = [Path(each).name for each in read_entries(box)]
    if named:
        return next((each for each in heirs if each.image.name in named), None)
    fitting = (each for each in heirs if each.view().shape[::-1] == history.size)
    return min(fitting, key=lambda each: each.image.stat().st_ctime_ns, default=None)


def _rename(file: Path, stem: str) -> None:
    if not (target := file.with_stem(stem)).exists():
        file.rename(target)
