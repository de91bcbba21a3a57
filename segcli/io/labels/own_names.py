"""The names of the classes in a mask that segcli wrote, whatever list lies beside it later."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from segcli.imaging.classes import PALETTE
from segcli.io.atomic import Encoded
from segcli.io.images.notes import find_note, with_note
from segcli.io.images.raster import Raster
from segcli.io.labels.class_lists import FILE_NAME, read_classes
from segcli.io.origin import noted_bytes, read_origin

_CHUNK = b"sgCl"  # A small last letter lets a paint program keep it when the pixels change.


def with_names(mask: Encoded, names: Sequence[str]) -> Encoded:
    return with_note(mask, _CHUNK, msgspec.json.encode(names))


def recorded_names(path: Path) -> tuple[str, ...] | None:
    if body := find_note(noted_bytes(path), _CHUNK):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(body, type=tuple[str, ...])
    return None


def own_names(path: Path, raster: Raster) -> tuple[str, ...] | None:
    """Return the classes of the model that made a mask, or None if no model did.

    They are empty for a mask of one object. A prediction that records no names itself goes by the
    list that was written beside it.
    """
    if not has_our_palette(raster):
        # What `--instances` writes has more bits, and numbers its objects as other tools' masks do.
        is_ours = raster.palette is None and raster.values.itemsize == 1 and read_origin(path)
        return recorded_names(path) or () if is_ours else None
    if names := recorded_names(path):
        return names
    beside = path.with_name(FILE_NAME)
    return read_classes(beside).names if read_origin(path) and beside.is_file() else None


def has_our_palette(raster: Raster) -> bool:
    return raster.palette is not None and np.array_equal(raster.palette[:2], PALETTE[:2])
