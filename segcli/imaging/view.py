"""An `Image` as the cues and the screen see it: in 8-bit RGB, at one size, with a cache."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from segcli.arrays import Bools, Picture, Shape, numbers
from segcli.errors import InputError
from segcli.imaging.geometry import NOWHERE, Geometry
from segcli.imaging.image import Image
from segcli.imaging.resize import resize_mask, resize_picture

Function = TypeVar("Function", bound=Callable[..., Any])

_EXPECTED = "a picture must be a PIL image, or an array of numbers"
_TRANSPARENT_GREY = np.uint8(128)


def cached(compute: Function) -> Function:
    """Keep a function's result in the `cache` of its first argument, for as long as that lives."""

    @wraps(compute)
    def look_up(owner: Any, *others: Hashable) -> Any:
        if (key := (compute, *others)) not in owner.cache:
            owner.cache[key] = compute(owner, *others)
        return owner.cache[key]

    return cast(Function, look_up)


@dataclass(frozen=True, eq=False)
class View:
    picture: Picture
    source: Image | None = field(default=None, repr=False)
    """The picture was made from this image, which may be deeper and larger."""
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    """This holds what depends on the pixels alone, and so serves every prompt."""

    @classmethod
    def of(
        cls,
        values: NDArray[Any],
        alpha: NDArray[Any] | None = None,
        valid: Bools | None = None,
        geometry: Geometry = NOWHERE,
    ) -> Self:
        """Every picture in memory comes through here. `valid` is False where it has no data."""
        visible = None if alpha is None else alpha > 0
        # A picture under an alpha of 0 throughout is a slip of the program that wrote it.
        if visible is not None and not visible.any() and (values != values[0, 0]).any():
            visible = None
        image = replace(Image.of(values, visible, valid), geometry=geometry)
        picture = image.rgb()
        if visible is not None:
            picture = np.where(visible[..., None], picture, _TRANSPARENT_GREY)
        picture = np.ascontiguousarray(picture)
        picture.flags.writeable = False
        # An 8-bit image shares the picture's memory. Saved models see 8-bit grey as RGB too.
        if values.dtype == np.uint8 and image.channels in (1, 3) and not image.is_stack:
            image = replace(image, values=picture, is_grey=image.channels == 1)
        return cls(picture, image)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle nothing that can be computed again."""
        return View, (self.picture, self.source)

    @property
    def shape(self) -> Shape:
        return self.picture.shape[:-1]

    @cached_property
    def image(self) -> Image:
        return self.source or Image(self.picture)

    @cached_property
    def valid(self) -> Bools | None:
        """The image's valid pixels at this size, or None if all are valid."""
        return None if self.image.valid is None else resize_mask(self.image.valid, self.shape)

    def scaled(self, shape: Shape) -> "View":
        return self if shape == self.shape else _scaled(self, shape)


@cached
def _scaled(view: View, shape: Shape) -> View:
    return View(resize_picture(view.picture, shape), view.image)


def as_view(given: Any) -> View:
    """Check a caller's picture. The result shares no memory that the caller can change."""
    if isinstance(given, View):
        return given
    if isinstance(given, Pillow.Image):
        mode = "RGBA" if given.has_transparency_data else "RGB"
        values = np.asarray(given if given.mode[0] in "IF" else given.convert(mode))
    elif (values := numbers(given, _EXPECTED)).dtype == bool:
        raise InputError(f"{_EXPECTED}, not of booleans")
    if values.ndim not in (2, 3) or not values.size or not _has_channels_last(values):
        raise InputError(f"{_EXPECTED}, of shape (height, width, channels), not {values.shape}")
    values = np.atleast_3d(values.copy() if values.flags.writeable else values)
    # NumPy's masked arrays, which rasterio gives, mark the pixels that hold no data.
    hidden = np.asarray(getattr(given, "mask", False))
    is_masked = hidden.shape[:2] == values.shape[:2]
    valid = ~np.asarray(np.atleast_3d(hidden).any(axis=2)) if is_masked else None
    if values.shape[2] in (2, 4):
        return View.of(values[..., :-1], values[..., -1], valid)
    return View.of(values, None, valid)


def _has_channels_last(values: NDArray[Any]) -> bool:
    """More than four are channels only if they are fewer than the rows and the columns."""
    return values.ndim == 2 or values.shape[2] < max(5, min(values.shape[:2]))
