"""Telling from their fingerprints which pictures are copies of each other.

A copy may have been renamed, resized, flipped, turned by right angles, or saved in another format
or bit depth. Its thumbnail then matches the original's in every cell, to within what those steps
can change. Two exposures of like scenes may match as well, but each has noise of its own. That is
compared pixel by pixel where the sizes agree, and as a coarser grain at any size.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats
from segcli.imaging.fingerprint import FINE_SIDE, GRAIN_SIDE, NOISE_SIDE, SIDE, Fingerprint

_TURNS = 8
_LEAST_CORRELATION = 0.95
_CANDIDATES = 16
"""Only so many of the most similar thumbnails are examined, so that large sets stay quick."""
_BLOCK = 256
_SAME_NOISE = 0.65
"""This share of the noise's bits must agree. Independent noise agrees in about half."""
_SAME_GRAIN = 0.25
"""Grain must correlate this much. Skipping every other row and column leaves about 0.45."""


def originals(pictures: Sequence[Fingerprint]) -> dict[str, str]:
    """Map each picture's name to that of the first of its copies, which may be itself."""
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
    """Return the pictures that are known ones, or copies of known ones."""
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
    """Yield the indices of each pair whose thumbnails correlate, and how ours must be turned."""
    # A grey copy shares only the brightness, and a picture may show little but its colours.
    for planes in (1, 3) if any(each.colours for each in ours) else (1,):
        thumbnails = [[_standardised(each, planes) for each in side] for side in (ours, theirs)]
        yield from _correlated(*map(np.array, thumbnails))


def _correlated(ours: Floats, theirs: Floats) -> Iterator[tuple[int, int, int]]:
    if not len(theirs):
        return
    columns = theirs.reshape(len(theirs), -1).T / theirs[0].size
    for start in range(0, len(ours), _BLOCK):
        turns = np.stack([_turned(ours[start : start + _BLOCK], n) for n in range(_TURNS)], axis=1)
        rows = turns.reshape(-1, len(columns))
        for one, correlations in enumerate((rows @ columns).reshape(-1, _TURNS * len(theirs))):
            close = np.flatnonzero(correlations > _LEAST_CORRELATION)
            for place in close[np.argsort(-correlations[close])[:_CANDIDATES]].tolist():
                yield start + one, place % len(theirs), place // len(theirs)


def _is_copy(one: Fingerprint, other: Fingerprint, turn: int) -> bool:
    """Examine a candidate pair. If they have the same name, their thumbnails may differ more."""
    is_resized = (one.shape[::-1] if turn % 2 else one.shape) != other.shape
    return (
        (is_resized or _same_noise(one, other, turn))
        and _same_grain(one, other, turn)
        and _same_detail(one, other, turn)
        and (one.name == other.name or _same_thumbnail(one, other, turn, is_resized))
    )


def _same_noise(one: Fingerprint, other: Fingerprint, turn: int) -> bool:
    if not (one.noise and other.noise):
        return True
    bits = np.unpackbits(np.frombuffer(one.noise + other.noise, np.uint8))
    ours, theirs = bits.reshape(2, NOISE_SIDE, -1)
    return bool(np.mean(_turned(ours, turn) == theirs) >= _SAME_NOISE)


def _same_grain(one: Fingerprint, other: Fingerprint, turn: int) -> bool:
    if not (one.grain and other.grain):
        return True
    grains = np.frombuffer(one.grain + other.grain, np.int8).astype(float)
    ours, theirs = grains.reshape(2, GRAIN_SIDE, -1)
    shared = np.vdot(_turned(ours, turn), theirs)
    return bool(shared >= _SAME_GRAIN * np.linalg.norm(ours) * np.linalg.norm(theirs))


def _same_detail(one: Fingerprint, other: Fingerprint, turn: int) -> bool:
    """Check that neither has a strong feature where the other has next to nothing."""
    side, planes = min(*one.shape, *other.shape), _shared_planes(one, other)
    if side < FINE_SIDE:  # The thumbnail of so small a picture misses nothing.
        return True
    ours, theirs = (_squares(each.detail) / _contrast(each, planes) for each in (one, other))
    weaker, stronger = np.sort([_turned(ours, turn), theirs], axis=0)
    # JPEG leaves ripples beside strong edges, and specks that only a large picture averages away.
    ripples = 0.4 * _local_range(weaker)
    error = max(_encoding_error(each, planes) for each in (one, other))
    specks = error * (1.2 + 3 * (FINE_SIDE / side) ** 2)
    return bool((stronger <= 2 * weaker + ripples + specks).all())


def _same_thumbnail(one: Fingerprint, other: Fingerprint, turn: int, is_resized: bool) -> bool:
    planes = _shared_planes(one, other)
    ours, theirs = _turned(_standardised(one, planes), turn), _standardised(other, planes)
    error = max(_encoding_error(each, planes) for each in (one, other))
    pixel_shift = _local_range(theirs) * SIDE / min(*one.shape, *other.shape)
    allowed = np.full_like(theirs, error)
    if is_resized:  # Resizing may skip pixels, and so move an edge by half of one.
        allowed = 1.5 * allowed + 0.5 * pixel_shift
    allowed[1:] += error + pixel_shift[1:]  # JPEG stores colours coarsely, at half the size.
    return bool((np.abs(ours - theirs) <= allowed).all())


def _shared_planes(one: Fingerprint, other: Fingerprint) -> int:
    """A grey picture may be a copy of one in any colours, so only their brightness counts."""
    return 3 if one.colours and other.colours else 1


def _encoding_error(picture: Fingerprint, planes: int) -> float:
    """Bound how far rounding and a coarse JPEG can move a cell of the standardised thumbnail."""
    levels = 1 + 20 * SIDE / np.sqrt(np.prod(picture.shape))  # Errors average out in a large cell.
    return float(2 + picture.level * levels) / _contrast(picture, planes)


def _local_range(squares: Floats) -> Floats:
    from scipy.ndimage import morphological_gradient

    ranges: Floats = morphological_gradient(squares, size=3, axes=(-2, -1))
    return ranges


def _squares(values: bytes, count: int = 1) -> Floats:
    """Unpack the first `count` squares of bytes. Any that the fingerprint lacks are 0."""
    filled = np.frombuffer(values.ljust(count * SIDE**2, b"\0"), np.uint8)
    return filled.reshape(-1, SIDE, SIDE)[:count].astype(np.float32)


def _centred(picture: Fingerprint, planes: int) -> Floats:
    """Return the brightness or, for three planes, the colours too, each with a mean of 0."""
    squares = _squares(picture.thumbnail + picture.colours, planes)
    centred: Floats = squares - squares.mean(axis=(1, 2), keepdims=True)
    return centred


def _contrast(picture: Fingerprint, planes: int) -> float:
    return float(_centred(picture, planes).std()) or 1


def _standardised(picture: Fingerprint, planes: int) -> Floats:
    """Scale the thumbnail to a deviation of 1, so that the picture's scale of values drops out."""
    return _centred(picture, planes) / _contrast(picture, planes)


def _turned(squares: NDArray[Any], turn: int) -> NDArray[Any]:
    """Apply one of the eight flips and quarter turns. The odd ones swap height and width."""
    flipped = squares[..., :: -1 if turn & 2 else 1, :: -1 if turn & 4 else 1]
    return flipped.swapaxes(-1, -2) if turn % 2 else flipped


class _OlderRecords:
    """Older fingerprints have no thumbnail, so they are matched by their names and slopes."""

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
