"""Finding the boxes that a labelling tool has left in a data folder, where nobody named any."""

from contextlib import suppress
from pathlib import Path

from segcli.errors import InputError
from segcli.io.datasets.pairing import format_folder
from segcli.io.formats.readers import read_boxes, readers
from segcli.io.layout.folders import visible_files, with_ending
from segcli.io.layout.sources import Sources
from segcli.io.layout.tree import walk
from segcli.warnings import collecting

_SAMPLED = 20  # A folder's first files may be notes, or belong to pictures with no object.


def left_by_tools(sources: Sources) -> Path | None:
    """Give the folder that `--box` would name, for files of boxes among or near the pictures."""
    for root in (each for each in (sources.data, sources.images) if each and each.is_dir()):
        inner = format_folder(root, "boxes")
        start = inner[0] if inner else root
        if any(map(_holds_boxes, walk(start, "boxes") if sources.recursive else [start])):
            return root
    return None


def _holds_boxes(folder: Path) -> bool:
    endings = {reader.ending for reader in readers("boxes") if reader.folder}
    for file in with_ending(visible_files(folder), endings)[:_SAMPLED]:
        with suppress(InputError), collecting():
            if read_boxes(file).labels:
                return True
    return False
