"""Telling a TIFF that holds several pictures from one that holds a picture and its previews."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from segcli.imaging.lazy import is_large
from segcli.imaging.resize import resize
from segcli.io.images.raster import opaque
from segcli.io.images.segments import page_values

_MOST_PREVIEWS = 40
_THUMBNAIL_SIDE, _THUMBNAIL_SHARE = 256, 1 / 3
"""A page within both this many pixels and this share of the picture's side is a thumbnail."""
_LEAST_CORRELATION, _LOOKED_AT = 0.3, 4096
_LEAST_OPAQUE = 0.02
"""A true alpha channel is opaque on at least this share of the pixels."""


def holds_others(tiff: Any) -> bool:
    """Whether a `tifffile.TiffFile` has pages beyond its first series that are no previews."""
    first, (series, *others) = tiff.pages.first, tiff.series
    if series.size > first.size:
        return not all(e.keyframe.is_mask or _is_preview(e.keyframe, first) for e in others)
    sizes = {_size(first)}
    for number, page in enumerate(further_pages(tiff)):
        if number > _MOST_PREVIEWS:
            return True
        if not page.is_mask:
            if _size(page) in sizes or not _is_preview(page, first):
                return True
            sizes.add(_size(page))
    return False


def further_pages(tiff: Any) -> Iterator[Any]:
    """Yield every page but the first, and those that hang from a page as its SubIFDs."""
    for number, page in enumerate(tiff.pages):
        if number:
            yield page.aspage()
        yield from (each.aspage() for each in page.aspage().pages or ())


def has_slices_as_colours(page: Any) -> bool:
    """By default, tifffile saves four slices as the planes of an RGBA picture."""
    from tifffile import EXTRASAMPLE

    if page.is_shaped and page.axes[0] == "S" and page.extrasamples == (EXTRASAMPLE.UNASSALPHA,):
        last = page_values(page)[np.s_[-1:, :_LOOKED_AT, :_LOOKED_AT]]
        return bool(last.min() < last.max() and np.mean(last == opaque(last)) < _LEAST_OPAQUE)
    return False


def _size(page: Any) -> tuple[int, int]:
    return page.imagelength, page.imagewidth


def _is_preview(page: Any, first: Any) -> bool:
    """A preview is a smaller page that is marked as one, is tiny, or shows what the first does."""
    (height, width), (whole_height, whole_width) = _size(page), _size(first)
    if height > whole_height or width > whole_width or _size(page) == _size(first):
        return False
    tiny = min(_THUMBNAIL_SIDE, _THUMBNAIL_SHARE * max(whole_height, whole_width))
    if page.is_reduced or max(height, width) <= tiny:
        return True
    if abs(height * whole_width / whole_height - width) > 2:
        return False
    if is_large(_size(first)):
        return True
    ours, theirs = _centred_thumbnail(page), _centred_thumbnail(first)
    scale = np.linalg.norm(ours) * np.linalg.norm(theirs)
    return bool(np.vdot(ours, theirs) >= _LEAST_CORRELATION * scale)


def _centred_thumbnail(page: Any) -> Any:
    values = np.nan_to_num(page.asarray().astype(np.float32)).clip(-1e9, 1e9)
    grey = values.mean(axis=page.axes.index("S")) if "S" in page.axes else values
    small = resize(grey, (16, 16)).astype(float)
    return small - small.mean()
