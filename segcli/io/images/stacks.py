"""Telling a TIFF that holds several pictures from one that holds a picture and its previews."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from segcli.imaging.resize import resize
from segcli.io.images.raster import opaque

_MOST_PREVIEWS = 40
_THUMBNAIL_SIDE, _THUMBNAIL_SHARE = 256, 1 / 3
"""A page within both this many pixels and this share of the picture's side is a thumbnail."""
_LEAST_CORRELATION = 0.3
_LEAST_OPAQUE = 0.02
"""A true alpha channel is opaque on at least this share of the pixels."""


def is_stack(tiff: Any) -> bool:
    """Check a `tifffile.TiffFile`, whose slices may be samples, pages or bytes after a page."""
    first = tiff.pages.first
    if first.imagedepth > 1 or _has_stacked_samples(first):
        return True
    sizes = {_size(first)}
    for number, page in enumerate(further_pages(tiff)):
        if number > _MOST_PREVIEWS:
            return True
        if not page.is_mask:
            if _size(page) in sizes or not _is_preview(page, first):
                return True
            sizes.add(_size(page))
    series = tiff.series[0]
    slices = [side for axis, side in zip(series.axes, series.shape, strict=True) if axis in "ZT"]
    return bool(series.size > first.size or max(slices, default=1) > 1)


def further_pages(tiff: Any) -> Iterator[Any]:
    """Yield every page but the first, and those that hang from a page as its SubIFDs."""
    for number, page in enumerate(tiff.pages):
        if number:
            yield page.aspage()
        yield from (each.aspage() for each in page.aspage().pages or ())


def _has_stacked_samples(page: Any) -> bool:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    in_planes = page.axes[0] == "S"
    if page.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK):
        # Three grey samples pass for RGB if they are interleaved, or are the bands of a map.
        channels = page.samplesperpixel - np.count_nonzero(page.extrasamples)
        if channels > 3 or (channels == 3 and in_planes and not page.is_geotiff):
            return True
    # By default, tifffile saves four slices as the planes of an RGBA picture.
    if page.is_shaped and in_planes and page.extrasamples == (EXTRASAMPLE.UNASSALPHA,):
        last = page.asarray()[-1]
        return bool(last.min() < last.max() and np.mean(last == opaque(last)) < _LEAST_OPAQUE)
    return False


def _size(page: Any) -> tuple[int, int]:
    return page.imagelength, page.imagewidth


def _is_preview(page: Any, first: Any) -> bool:
    """A preview is a smaller page that is marked as one, is tiny, or shows what the first does."""
    (height, width), (whole_height, whole_width) = _size(page), _size(first)
    if height > whole_height or width > whole_width:
        return False
    tiny = min(_THUMBNAIL_SIDE, _THUMBNAIL_SHARE * max(whole_height, whole_width))
    if page.is_reduced or max(height, width) <= tiny:
        return True
    if abs(height * whole_width / whole_height - width) > 2:
        return False
    ours, theirs = _centred_thumbnail(page), _centred_thumbnail(first)
    scale = np.linalg.norm(ours) * np.linalg.norm(theirs)
    return bool(np.vdot(ours, theirs) >= _LEAST_CORRELATION * scale)


def _centred_thumbnail(page: Any) -> Any:
    values = np.nan_to_num(page.asarray().astype(np.float32)).clip(-1e9, 1e9)
    grey = values.mean(axis=page.axes.index("S")) if "S" in page.axes else values
    small = resize(grey, (16, 16)).astype(float)
    return small - small.mean()
