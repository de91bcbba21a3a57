"""Reading pictures as the 8-bit RGB that the cues work on."""

from pathlib import Path

from segcli.arrays import Picture
from segcli.errors import naming
from segcli.imaging.pictures import view_of
from segcli.imaging.view import View
from segcli.io.images.decoding import read_raster
from segcli.io.images.raster import Raster
from segcli.warnings import warn


def read_picture(path: Path) -> Picture:
    return read_with_raster(path)[0].picture


def read_with_raster(path: Path) -> tuple[View, Raster]:
    """The picture, and the file's own numbers."""
    with naming(path):
        raster = read_raster(path)
        view = view_of(raster.colours, raster.alpha, raster.valid)
    if raster.other_channels:
        used = "red, green and blue are" if raster.values.ndim == 3 else "grey is"
        warn(path, f"only its {used} used; the file does not call its other channels alpha")
    return view, raster
