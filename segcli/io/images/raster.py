"""The numbers that an image file stores: upright, at full depth, not yet interpreted."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from segcli.errors import InputError
from segcli.imaging.pictures import full_scale

MAX_MEGAPIXELS = 250


class StackError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "it holds a stack of slices, frames or channels; save one grey or RGB picture a file"
        )


@dataclass(frozen=True, eq=False)
class Raster:
    """`values` is (height, width) or (height, width, 3), in the file's own number type."""

    values: NDArray[Any]
    alpha: NDArray[Any] | None = None  # only where it varies, or hides everything
    palette: NDArray[np.uint8] | None = None  # (256, 3), where `values` are indices
    lossy: bool = False
    profile: bytes | None = None  # ICC, of grey or RGB values
    colour_space: bytes = b""  # a PNG's chunks that stand in for a profile
    keyed: bool = False  # `alpha` only says which one colour is transparent
    other_channels: bool = False  # the file has more, which are neither colour nor alpha
    inverted: bool = False  # `values` are as a viewer shows them: 255 less those stored
    turned: bool = False  # its width and height were swapped to make it upright
    valid: NDArray[np.bool_] | None = None  # False where a GeoTIFF says that it has no data

    @property
    def is_layer(self) -> bool:
        """Whether it has an alpha channel of its own, and not just a palette's clear entries."""
        return self.alpha is not None and self.palette is None

    def upright(self, orientation: object) -> Self:
        """As a viewer shows it, given its EXIF orientation."""
        alpha = None if self.alpha is None else upright(self.alpha, orientation)
        values = upright(self.values, orientation)
        return replace(self, values=values, alpha=alpha, turned=is_turned(orientation))

    @property
    def colours(self) -> NDArray[Any]:
        """The values, looked up in the palette if there is one."""
        return self.values if self.palette is None else self.palette[self.values]

    @property
    def rgb_profile(self) -> bytes | None:
        """The profile, unless it is one of greys."""
        return self.profile if self.profile and self.profile[16:20] != b"GRAY" else None


def is_turned(orientation: object) -> bool:
    return orientation in (5, 6, 7, 8)


def upright(values: NDArray[Any], orientation: object) -> NDArray[Any]:
    if orientation in (3, 4, 6, 7):
        values = values[::-1]
    if orientation in (2, 3, 7, 8):
        values = values[:, ::-1]
    return values.swapaxes(0, 1) if is_turned(orientation) else values


def telling(alpha: NDArray[Any]) -> NDArray[Any] | None:
    """None for an even opacity, which says nothing of any pixel."""
    return None if 0 < alpha.min() == alpha.max() else alpha


def check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 10**6:
        raise InputError(f"{width}×{height} is over the limit of {MAX_MEGAPIXELS} megapixels")


def opaque(alpha: NDArray[Any]) -> float:
    """The alpha of a pixel that hides what is behind it."""
    top = float(alpha.max())
    return 1 if alpha.dtype.kind in "bf" and top <= 1 else full_scale(top)
