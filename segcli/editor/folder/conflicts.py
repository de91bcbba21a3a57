"""Edits that a window made on an outdated revision, kept until a person decides about them."""

from dataclasses import replace
from pathlib import Path

from segcli.editor.folder.edits import History, read_history, since, write_history
from segcli.io.overwriting import numbered
from segcli.prompts.drawing import Edits


def read_conflicts(folder: Path) -> dict[Path, Edits]:
    """Of one picture."""
    histories = {path: read_history(path) for path in sorted(folder.glob("[!.]*.json"))}
    return {path: history.edits for path, history in histories.items() if history}


def keep_conflict(folder: Path, history: History, edits: Edits) -> None:
    """Edits that another version only goes on from need no file of their own."""
    others = read_conflicts(folder)
    if all(since(other, edits) for other in (history.edits, *others.values())):
        write_conflict(folder, replace(history, edits=edits))
        for path in (path for path, other in others.items() if not since(edits, other)):
            path.unlink()


def write_conflict(folder: Path, history: History) -> None:
    path = next(path for path in numbered(folder / "version.json") if not path.exists())
    write_history(path, replace(history, saved=None))
