"""Handing an image file to the reader of its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from segcli.errors import InputError
from segcli.io.atomic import stamp
from segcli.io.images import pillow
from segcli.io.images.formats import READERS, UNREAD_ENDINGS, ending_of, is_zarr
from segcli.io.images.raster import Raster
from segcli.io.images.source import AS_SAVED, Reading, Source, decoding

UNREAD = "this format is not read; save it as PNG, JPEG or TIFF"


def read_raster(path: Path, reading: Reading = AS_SAVED) -> Raster:
    """Read one frame into memory. Errors give the cause alone, so call this inside `naming`."""
    found = open_picture(path, reading)
    return found.raster(reading.frame, reading.window) if isinstance(found, Source) else found


def open_picture(path: Path, reading: Reading = AS_SAVED) -> Raster | Source:
    """A format that cannot be read in parts gives its pixels at once."""
    is_part = reading.frame is not None or reading.window is not None
    found = _kept_open(path, path.absolute(), stamp(path)) if is_part else _open(path)
    return found.as_told(reading) if isinstance(found, Source) else found.sized(reading.size)


def source_of(path: Path, reading: Reading = AS_SAVED) -> Source | None:
    """Read only the header. Everyday formats, which hold one flat picture, are not even opened."""
    is_everyday = READERS.get(ending_of(path), "pillow") == "pillow"
    found = None if is_everyday else open_picture(path, reading)
    return found if isinstance(found, Source) else None


@lru_cache(3)
def _kept_open(path: Path, *_changes_with: object) -> Raster | Source:
    """The parts of one picture and of its mask are read in turn, and share what was unpacked."""
    return _open(path)


def _open(path: Path) -> Raster | Source:
    ending = ending_of(path)
    if is_zarr(path):
        from segcli.io.images import ome_zarr

        return ome_zarr.read(path)
    with opened(path) as file:
        # Files are often misnamed, so the ending only decides which reader is tried first.
        for name in dict.fromkeys([READERS.get(ending, "tiff"), *READERS.values()]):
            file.seek(0)
            reader = None if name == "ome_zarr" else import_module(f"{__package__}.{name}")
            if found := reader and reader.read(file):
                return found  # type: ignore[no-any-return]
    if ending in UNREAD_ENDINGS:
        raise InputError(UNREAD)
    raise InputError("not a readable image" if path.stat().st_size else "the file is empty")


def is_upright_jpeg(path: Path) -> bool:
    with opened(path) as file:
        return pillow.is_upright_jpeg(file)


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Open a file, and report whatever a decoder raises on it as bad input."""
    if path.is_symlink() and not path.exists():
        raise InputError(f"a broken link, to {path.readlink()}")
    with path.open("rb") as file, decoding():
        yield file
