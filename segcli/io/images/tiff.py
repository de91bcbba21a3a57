"""What Pillow cannot read of a TIFF: its layout, no-data, deep colour and further channels."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcli.errors import InputError
from segcli.io.images.raster import Raster, StackError, check_size, opaque, telling, upright
from segcli.io.images.stacks import further_pages, is_stack

UNSPECIFIED, PREMULTIPLIED, STRAIGHT = 0, 1, 2
"""What the ExtraSamples tag can say of a channel: the last two are kinds of alpha."""
WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
"""Of the PhotometricInterpretation tag."""
SIGNED = 2
"""Of the SampleFormat tag."""
_LEAST_OPAQUE = 0.02  # a share of the pixels


def is_tiff(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class NoData(NamedTuple):
    """GDAL's two ways of saying which pixels hold no data."""

    value: float | None
    mask: NDArray[np.bool_] | None
    """Upright, and False where there is no data."""

    def valid_in(self, values: NDArray[Any]) -> NDArray[np.bool_] | None:
        if self.value is None or self.mask is not None:
            return self.mask
        with np.errstate(over="ignore"):
            missing = np.atleast_3d(values == self.value)
        # One band of a true colour is often at the end of an unsigned type's range.
        is_a_level = self.value == 0 or values.dtype.kind == "u"
        return np.asarray(~(missing.all(axis=2) if is_a_level else missing.any(axis=2)))


def inspect(file: BinaryIO) -> NoData:
    """Refuse a TIFF that is not one picture, and read what it says of missing data."""
    with _parsed(file, is_ome=False) as tiff:  # OME's description may name other files
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        if _has_stacked_samples(page) or _is_four_slices(page) or is_stack(tiff):
            raise StackError
        return NoData(_no_data_value(page), _mask_of(tiff))


def _has_stacked_samples(page: Any) -> bool:
    """Three grey samples pass for RGB if they are interleaved, or are the bands of a map."""
    if page.photometric not in (WHITE_IS_ZERO, _BLACK_IS_ZERO):
        return False
    channels = page.samplesperpixel - sum(kind != UNSPECIFIED for kind in page.extrasamples)
    return bool(channels > 3 or (channels == 3 and page.axes[0] == "S" and not page.is_geotiff))


def _is_four_slices(page: Any) -> bool:
    """By default tifffile saves four slices as planes of RGBA. A true alpha is opaque somewhere."""
    if not page.is_shaped or page.axes[0] != "S" or page.extrasamples != (STRAIGHT,):
        return False
    last = page.asarray()[-1]
    return bool(last.min() < last.max() and np.mean(last == opaque(last)) < _LEAST_OPAQUE)


def _no_data_value(page: Any) -> float | None:
    """From the tag's text, since tifffile gives 0 for a value that it cannot cast."""
    try:
        return float(str(page.tags.valueof("GDAL_NODATA")).replace(",", "."))
    except ValueError:
        return None


def _mask_of(tiff: Any) -> NDArray[np.bool_] | None:
    first = tiff.pages.first
    for page in further_pages(tiff):
        if page.is_mask and page.shape == (first.imagelength, first.imagewidth):
            return upright(page.asarray() > 0, first.tags.valueof("Orientation"))
    return None


def read_tiff(file: BinaryIO) -> Raster:
    with _parsed(file) as tiff:
        page = tiff.pages.first
        if page.photometric not in (WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
            raise InputError("at this depth only grey and RGB are read; save it as one of those")
        samples = page.asarray()
        samples = np.moveaxis(samples, 0, -1) if page.axes.startswith("S") else samples
        raster = _split(np.atleast_3d(samples), page.extrasamples)
        raster = replace(raster, profile=page.tags.valueof("InterColorProfile"))
        return raster.upright(page.tags.valueof("Orientation"))


def read_channels(file: BinaryIO) -> NDArray[Any]:
    """(height, width, channels), whether it keeps them as samples or as pages."""
    with _parsed(file) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        if series.size > page.size:
            samples = series.asarray().reshape(-1, *page.shape)
        else:  # each page may be a series of its own
            samples = np.array([each.asarray() for each in tiff.pages if each.shape == page.shape])
        samples = np.moveaxis(samples, [1 + page.axes.index(axis) for axis in "YX"], [0, 1])
        return upright(samples.reshape(*samples.shape[:2], -1), page.tags.valueof("Orientation"))


def tiff_with_alpha(samples: NDArray[Any], profile: bytes | None) -> bytes:
    """Of (height, width, 2 or 4) numbers of any type."""
    import tifffile

    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        samples,
        photometric="rgb" if samples.shape[2] == 4 else "minisblack",
        planarconfig="contig",
        extrasamples=[STRAIGHT],
        iccprofile=profile,
        compression="zlib",
    )
    return buffer.getvalue()


@contextmanager
def _parsed(file: BinaryIO, **flags: Any) -> Iterator[Any]:
    import tifffile

    tifffile.logger().disabled = True  # it logs what it then raises
    file.seek(0)
    with tifffile.TiffFile(file, **flags) as tiff:
        yield tiff


def _split(samples: NDArray[Any], extras: tuple[int, ...]) -> Raster:
    """`extras` describes the last samples. Three channels or more are taken as RGB."""
    kinds = [UNSPECIFIED] * (samples.shape[2] - len(extras)) + list(extras)
    channels = [place for place, kind in enumerate(kinds) if kind == UNSPECIFIED]
    shown = channels[:3] if len(channels) >= 3 else channels[:1]
    # Beside grey, a channel of two levels is a saved selection. Any other is a second picture.
    if len(channels) == 2 and len(np.unique(samples[..., channels[1]])) > 2:
        raise StackError
    values, alpha = samples[..., shown], None
    if place := next((place for place, kind in enumerate(kinds) if kind != UNSPECIFIED), None):
        alpha = samples[..., place]
        if kinds[place] == PREMULTIPLIED:
            values = _straightened(values, alpha[..., None])
    return Raster(
        values if len(shown) == 3 else values[..., 0],
        None if alpha is None else telling(alpha),
        other_channels=len(channels) > len(shown),
    )


def _straightened(values: NDArray[Any], alpha: NDArray[Any]) -> NDArray[Any]:
    """Colours that were stored multiplied by their alpha, as they were before."""
    straight = values * (opaque(alpha) / np.where(alpha > 0, alpha, np.inf))
    if values.dtype.kind != "f":
        straight = straight.round().clip(max=np.iinfo(values.dtype).max)
    return np.asarray(straight, values.dtype)
