"""The way from a picture's file to its `Image`, which a `View` holds with its 8-bit colours."""

from pathlib import Path

from segcli.errors import naming
from segcli.imaging.view import View
from segcli.io.images.decoding import read_raster
from segcli.io.images.raster import Raster
from segcli.warnings import warn


def read_with_raster(path: Path) -> tuple[View, Raster]:
    """Read a picture. The raster is for outputs that keep its alpha and its colour profile."""
    with naming(path):
        raster = read_raster(path)
    if raster.other_channels:
        used = "red, green and blue are" if raster.values.ndim == 3 else "grey is"
        warn(path, f"only its {used} used; the file does not call its other channels alpha")
    return View.of(raster.colours, raster.alpha, raster.valid), raster
