"""Checking that labels lie on their picture's grid, and which of a stack's slices they cover."""

from pathlib import Path

import numpy as np

from segcli.arrays import VOID, Bools, ClassMap, size_text
from segcli.errors import InputError
from segcli.imaging.geometry import NOWHERE
from segcli.io.images.source import Source
from segcli.warnings import warn

_LONGEST_RUN = 3
_SAME_SIZE = 0.01


def check_grid(path: Path, picture: Source, labels: Path, theirs: Source | None) -> None:
    """`theirs` is None for labels in an everyday format, which says nothing of its place."""
    frames, geometry = (theirs.frames, theirs.geometry) if theirs else (1, NOWHERE)
    if frames != picture.frames:
        raise InputError(
            f"{labels} has {frames} frames, but {path} has {picture.frames}; "
            "if those are channels or slices, say so with --axes"
        )
    if theirs and picture.is_windowed and theirs.shape != picture.shape:
        sizes = map(size_text, (theirs.shape, picture.shape))
        raise InputError(f"{labels} is {next(sizes)}, but {path} is {next(sizes)}")
    if how := picture.geometry.mismatch(geometry, picture.shape):
        raise InputError(
            f"{labels} lies on another grid than {path} ({how}); resample it onto that"
        )
    if geometry.affine is None and (own := picture.geometry.size) and (other := geometry.size):
        pairs = zip(own.metres[::-1], other.metres[::-1], strict=False)
        if any(abs(first / second - 1) > _SAME_SIZE for first, second in pairs):
            warn(labels, f"has pixels of {other}, but its picture has {own}, which is what counts")


def with_empty_slices(labels: ClassMap, meaning: str | None) -> ClassMap:
    """A stack's labels, given what the user has said of its empty slices. If in doubt, it asks."""
    if meaning == "background":
        return labels
    empty = _maybe_unlabelled(labels)
    if meaning == "void":
        along_z = ~labels.any(axis=(1, 2), keepdims=True)
        return np.where(along_z if empty is None else empty, np.uint8(VOID), labels)
    if empty is not None:
        raise InputError(
            "only a few slices have labels; give --empty-slices void if nobody labelled the "
            "others, or --empty-slices background if they hold nothing"
        )
    return labels


def _maybe_unlabelled(labels: ClassMap) -> Bools | None:
    """The empty slices, along any axis, if the others are few and lie in short runs apart.

    Real objects go on from slice to slice, so these labels may be a choice of slices.
    """
    is_marked = (labels > 0) & (labels != VOID)
    for axis in range(3):
        others = tuple({0, 1, 2} - {axis})
        held = is_marked.any(axis=others, keepdims=True)
        is_void = (labels == VOID).all(axis=others)
        ends = np.flatnonzero(np.diff(held.ravel(), prepend=False, append=False))
        runs = ends[1::2] - ends[::2]
        if is_void.any() or not 0 < runs.sum() <= (held.size + 1) // 2:
            continue
        # A slice that was chosen holds objects that are far wider than its run is long.
        width = np.sqrt(np.count_nonzero(is_marked) / runs.sum())
        # One or two runs of a few slices may well be all there is of something small.
        longest = _LONGEST_RUN if len(runs) >= 3 else 1
        if runs.max() <= longest and width > 3 * runs.max():
            return np.asarray(~held)
    return None
