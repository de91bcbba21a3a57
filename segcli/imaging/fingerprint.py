"""A small summary of a picture, by which its copies are recognised without keeping it.

Saved models hold these, so a field may be added but must never change its meaning.
"""

import hashlib
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Floats, Ints, Picture
from segcli.imaging.resize import resize
from segcli.imaging.view import View

SIDE, DETAIL_SIDE, NOISE_SIDE = 16, 8, 24
"""Of the thumbnail, of the map of detail, and of the grid at which the noise is sampled."""
FINE_SIDE = 96
"""Of the larger thumbnail in which the detail is measured."""
_NOISE_BYTES = NOISE_SIDE**2 // 8
_LUMA = np.array([0.299, 0.587, 0.114])
"""JPEG's weights for red, green and blue. It preserves this mix best."""
_FILTERS = np.outer([1, -2, 1], [1, -2, 1]) / 6, np.outer([1, 0, -1], [1, 0, -1]) / 2
"""Both respond to noise, and hardly to shading."""
_LEAST_NOISE = 0.3
"""In 8-bit levels. Rounding alone leaves less."""

_Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]+\Z")]
_Length = Annotated[int, Meta(ge=1, le=10**9)]


class Fingerprint(Struct, frozen=True, order=True, omit_defaults=True):
    """Older models recorded the name alone, or only the first three fields."""

    name: str
    pixels: _Hex = ""
    """A digest of them, which is the same in any file format that loses nothing."""
    slopes: _Hex = ""
    """Where a thumbnail brightens to the right, as bits. Resizing or a JPEG changes few."""
    shape: tuple[_Length, _Length] = (1, 1)
    thumbnail: Annotated[bytes, Meta(min_length=SIDE**2, max_length=SIDE**2)] = b""
    """Its brightness, stretched to run from 0 to 255. A picture of one colour has none."""
    detail: Annotated[bytes, Meta(min_length=DETAIL_SIDE**2, max_length=DETAIL_SIDE**2)] = b""
    """How strong the small features are in each part of it. The thumbnail averages those away."""
    level: float = 0.0
    """One level of an 8-bit picture, in the thumbnail's units; 0 for a deeper picture."""
    tint: tuple[float, float] = (0.0, 0.0)
    """How much redder and how much bluer the thumbnail gets where it gets brighter."""
    noise: Annotated[bytes, Meta(min_length=_NOISE_BYTES, max_length=_NOISE_BYTES)] = b""
    """Which sampled pixels are brighter than their neighbours, as bits, if it has any noise."""

    @classmethod
    def of(cls, name: str, view: View) -> Self:
        digest = hashlib.sha256(np.ascontiguousarray(view.picture).data).hexdigest()[:32]
        slopes, values = _slopes(view.picture), view.image.filled
        fine = _resized(values, FINE_SIDE)
        colours = _resized(fine, SIDE)
        grey, level = _brightness(colours), float(values.dtype == np.uint8)
        if not 1e-6 * np.abs(grey).max() < np.ptp(grey) < np.inf:
            return cls(name, digest, slopes)
        stretch = 255 / float(np.ptp(grey))
        thumbnail = np.rint((grey - grey.min()) * stretch).astype(np.uint8).tobytes()
        rest = _detail(fine), round(level * stretch, 2), _tint(colours), _noise(values, level)
        return cls(name, digest, slopes, (view.shape[0], view.shape[1]), thumbnail, *rest)


def _slopes(picture: Picture) -> str:
    thumbnail = resize(np.asarray(Image.fromarray(picture).convert("L")), (SIDE, SIDE + 1))
    return np.packbits(np.diff(thumbnail) > 0.25).tobytes().hex()


def _resized(values: NDArray[Any], side: int) -> Floats:
    return np.dstack([resize(each, (side, side)) for each in np.moveaxis(values, 2, 0)])


def _detail(fine: Floats) -> bytes:
    sharp = _brightness(fine)
    blurred = resize(resize(sharp, (FINE_SIDE // 4,) * 2), sharp.shape)
    cells = np.abs(sharp - blurred).reshape(DETAIL_SIDE, FINE_SIDE // DETAIL_SIDE, DETAIL_SIDE, -1)
    peaks = cells.max(axis=(1, 3))
    return bytes(np.rint(255 * peaks / (peaks.max() or 1)).astype(np.uint8).data)


def _brightness(values: NDArray[Any]) -> Floats:
    """Over the last axis, which holds the channels."""
    grey: Floats = values @ _LUMA if values.shape[-1] == 3 else values.mean(axis=-1, dtype=float)
    return grey


def _tint(colours: Floats) -> tuple[float, float]:
    grey = _brightness(colours).ravel()
    red, blue = (np.cov(colours[..., n].ravel() - grey, grey, bias=True)[0, 1] for n in (0, -1))
    return round(float(red / grey.var()), 2) + 0.0, round(float(blue / grey.var()), 2) + 0.0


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
    """Evenly spaced and symmetric, so that a flipped copy is sampled at the same pixels."""
    half = np.linspace(1, length - 2, NOISE_SIDE)[: NOISE_SIDE // 2].astype(int)
    return np.concatenate([half, length - 1 - half[::-1]])
