"""Reading TIFF files with tifffile, with their alpha and GDAL's marks for missing data."""

import weakref
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Bools, Bytes
from segcli.errors import InputError
from segcli.imaging.lazy import check_fits_memory, is_large
from segcli.io.images.calibration import geometry_of
from segcli.io.images.pillow import converted
from segcli.io.images.raster import Raster, StackError, full_palette, opaque, upright
from segcli.io.images.segments import page_values, series_values
from segcli.io.images.source import UNKNOWN_AXIS, Source, plain
from segcli.io.images.stacks import further_pages, has_slices_as_colours, holds_others

_UNSPECIFIED, _PREMULTIPLIED = 0, 1
"""These are values of the ExtraSamples tag, and the next are of PhotometricInterpretation."""
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB = 0, 1, 2, 3, 5, 6, 8
_PILLOW_MODES = {_CMYK: "CMYK", _YCBCR: "YCbCr", _LAB: "LAB"}
_JPEG_COMPRESSIONS = (6, 7, 33007, 34892)


def is_tiff(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read(file: BinaryIO) -> Source | None:
    if not is_tiff(file):
        return None
    tiff = _parsed(file.name)
    try:
        # Pages that were appended one by one are each a series, though they make a stack.
        if tiff.is_shaped and len(tiff.series) > 1 and tiff.series[0].shape == tiff.series[1].shape:
            tiff.close()
            tiff = _parsed(file.name, is_shaped=False)
        source = _source(tiff)
    except BaseException:
        tiff.close()
        raise
    weakref.finalize(source.values, tiff.close)
    return source


def _source(tiff: Any) -> Source:
    _check(page := tiff.pages.first)
    if holds_others(tiff):
        raise StackError
    series, geometry = tiff.series[0], geometry_of(tiff)
    kept = [n for n, axis in enumerate(series.axes) if series.shape[n] > 1 or axis in "YX"]
    axes, shape = "".join(series.axes[n] for n in kept), tuple(series.shape[n] for n in kept)
    if "S" in axes and has_slices_as_colours(page):
        axes = axes.replace("S", UNKNOWN_AXIS)
    if not {*"YX"} <= {*axes}:
        axes = UNKNOWN_AXIS * (len(axes) - 2) + "YX"
    # A map's or a microscope's further channel is never a selection, nor can a window tell that.
    is_photo = not (geometry.format or tiff.is_ome or series.size > page.size or is_large(shape))
    masks = further_pages(tiff) if series.size == page.size else ()
    mask = next(
        (e for e in masks if e.is_mask and e.shape == (page.imagelength, page.imagewidth)), None
    )
    return Source(
        series_values(series, shape),
        axes,
        geometry,
        partial(_interpreted, page, is_photo),
        mask and page_values(mask),
        page.tags.valueof("Orientation") if is_photo else None,
    )


def read_channels(file: BinaryIO) -> NDArray[Any]:
    """Return (height, width, channels), whether the file keeps them as samples or as pages."""
    with _parsed(file.name) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        _check(page)
        check_fits_memory((page.imagelength, page.imagewidth))
        if series.size > page.size:
            samples = series.asarray().reshape(-1, *page.shape)
        else:  # Each page may be a series of its own.
            samples = np.array([each.asarray() for each in tiff.pages if each.shape == page.shape])
        samples = np.moveaxis(samples, [1 + page.axes.index(axis) for axis in "YX"], [0, 1])
        return upright(samples.reshape(*samples.shape[:2], -1), page.tags.valueof("Orientation"))


def _parsed(path: str, **flags: Any) -> Any:
    import tifffile

    tifffile.logger().disabled = True  # It logs what it then raises.
    return tifffile.TiffFile(path, _multifile=False, **flags)  # OME may name other files.


def _check(page: Any) -> None:
    if not page.size or page.dtype is None:
        raise ValueError("its header describes no pixels")
    # JPEG's decoder would fill in the missing rows without a word.
    end = np.add(page.dataoffsets, page.databytecounts).max()
    if page.compression in _JPEG_COMPRESSIONS and end > page.parent.filehandle.size:
        raise EOFError("its pixels run past the end of the file")


def _interpreted(page: Any, is_photo: bool, samples: NDArray[Any]) -> Raster:
    """Channels that lie in pages of their own, or that the user has named, are only numbers."""
    is_as_tagged = samples.shape[2] == page.samplesperpixel
    if samples.dtype.kind not in "biuf":
        raise InputError("its kind of number is not read; save it as grey or RGB")
    raster = _in_colour(page, samples) if is_as_tagged else plain(samples)
    raster = _without_selection(raster) if is_photo else raster
    lossy = page.compression in _JPEG_COMPRESSIONS
    return replace(raster, lossy=lossy, valid=_valid(page, raster.values))


def _without_selection(raster: Raster) -> Raster:
    """A paint program saves a selection as one more channel, of black and white."""
    values = raster.values
    if values.shape[2:] not in ((2,), (4,)):
        return raster
    last = values[..., -1]
    if not ((last == 0) | (last == opaque(last))).all():
        return raster
    return replace(raster, values=plain(values[..., :-1]).values, other_channels=True)


def _in_colour(page: Any, samples: NDArray[Any]) -> Raster:
    space, profile, extras = page.photometric, page.iccprofile, page.extrasamples
    if space == _YCBCR and page.compression in _JPEG_COMPRESSIONS:
        space = _RGB  # The decoder has converted it.
    if space in _PILLOW_MODES and samples.dtype in (np.uint8, np.uint16):
        return _split(_converted(samples, _PILLOW_MODES[space], profile), extras)
    if space == _PALETTE and samples.itemsize == 1:
        indices, palette = samples[..., 0].view(np.uint8), full_palette(page.colormap.T >> 8)
        if not extras:
            return Raster(indices, palette=palette, profile=profile)
        samples = np.dstack([palette[indices], samples[..., 1:]])
    elif space not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
        raise InputError("its kind of colour is not read; save it as grey or RGB")
    elif samples.itemsize == 1 and page.bitspersample != 8:
        samples = samples * np.uint8(255 // (2 ** int(np.max(page.bitspersample)) - 1))
    raster = replace(_split(samples, extras), profile=profile)
    if space == _WHITE_IS_ZERO and samples.dtype == np.uint8:
        return replace(raster, values=255 - raster.values, inverted=True)
    return raster


def _converted(samples: NDArray[Any], mode: str, profile: bytes | None) -> Bytes:
    """Have Pillow turn another colour space into 8-bit RGB, and keep the samples that follow."""
    if samples.dtype == np.uint16:
        samples = (samples >> 8).astype(np.uint8)
    count, size = Image.getmodebands(mode), (samples.shape[1], samples.shape[0])
    image = Image.frombuffer(
        mode, size, np.ascontiguousarray(samples[..., :count]), "raw", mode, 0, 1
    )
    rgb = converted(image, profile)
    return np.dstack([rgb, samples[..., count:]]) if samples.shape[2] > count else rgb


def _split(samples: NDArray[Any], extras: tuple[int, ...]) -> Raster:
    """Separate colour from alpha. `extras` gives the kinds of the last samples."""
    kinds = [_UNSPECIFIED] * (samples.shape[2] - len(extras)) + list(extras)
    channels = [place for place, kind in enumerate(kinds) if kind == _UNSPECIFIED]
    values, alpha = samples if len(channels) == len(kinds) else samples[..., channels], None
    if place := next((place for place, kind in enumerate(kinds) if kind != _UNSPECIFIED), None):
        alpha = samples[..., place]
        if kinds[place] == _PREMULTIPLIED:
            values = _divided_by_alpha(values, alpha[..., None])
    return replace(plain(values), alpha=alpha)


def _divided_by_alpha(values: NDArray[Any], alpha: NDArray[Any]) -> NDArray[Any]:
    straight = values * (opaque(alpha) / np.where(alpha > 0, alpha, np.float32("inf")))
    if values.dtype.kind != "f":
        straight.round(out=straight).clip(max=np.iinfo(values.dtype).max, out=straight)
    return np.asarray(straight, values.dtype)


def _valid(page: Any, values: NDArray[Any]) -> Bools | None:
    """Return which pixels hold data, by GDAL's no-data value."""
    try:  # The tag's text is read, since tifffile gives 0 for a value that it cannot cast.
        no_data = float(str(page.tags.valueof("GDAL_NODATA")).replace(",", "."))
    except ValueError:
        return None
    with np.errstate(over="ignore"):
        missing = np.atleast_3d(np.isnan(values) if np.isnan(no_data) else values == no_data)
    # One band of a true colour is often at the end of an unsigned type's range.
    needs_all_bands = no_data == 0 or values.dtype.kind == "u"
    return np.asarray(~(missing.all(axis=2) if needs_all_bands else missing.any(axis=2)))
