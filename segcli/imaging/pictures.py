"""From pixels of any depth, grey or colour, to the 8-bit RGB that the cues work on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from segcli.arrays import Picture, numbers
from segcli.errors import InputError
from segcli.imaging.view import View

_EXPECTED = "a picture must be a PIL image, or a grey, RGB or RGBA array of uint8 or uint16"


def as_view(given: Any) -> View:
    """A caller's picture. The result is read-only, and shares no memory that they can change."""
    if isinstance(given, View):
        return given
    if isinstance(given, Image.Image):
        mode = "RGBA" if given.has_transparency_data else "RGB"
        values = np.asarray(given if given.mode[0] in "IF" else given.convert(mode))
    elif (values := numbers(given, _EXPECTED)).dtype.str[1:] not in ("u1", "u2"):
        raise InputError(f"{_EXPECTED}, not of {values.dtype}")
    if values.ndim not in (2, 3) or not values.size or np.atleast_3d(values).shape[2] > 4:
        raise InputError(f"{_EXPECTED}, of shape (height, width, channels), not {values.shape}")
    values = np.atleast_3d(values.copy() if values.flags.writeable else values)
    if values.shape[2] in (2, 4):
        return view_of(values[..., :-1], values[..., -1])
    return view_of(values)


def view_of(values: NDArray[Any], alpha: NDArray[Any] | None = None) -> View:
    """Toning depends on each picture's own range, so deeper values are kept beside it."""
    picture = _picture_of(values, alpha)
    if values.dtype == np.uint8:
        return View(picture)
    deep = np.atleast_3d(_finite(values))
    return View(
        picture, deep * (alpha[..., None] > 0) if alpha is not None and alpha.any() else deep
    )


def _picture_of(values: NDArray[Any], alpha: NDArray[Any] | None = None) -> Picture:
    values = np.atleast_3d(values if values.dtype == np.uint8 else toned(values))
    if values.shape[2] == 1:
        values = values.repeat(3, axis=2)
    # What is stored under a transparent pixel is arbitrary, and no evidence. But an alpha of 0
    # throughout is a slip of the program that wrote it.
    if alpha is not None and alpha.any():
        values = np.where(alpha[..., None] == 0, np.uint8(128), values)
    picture = np.ascontiguousarray(values)
    picture.flags.writeable = False
    return picture


def toned(values: NDArray[Any], dtype: Any = np.uint8) -> NDArray[Any]:
    """Scale by the bit depth; stretch data that would be clipped, or left with few levels."""
    values, is_float = _finite(values), values.dtype.kind == "f"
    low, top = float(values.min()), float(values.max())
    white = 1 if is_float and top <= 1 else full_scale(top)
    if low < top and (low < 0 or top - low < white / 8):
        return rescale(values, low, top, dtype)
    return rescale(values, 0, white, dtype)


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return values
    if not finite.any():
        raise InputError("no pixel holds a finite number")
    low, top = values[finite].min(), values[finite].max()
    return np.asarray(np.nan_to_num(values, nan=low, neginf=low, posinf=top))


def unit_of(values: NDArray[Any]) -> float:
    """What its type calls white, so a picture means the same in 8 bits, in 16 and as floats."""
    return 1.0 if values.dtype.kind in "bf" else 255.0 if values.dtype == np.uint8 else 65535.0


def full_scale(top: float) -> int:
    """White, in the shallowest usual bit depth that holds `top`: 12 bits are stored in 16."""
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if top < 2**bits), int(top))


def rescale(
    values: NDArray[Any], black: float, white: float, dtype: Any = np.uint8
) -> NDArray[Any]:
    """Map `black`..`white` to the whole range of an unsigned `dtype`."""
    top = np.iinfo(dtype).max
    scaled = np.subtract(values, black, dtype=np.result_type(values, np.float32))
    scaled *= top / (white - black)
    scaled += 0.5
    result: NDArray[Any] = np.clip(scaled, 0, top, out=scaled).astype(dtype)
    return result
