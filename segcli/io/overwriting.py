"""Writing results without destroying anything. Every command's outputs go through here.

An output that is an input is refused before the work. Of what else stands in the way, an untouched
prediction of the same picture is replaced, a mask that is the editor's is left alone, and the rest
is moved aside.
"""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from pathlib import Path

from segcli.errors import InputError
from segcli.io.atomic import Content, check_writable, from_start, is_stream, utf8, write_bytes
from segcli.io.layout.folders import fold, is_mask
from segcli.io.layout.names import ASIDE, EDITS, LAYOUTS
from segcli.io.origin import origin_in, read_origin
from segcli.warnings import warn


def check_outputs(reports: Collection[Path], inputs: Collection[Path], *masks: Path) -> None:
    """Refuse an output that is an input, by any path or link, or that is named twice.

    `reports` come at the end of the work, so one that could not be written is refused too.
    """
    for path in reports:
        check_writable(path)
    identities = {_identity(path) for path in inputs} - {None}
    places = {os.path.realpath(path) for path in inputs if path.exists()}
    # Names that differ only in case are one file on Windows and macOS, and on whatever disk the
    # results are copied to. Only inputs that already differ so are let through.
    key = fold if len(set(map(fold, places))) == len(places) else str
    taken, seen = set(map(key, places)), set()
    for path in (*masks, *reports):
        place = key(os.path.realpath(path))
        if _identity(path) in identities:
            raise InputError(f"{path}: is an input, and will not be overwritten")
        if place in taken:
            raise InputError(f"{path}: differs from an input only in case; choose another name")
        if place in seen and not is_stream(path):
            raise InputError(f"{path}: two outputs would be written to this one file")
        seen.add(place)
    for folder in {os.path.dirname(place) for place in seen} & seen:  # noqa: PTH120
        raise InputError(f"{folder}: is named both as a file and as a folder to write in")


def check_output_folders(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Results among the inputs would be taken for pictures or prompts by the next run."""
    taken = {_identity(path) for path in inputs} - {None}
    for folder in outputs:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: is a file, where a folder is needed")
        if _identity(folder) in taken:
            raise InputError(f"{folder}: holds inputs, which will not be overwritten or added to")


def editors_folder(path: Path) -> Path | None:
    """Return the editor's data folder, if the path is a place for one of its masks."""
    for place in (path.absolute(), Path(os.path.realpath(path))):
        folder = place.parent
        if fold(folder.name) in map(fold, LAYOUTS["masks"]):
            roots = [folder.parent]
        else:  # A mask may lie beside its picture, which may lie in `images`.
            roots = [folder, *[folder.parent] * (folder.name in LAYOUTS["images"])] * is_mask(place)
        if root := next((each for each in roots if (each / EDITS).is_dir()), None):
            return root
    return None


def is_editors(path: Path) -> bool:
    """Tell whether this is a person's mask in a folder that they label with the editor."""
    return path.is_file() and editors_folder(path) is not None and read_origin(path) is None


def write_prediction(path: Path, data: Content) -> None:
    if is_editors(path):
        warn(path, "left alone, since it was saved in the editor")
    else:
        write_output(path, data)


def write_output(path: Path, content: Content | str) -> None:
    data = utf8(content) if isinstance(content, str) else content
    is_taken = path.is_file() and not is_stream(path) and path.stat().st_size
    if is_taken and not _holds(path, data) and not _is_redone(path, data):
        move_aside(path)
    write_bytes(path, data)


def _is_redone(path: Path, data: Content) -> bool:
    """Tell whether both are predictions for the same picture, and not just for the same name."""
    old, new = read_origin(path), origin_in(data)
    return bool(old and new and old.shares_picture(new))


def _holds(path: Path, data: Content) -> bool:
    new = from_start(data)
    with path.open("rb") as old:
        while (block := old.read(2**20)) == new.read(2**20):
            if not block:
                return True
    return False


def move_aside(path: Path) -> None:
    aside = next(
        each for each in numbered(path.parent / ASIDE / path.name) if not os.path.lexists(each)
    )
    aside.parent.mkdir(exist_ok=True)
    if path.is_symlink():  # The file that it leads to may serve others, and stays as it is.
        shutil.copy2(path, aside)
        path.unlink()
    else:
        path.rename(aside)
    warn(aside, "moved here, out of the way of a new file")


def numbered(path: Path) -> Iterator[Path]:
    """Yield `a.png`, `a.2.png`, `a.3.png` and so on."""
    yield path
    yield from (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(2))


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
