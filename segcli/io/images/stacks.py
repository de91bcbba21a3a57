"""Telling a TIFF that holds several pictures from one that holds a picture and its previews."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from segcli.imaging.resize import resize

_MOST_PREVIEWS = 40
_THUMBNAIL_SIDE, _THUMBNAIL_SHARE = 256, 1 / 3
"""A page within both this many pixels and this share of the picture's side is a thumbnail."""
_LEAST_CORRELATION = 0.3


def is_stack(tiff: Any) -> bool:
    """Of a `tifffile.TiffFile`, whose slices may be pages, planes, or bytes that follow a page."""
    first = tiff.pages.first
    if first.imagedepth > 1:
        return True
    sizes = {_size(first)}
    for number, page in enumerate(further_pages(tiff)):
        if number > _MOST_PREVIEWS:
            return True
        if page.is_mask:
            continue
        if _size(page) in sizes or not _is_preview(page, first):
            return True
        sizes.add(_size(page))
    series = tiff.series[0]
    slices = [side for axis, side in zip(series.axes, series.shape, strict=True) if axis in "ZT"]
    return bool(series.size > first.size or max(slices, default=1) > 1)


def further_pages(tiff: Any) -> Iterator[Any]:
    """All but the first, with those that hang from a page as its SubIFDs."""
    for number, page in enumerate(tiff.pages):
        if number:
            yield page.aspage()
        yield from (each.aspage() for each in page.aspage().pages or ())


def _size(page: Any) -> tuple[int, int]:
    return page.imagelength, page.imagewidth


def _is_preview(page: Any, first: Any) -> bool:
    """A smaller page that says it is one, is tiny, or shows the same as the first."""
    (height, width), (whole_height, whole_width) = _size(page), _size(first)
    if height > whole_height or width > whole_width:
        return False
    tiny = min(_THUMBNAIL_SIDE, _THUMBNAIL_SHARE * max(whole_height, whole_width))
    if page.is_reduced or max(height, width) <= tiny:
        return True
    has_its_shape = abs(height * whole_width / whole_height - width) <= 2
    return has_its_shape and _resembles(page, first)


def _resembles(page: Any, first: Any) -> bool:
    ours, theirs = (_thumbnail(each) for each in (page, first))
    scale = np.linalg.norm(ours) * np.linalg.norm(theirs)
    return bool(np.vdot(ours, theirs) >= _LEAST_CORRELATION * scale)


def _thumbnail(page: Any) -> Any:
    """Grey, and less its mean."""
    values = np.nan_to_num(page.asarray().astype(np.float32)).clip(-1e9, 1e9)
    grey = values.mean(axis=page.axes.index("S")) if "S" in page.axes else values
    small = resize(grey, (16, 16)).astype(float)
    return small - small.mean()
