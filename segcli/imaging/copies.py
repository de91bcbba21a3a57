"""Telling from their fingerprints which pictures are copies of each other.

A copy may have been renamed, resized, flipped, turned by right angles, or saved in another format
or bit depth. Its thumbnail then matches the original's in every cell, to within what those steps
can change. Two exposures of like scenes may match as well, but each has noise of its own.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from segcli.arrays import Floats
from segcli.imaging.fingerprint import DETAIL_SIDE, FINE_SIDE, NOISE_SIDE, SIDE, Fingerprint

_TURNS = 8
_LEAST_CORRELATION = 0.95
_CANDIDATES = 16
"""Only so many of the most similar thumbnails are examined, so that large sets stay quick."""
_BLOCK = 256
_SAME_NOISE = 0.65
"""The share of the noise's bits that must agree. Independent noise agrees in about half."""


def originals(pictures: Sequence[Fingerprint]) -> dict[str, str]:
    """For each picture's name, that of the first picture of which it is a copy, or else its own."""
    from scipy.cluster.hierarchy import DisjointSet

    groups, firsts = DisjointSet(range(len(pictures))), dict[str, int]()
    for number, each in enumerate(pictures):
        groups.merge(number, firsts.setdefault(each.pixels, number))
    numbers = [*firsts.values()]
    distinct = [pictures[number] for number in numbers]
    for one, other, turn in _candidates(distinct, distinct):
        pair = numbers[one], numbers[other]
        if not groups.connected(*pair) and _is_copy(distinct[one], distinct[other], turn):
            groups.merge(*pair)
    names: dict[int, str] = {}
    return {each.name: names.setdefault(groups[n], each.name) for n, each in enumerate(pictures)}


def among(pictures: Sequence[Fingerprint], known: Iterable[Fingerprint]) -> list[Fingerprint]:
    """Those that are a known picture, or a copy of one."""
    known = sorted(set(known))
    digests, found = {each.pixels for each in known}, set[int]()
    for one, other, turn in _candidates(pictures, known):
        if one not in found and _is_copy(pictures[one], known[other], turn):
            found.add(one)
    older = _OlderRecords(each for each in known if not each.thumbnail)
    return [
        each
        for number, each in enumerate(pictures)
        if number in found or each.pixels in digests or older.hold(each)
    ]


def _candidates(
    ours: Sequence[Fingerprint], theirs: Sequence[Fingerprint]
) -> Iterator[tuple[int, int, int]]:
    """The places of pairs whose thumbnails correlate, and the turn of ours at which they do."""
    if not (ours and theirs):
        return
    columns = np.array([_standardised(each).ravel() for each in theirs]).T / SIDE**2
    for start in range(0, len(ours), _BLOCK):
        thumbnails = map(_standardised, ours[start : start + _BLOCK])
        rows = np.array([_turned(t, turn).ravel() for t in thumbnails for turn in range(_TURNS)])
        for one, correlations in enumerate((rows @ columns).reshape(-1, _TURNS * len(theirs))):
            close = np.flatnonzero(correlations > _LEAST_CORRELATION)
            for place in close[np.argsort(-correlations[close])[:_CANDIDATES]].tolist():
                yield start + one, place % len(theirs), place // len(theirs)


def _is_copy(one: Fingerprint, other: Fingerprint, turn: int) -> bool:
    """For two whose thumbnails correlate. If they share their name too, those may differ more."""
    is_resized = (one.shape[::-1] if turn % 2 else one.shape) != other.shape
    return (
        (is_resized or _same_noise(one, other, turn))
        and _same_tint(one, other)
        and _same_detail(one, other, turn)
        and (one.name == other.name or _same_thumbnail(one, other, turn, is_resized))
    )


def _same_noise(one: Fingerprint, other: Fingerprint, turn: int) -> bool:
    if not (one.noise and other.noise):
        return True
    bits = (np.unpackbits(np.frombuffer(each.noise, np.uint8)) for each in (one, other))
    ours, theirs = (each.reshape(NOISE_SIDE, -1) for each in bits)
    return bool(np.mean(_turned(ours, turn) == theirs) >= _SAME_NOISE)


def _same_tint(one: Fingerprint, other: Fingerprint) -> bool:
    """Roughly, since JPEG blurs colours. A grey picture may be a copy of one in any colours."""
    weaker, stronger = sorted(math.hypot(*each.tint) for each in (one, other))
    return not weaker or math.dist(one.tint, other.tint) <= 0.3 + 0.4 * stronger


def _same_detail(one: Fingerprint, other: Fingerprint, turn: int) -> bool:
    """Neither has a strong feature where the other has next to nothing."""
    if min(*one.shape, *other.shape) < FINE_SIDE:  # the thumbnail then misses nothing
        return True
    ours, theirs = (_square(each.detail, DETAIL_SIDE) / 255 for each in (one, other))
    ours = _turned(ours, turn)
    return bool((np.maximum(ours, theirs) <= 2 * np.minimum(ours, theirs) + 0.4).all())


def _same_thumbnail(one: Fingerprint, other: Fingerprint, turn: int, is_resized: bool) -> bool:
    ours, theirs = _turned(_standardised(one), turn), _standardised(other)
    allowed: float | Floats = max(_encoding_error(one), _encoding_error(other))
    if is_resized:  # which may skip pixels, and move an edge by half of one
        allowed = 1.5 * allowed + _local_range(theirs) * 0.5 * SIDE / min(*one.shape, *other.shape)
    return bool((np.abs(ours - theirs) <= allowed).all())


def _encoding_error(picture: Fingerprint) -> float:
    """How far rounding and a coarse JPEG can move a cell of its standardised thumbnail."""
    levels = 1 + 20 * SIDE / np.sqrt(np.prod(picture.shape))  # errors average out in a large cell
    return float((2 + picture.level * levels) / _square(picture.thumbnail, SIDE).std())


def _local_range(thumbnail: Floats) -> Floats:
    around = sliding_window_view(np.pad(thumbnail, 1, "edge"), (3, 3))
    ranges: Floats = np.ptp(around, axis=(2, 3))
    return ranges


def _square(values: bytes, side: int) -> Floats:
    return np.frombuffer(values or bytes(side**2), np.uint8).reshape(side, side).astype(np.float32)


def _standardised(picture: Fingerprint) -> Floats:
    """With a mean of 0 and a deviation of 1, so that the picture's scale of values drops out."""
    thumbnail = _square(picture.thumbnail, SIDE)
    standardised: Floats = (thumbnail - thumbnail.mean()) / (thumbnail.std() or 1)
    return standardised


def _turned(square: NDArray[Any], turn: int) -> NDArray[Any]:
    """One of its eight flips and quarter turns. The odd ones swap its height and width."""
    flipped = square[:: -1 if turn & 2 else 1, :: -1 if turn & 4 else 1]
    return flipped.T if turn % 2 else flipped


class _OlderRecords:
    """Fingerprints with no thumbnail, which are known by their names and their slopes."""

    def __init__(self, records: Iterable[Fingerprint]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for each in records:
            self._by_name[each.name].append(each.slopes)
        slopes = (int(each, 16) for group in self._by_name.values() for each in group if each)
        # Smooth shading gives the same slopes in every picture of a camera.
        self._detailed = [each for each in slopes if (each ^ each >> 1).bit_count() >= 3 * SIDE]

    def hold(self, picture: Fingerprint) -> bool:
        """Under the same name most slopes must agree, and under another nearly all."""
        ours = int(picture.slopes, 16)
        for each in self._by_name.get(picture.name, ()):
            theirs = int(each or "0", 16)
            if not each or (ours ^ theirs).bit_count() < 0.3 * (ours | theirs).bit_count():
                return True
        return any((ours ^ theirs).bit_count() <= 8 for theirs in self._detailed)
