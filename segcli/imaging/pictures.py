"""From pixels of any depth, grey or colour, to the 8-bit RGB that the cues work on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from segcli.arrays import Bools, numbers
from segcli.errors import InputError
from segcli.imaging.image import Image
from segcli.imaging.view import View

_EXPECTED = "a picture must be a PIL image, or a grey, RGB or RGBA array of numbers"
_TRANSPARENT = np.uint8(128)


def as_view(given: Any) -> View:
    """A caller's picture. The result is read-only, and shares no memory that they can change."""
    if isinstance(given, View):
        return given
    if isinstance(given, Pillow.Image):
        mode = "RGBA" if given.has_transparency_data else "RGB"
        values = np.asarray(given if given.mode[0] in "IF" else given.convert(mode))
    elif (values := numbers(given, _EXPECTED)).dtype == bool:
        raise InputError(f"{_EXPECTED}, not of booleans")
    if values.ndim not in (2, 3) or not values.size or np.atleast_3d(values).shape[2] > 4:
        raise InputError(f"{_EXPECTED}, of shape (height, width, channels), not {values.shape}")
    values = np.atleast_3d(values.copy() if values.flags.writeable else values)
    # NumPy's masked arrays, which rasterio gives, mark the pixels that hold no data.
    hidden = np.asarray(getattr(given, "mask", False))
    valid = (
        ~np.asarray(np.atleast_3d(hidden).any(axis=2))
        if hidden.shape[:2] == values.shape[:2]
        else None
    )
    if values.shape[2] in (2, 4):
        return view_of(values[..., :-1], values[..., -1], valid)
    return view_of(values, None, valid)


def view_of(
    values: NDArray[Any], alpha: NDArray[Any] | None = None, valid: Bools | None = None
) -> View:
    """`valid` is False where the file says that it has no data."""
    visible = None if alpha is None else alpha > 0
    # A picture under an alpha of 0 throughout is a slip of the program that wrote it.
    if visible is not None and not visible.any() and (values != values[0, 0]).any():
        visible = None
    image = Image.of(values, visible, valid)
    is_shown_as_stored = values.dtype == np.uint8
    picture = image.values if is_shown_as_stored else toned(image)
    if picture.shape[2] == 1:
        picture = picture.repeat(3, axis=2)
    if visible is not None:
        picture = np.where(visible[..., None], picture, _TRANSPARENT)
    picture = np.ascontiguousarray(picture)
    picture.flags.writeable = False
    return View(picture, Image(picture, image.valid) if is_shown_as_stored else image)


def toned(image: Image, dtype: Any = np.uint8) -> NDArray[Any]:
    """Scale by the bit depth; stretch data that would be clipped, or left with few levels.

    Invalid pixels take the darkest value.
    """
    values, (low, top) = image.values, image.range
    if image.valid is not None:
        values = np.where(image.valid[..., None], values, values.dtype.type(low))
    white = 1 if values.dtype.kind == "f" and top <= 1 else full_scale(top)
    if low < top and (low < 0 or top - low < white / 8):
        return rescale(values, low, top, dtype)
    return rescale(values, 0, white, dtype)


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
