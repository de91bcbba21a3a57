"""The way from a picture's file to its `Image`, which a `View` holds with its 8-bit colours."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from segcli.arrays import Bools, Window
from segcli.errors import naming
from segcli.imaging.image import Image
from segcli.imaging.lazy import lazy
from segcli.imaging.view import View
from segcli.io.atomic import stamp
from segcli.io.images.decoding import read_raster, source_of
from segcli.io.images.raster import Raster
from segcli.io.images.source import AS_SAVED, Reading, Source
from segcli.warnings import warn


def read_with_raster(path: Path, reading: Reading = AS_SAVED) -> tuple[View, Raster]:
    """Read a picture. The raster is for outputs that keep its alpha and its colour profile."""
    with naming(path):
        raster = read_raster(path, reading)
        context = reading.window and _excerpt(path, replace(reading, window=None), stamp(path))
    if raster.other_channels:
        used = "red, green and blue are" if raster.values.ndim == 3 else "grey is"
        warn(path, f"only its {used} used; its other channel looks like a saved selection")
    view = View.of(*raster.layers(), raster.geometry)
    return View(view.picture, replace(view.image, context=context)) if context else view, raster


def lazy_view(source: Source, frame: int | None) -> View:
    """A picture that is read by window. Errors give the cause alone."""

    @lru_cache(1)
    def part(*spans: tuple[int, int]) -> Image:
        values, alpha, valid = source.raster(frame, tuple(slice(*each) for each in spans)).layers()
        return Image.of(values, None if alpha is None else alpha > 0, valid)

    def read(window: Window) -> Image:
        return part(*((each.start, each.stop) for each in window))

    def read_valid(window: Window) -> Bools:
        found = read(window)
        return np.ones(found.shape, bool) if found.valid is None else found.valid

    first, alpha, valid = source.raster(frame, (slice(0, 1),) * len(source.shape)).layers()
    is_all_data = alpha is None and valid is None and first.dtype.kind not in "if"
    image = Image(
        lazy(source.shape, first.dtype, lambda window: read(window).values, first.shape[-1:]),
        None if is_all_data else lazy(source.shape, bool, read_valid),
        source.geometry,
    )
    return View(image.rgb(), image)


@lru_cache(2)
def _excerpt(path: Path, reading: Reading, _changed: object) -> Image | None:
    """A part is normalised as the whole picture would be."""
    source = source_of(path, reading)
    return lazy_view(source, reading.frame).image.excerpt if source else None
