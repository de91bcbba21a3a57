"""Reading TIFF files with tifffile, with their alpha and GDAL's marks for missing data."""

from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Bools, Bytes
from segcli.errors import InputError
from segcli.io.images.pillow import converted
from segcli.io.images.raster import Raster, StackError, check_size, full_palette, opaque, upright
from segcli.io.images.stacks import further_pages, is_stack

_UNSPECIFIED, _PREMULTIPLIED = 0, 1
"""These are values of the ExtraSamples tag, and the next are of PhotometricInterpretation."""
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB = 0, 1, 2, 3, 5, 6, 8
_PILLOW_MODES = {_CMYK: "CMYK", _YCBCR: "YCbCr", _LAB: "LAB"}
_JPEG_COMPRESSIONS = (6, 7, 33007, 34892)


def is_tiff(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read(file: BinaryIO) -> Raster | None:
    if not is_tiff(file):
        return None
    with _parsed(file, is_ome=False) as tiff:  # OME's description may name other files.
        page = tiff.pages.first
        _check(page)
        if is_stack(tiff):
            raise StackError
        raster = _in_grey_or_rgb(page)
        lossy, valid = page.compression in _JPEG_COMPRESSIONS, _valid(tiff, raster.values)
        return replace(raster, lossy=lossy, valid=valid).as_shown(page.tags.valueof("Orientation"))


def read_channels(file: BinaryIO) -> NDArray[Any]:
    """Return (height, width, channels), whether the file keeps them as samples or as pages."""
    with _parsed(file) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        _check(page)
        if series.size > page.size:
            samples = series.asarray().reshape(-1, *page.shape)
        else:  # Each page may be a series of its own.
            samples = np.array([each.asarray() for each in tiff.pages if each.shape == page.shape])
        samples = np.moveaxis(samples, [1 + page.axes.index(axis) for axis in "YX"], [0, 1])
        return upright(samples.reshape(*samples.shape[:2], -1), page.tags.valueof("Orientation"))


def _parsed(file: BinaryIO, **flags: Any) -> Any:
    import tifffile

    tifffile.logger().disabled = True  # It logs what it then raises.
    file.seek(0)
    return tifffile.TiffFile(file, **flags)


def _check(page: Any) -> None:
    check_size(page.imagewidth, page.imagelength)
    if not page.size or page.dtype is None:
        raise ValueError("its header describes no pixels")
    # JPEG's decoder would fill in the missing rows without a word.
    end = np.add(page.dataoffsets, page.databytecounts).max()
    if page.compression in _JPEG_COMPRESSIONS and end > page.parent.filehandle.size:
        raise EOFError("its pixels run past the end of the file")


def _in_grey_or_rgb(page: Any) -> Raster:
    samples = page.asarray(maxworkers=1, buffersize=2**22)
    samples = np.atleast_3d(np.moveaxis(samples, 0, -1) if page.axes[0] == "S" else samples)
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
    elif space not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB) or samples.dtype.kind not in "biuf":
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
    # Beside grey, a channel of two levels is a saved selection. Any other is a second picture.
    if len(channels) == 2 and len(np.unique(samples[..., channels[1]])) > 2:
        raise StackError
    shown = channels[:3] if len(channels) >= 3 else channels[:1]
    values, alpha = samples if len(shown) == len(kinds) else samples[..., shown], None
    if place := next((place for place, kind in enumerate(kinds) if kind != _UNSPECIFIED), None):
        alpha = samples[..., place]
        if kinds[place] == _PREMULTIPLIED:
            values = _divided_by_alpha(values, alpha[..., None])
    values = values if len(shown) == 3 else values[..., 0]
    return Raster(values, alpha, other_channels=len(channels) > len(shown))


def _divided_by_alpha(values: NDArray[Any], alpha: NDArray[Any]) -> NDArray[Any]:
    straight = values * (opaque(alpha) / np.where(alpha > 0, alpha, np.float32("inf")))
    if values.dtype.kind != "f":
        straight.round(out=straight).clip(max=np.iinfo(values.dtype).max, out=straight)
    return np.asarray(straight, values.dtype)


def _valid(tiff: Any, values: NDArray[Any]) -> Bools | None:
    """Return which pixels hold data, by GDAL's mask page or else by its no-data value."""
    for page in further_pages(tiff):
        if page.is_mask and page.shape == values.shape[:2]:
            return np.asarray(page.asarray() > 0)
    try:  # The tag's text is read, since tifffile gives 0 for a value that it cannot cast.
        no_data = float(str(tiff.pages.first.tags.valueof("GDAL_NODATA")).replace(",", "."))
    except ValueError:
        return None
    with np.errstate(over="ignore"):
        missing = np.atleast_3d(values == no_data)
    # One band of a true colour is often at the end of an unsigned type's range.
    needs_all_bands = no_data == 0 or values.dtype.kind == "u"
    return np.asarray(~(missing.all(axis=2) if needs_all_bands else missing.any(axis=2)))
