"""A small summary of a picture, by which its copies are recognised without keeping it.

Saved models hold these, so a field may be added but must never change its meaning.
"""

import hashlib
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Floats, Ints, Picture, Shape
from segcli.imaging.excerpts import montage
from segcli.imaging.resize import resize
from segcli.imaging.view import View

SIDE, NOISE_SIDE, GRAIN_SIDE = 16, 24, 30
"""These are the sides of the thumbnail, of the grid of noise samples and of the map of grain."""
FINE_SIDE = 96
"""Detail is measured in a larger thumbnail of this side."""
_NOISE_BYTES = NOISE_SIDE**2 // 8
_LUMA = np.array([0.299, 0.587, 0.114])
"""JPEG preserves this mix of red, green and blue best."""
_FILTERS = np.outer([1, -2, 1], [1, -2, 1]) / 6, np.outer([1, 0, -1], [1, 0, -1]) / 2
"""Both filters respond to noise, and hardly to shading."""
_LEAST_NOISE = 0.3
"""Rounding to 8 bits leaves less noise than this many levels."""

_Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]
_Length = Annotated[int, Meta(ge=1, le=10**9)]
_Square = Annotated[bytes, Meta(min_length=SIDE**2, max_length=SIDE**2)]


class Fingerprint(Struct, frozen=True, order=True, omit_defaults=True):
    """Older models recorded the name alone, or only the first three fields.

    `pixels` is a digest of the picture, which is the same in any lossless format. `slopes` has a
    bit for each place where a thumbnail brightens to the right. Resizing or JPEG changes few.

    `thumbnail` holds the brightness, and `colours` the redness and blueness, on one shared scale.
    A flat picture has neither, and a grey one has no colours. `level` is one step of an 8-bit
    picture on that scale, and 0 for a deeper picture. `detail` says how strong each cell's small
    features are, since the thumbnail averages those away.

    `noise` has a bit for each sampled pixel that is brighter than its neighbours. `grain` holds the
    coarser noise or texture that survives resizing, as signed bytes that are 0 at edges. Each is
    empty if the picture has too little of it.
    """

    name: str
    pixels: _Hex = ""
    slopes: _Hex = ""
    shape: tuple[_Length, _Length] = (1, 1)
    thumbnail: _Square = b""
    colours: Annotated[bytes, Meta(min_length=2 * SIDE**2, max_length=2 * SIDE**2)] = b""
    detail: _Square = b""
    level: float = 0.0
    noise: Annotated[bytes, Meta(min_length=_NOISE_BYTES, max_length=_NOISE_BYTES)] = b""
    grain: Annotated[bytes, Meta(min_length=GRAIN_SIDE**2, max_length=GRAIN_SIDE**2)] = b""

    @classmethod
    def of(cls, name: str, view: View) -> Self:
        digest = pixel_digest(view)
        if view.image.is_stack:
            view = View.of(montage(view.image.filled))
        slopes, values = _slopes(view.picture), view.image.filled
        fine, level = _resized(values, FINE_SIDE), float(values.dtype == np.uint8)
        planes = _planes(_resized(fine, SIDE))
        widest = float(np.ptp(planes, axis=(1, 2)).max())
        if not 1e-6 * np.abs(planes).max() < widest < np.inf:
            return cls(name, digest, slopes)
        stretch, sharp, noise = 255 / widest, _brightness(fine), _noise(values, level)
        grey, red, blue = (_bytes((each - each.min()) * stretch) for each in planes)
        return cls(
            name,
            digest,
            slopes,
            shape=(view.shape[0], view.shape[1]),
            thumbnail=grey,
            colours=red + blue if any(red + blue) else b"",
            detail=_bytes(_detail(sharp).clip(max=np.ptp(planes[0])) * stretch),
            level=round(level * stretch, 2),
            noise=noise,
            grain=_grain(sharp, least=0 if noise else _least_grain(view.shape) * level),
        )


def pixel_digest(view: View) -> str:
    return hashlib.sha256(np.ascontiguousarray(view.picture).data).hexdigest()[:32]


def _slopes(picture: Picture) -> str:
    thumbnail = resize(np.asarray(Image.fromarray(picture).convert("L")), (SIDE, SIDE + 1))
    return np.packbits(np.diff(thumbnail) > 0.25).tobytes().hex()


def _resized(values: NDArray[Any], side: int) -> Floats:
    return np.dstack([resize(each, (side, side)) for each in np.moveaxis(values, 2, 0)])


def _bytes(values: Floats) -> bytes:
    return np.rint(values).astype(np.uint8).tobytes()


def _detail(sharp: Floats) -> Floats:
    # Continuing the slopes past the border keeps shading from looking like a feature there.
    padded = np.pad(sharp, 8, "reflect", reflect_type="odd")
    blurred = resize(resize(padded, (len(padded) // 4,) * 2), padded.shape)[8:-8, 8:-8]
    peaks: Floats = np.abs(sharp - blurred).reshape(SIDE, FINE_SIDE // SIDE, SIDE, -1).max((1, 3))
    return peaks


def _brightness(values: NDArray[Any]) -> Floats:
    grey: Floats = values @ _LUMA if values.shape[-1] == 3 else values.mean(axis=-1, dtype=float)
    return grey


def _planes(values: Floats) -> Floats:
    """Separate brightness, redness and blueness, much as JPEG does."""
    grey = _brightness(values)
    return np.array([grey, (values[..., 0] - grey) / 2, (values[..., -1] - grey) / 2])


def _least_grain(shape: Shape) -> float:
    """JPEG's own errors leave less grain than this many 8-bit levels. Small pictures get more."""
    return max(0.5, 6000 / (shape[0] * shape[1]))


def _grain(sharp: Floats, least: float) -> bytes:
    patches = sliding_window_view(resize(sharp, (GRAIN_SIDE + 2,) * 2), (3, 3))
    grain = patches[..., 1, 1] - patches.mean(axis=(2, 3))
    grain -= np.median(grain)  # Uneven lighting shifts the median.
    typical = np.median(np.abs(grain))
    if not typical > max(least, 1e-6 * np.abs(sharp).max()):
        return b""
    is_edge = np.abs(grain) > 4 * typical
    return np.rint(np.where(is_edge, 0, 30 * grain / typical)).astype(np.int8).tobytes()


def _noise(values: NDArray[Any], level: float) -> bytes:
    if min(values.shape[:2]) < 3:
        return b""
    rows, columns = (np.add.outer(_sampled(length), [-1, 0, 1]) for length in values.shape[:2])
    patches = _brightness(values[rows[:, None, :, None], columns[None, :, None, :]])
    finest, coarser = (np.median(np.abs(np.tensordot(patches, each))) for each in _FILTERS)
    # A sensor's noise is as strong at both scales. JPEG and resizing weaken the finest first.
    if not finest > max(_LEAST_NOISE * level, 0.7 * coarser):
        return b""
    return np.packbits(patches[..., 1, 1] > np.median(patches, axis=(2, 3))).tobytes()


def _sampled(length: int) -> Ints:
    """Space the samples symmetrically, so that a flipped copy is sampled at the same pixels."""
    half = np.linspace(1, length - 2, NOISE_SIDE)[: NOISE_SIDE // 2].astype(int)
    return np.concatenate([half, length - 1 - half[::-1]])
