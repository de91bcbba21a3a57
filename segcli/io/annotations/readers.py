"""Choosing the reader for a file of boxes."""

from pathlib import Path

from segcli.errors import InputError, naming
from segcli.io.annotations.boxes import Boxes
from segcli.io.annotations.coco import read_coco
from segcli.io.annotations.labelme import read_labelme
from segcli.io.annotations.picture import read_box_picture
from segcli.io.annotations.table import read_box_table
from segcli.io.datasets.folders import Pictures
from segcli.io.text import parse_json, read_text

TABLE_ENDINGS = frozenset({".csv", ".tsv", ".txt", ".prn", ".json"})
_JSON_READERS = {"shapes": read_labelme, "annotations": read_coco}  # by a key that only it has


def read_entries(path: Path, pictures: Pictures) -> dict[str, Boxes]:
    """By the name that the file gives each picture."""
    return read_box_json(path) if path.suffix.lower() == ".json" else read_box_table(path, pictures)


def read_boxes(path: Path) -> Boxes:
    """A file that holds the boxes of one picture."""
    if path.suffix.lower() != ".json":
        return read_box_picture(path)
    entries = list(read_box_json(path).values())
    if len(entries) != 1:
        raise InputError(f"{path}: expected the boxes of one picture")
    return entries[0]


def read_box_json(path: Path) -> dict[str, Boxes]:
    with naming(path):
        document = parse_json(read_text(path))
        keys = document if isinstance(document, dict) else ()
        reader = next((reader for key, reader in _JSON_READERS.items() if key in keys), None)
        if reader is None:
            raise InputError(
                "neither COCO JSON (no 'annotations') nor labelme JSON (no 'shapes'); "
                "export it as one of those"
            )
        try:
            return reader(document, path)
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"an entry lacks the key {error}") from error
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"an entry has the wrong form ({error})") from error
