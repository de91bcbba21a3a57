"""Handing an image file to the reader of its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from segcli.errors import InputError
from segcli.io.images import pillow
from segcli.io.images.formats import READERS, UNREAD_ENDINGS
from segcli.io.images.raster import Raster

UNREAD = "this format is not read; save it as PNG, JPEG or TIFF"


def read_raster(path: Path) -> Raster:
    """Read a file's one picture. Errors give the cause alone, so call this inside `naming`."""
    ending = path.suffix.lower()
    with opened(path) as file:
        # Files are often misnamed, so the ending only decides which reader is tried first.
        for name in dict.fromkeys([READERS.get(ending, "tiff"), *READERS.values()]):
            file.seek(0)
            raster: Raster | None = import_module(f"{__package__}.{name}").read(file)
            if raster:
                return raster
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
    with path.open("rb") as file:
        try:
            yield file
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Decoders raise a dozen types of error on damaged data.
            raise InputError(
                f"the image is damaged, cut short or of a rare kind ({error})"
            ) from error
