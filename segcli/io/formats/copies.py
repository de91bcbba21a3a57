"""An export's copy of a picture, for a format that cannot take the file as it is."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from segcli.arrays import Picture
from segcli.imaging.image import rescale
from segcli.io.images.pictures import read_with_raster
from segcli.io.images.raster import Raster


class Levels(NamedTuple):
    """The values that become black and white. A set shares them, so a blank field stays dark."""

    black: float = 0
    white: float = 1


def levels_of(image: Path) -> Levels | None:
    """Give None for a picture of 8 bits, which is not scaled."""
    view, raster = read_with_raster(image)
    if _is_as_shown(raster) or view.image.is_void:
        return None
    return Levels(*view.image.range)


def in_eight_bits(image: Path, levels: Levels) -> tuple[Picture, bytes | None]:
    """Give the picture and its colour profile."""
    view, raster = read_with_raster(image)
    if _is_as_shown(raster):
        return view.picture, raster.rgb_profile
    white = levels.white if levels.white > levels.black else levels.black + 1
    values, valid = view.image.values, view.image.valid
    values = values if valid is None else np.where(valid[..., None], values, levels.black)
    scaled = rescale(values, levels.black, white)
    return np.broadcast_to(scaled, (*view.shape, 3)).copy(), raster.rgb_profile


def _is_as_shown(raster: Raster) -> bool:
    """Channels that are neither grey nor RGB are copied as the screen shows them."""
    return raster.values.dtype == np.uint8 or raster.has_bands
