"""What the reader of a picture format returns: the file's numbers, not yet interpreted.

A picture becomes an `Image` from these. A mask needs more of them, such as its palette's indices.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segcli.arrays import Bools, Bytes
from segcli.errors import InputError
from segcli.imaging.image import full_scale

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
    alpha: NDArray[Any] | None = None
    palette: Bytes | None = None  # If the values are indices, these are their (256, 3) colours.
    valid: Bools | None = None  # This is False where the file says that it has no data.
    profile: bytes | None = None  # This is the ICC profile of the grey or RGB values.
    colour_space: bytes = b""  # A PNG may name its colours by these chunks instead.
    lossy: bool = False
    keyed: bool = False  # The alpha only says which one colour is transparent.
    other_channels: bool = False  # The file has further channels that are not alpha.
    inverted: bool = False  # The file shows 0 as white, so the values are 255 less those stored.
    turned: bool = False  # The width and height were swapped to make it upright.

    @property
    def is_layer(self) -> bool:
        """Whether it has an alpha channel of its own, and not just a palette's clear entries."""
        return self.alpha is not None and self.palette is None

    @property
    def colours(self) -> NDArray[Any]:
        """The values, looked up in the palette if there is one."""
        return self.values if self.palette is None else self.palette[self.values]

    @property
    def rgb_profile(self) -> bytes | None:
        return self.profile if self.profile and self.profile[16:20] != b"GRAY" else None

    def as_shown(self, orientation: object) -> Self:
        """Apply an EXIF orientation, and drop an even alpha, which says nothing of any pixel."""
        is_even = self.alpha is None or 0 < self.alpha.min() == self.alpha.max()
        alpha, valid = (
            None if each is None else upright(each, orientation)
            for each in (None if is_even else self.alpha, self.valid)
        )
        values, turned = upright(self.values, orientation), orientation in (5, 6, 7, 8)
        return replace(self, values=values, alpha=alpha, valid=valid, turned=turned)


def upright(values: NDArray[Any], orientation: object) -> NDArray[Any]:
    """Flip and turn the first two axes as an EXIF orientation asks, without copying."""
    if orientation in (3, 4, 6, 7):
        values = values[::-1]
    if orientation in (2, 3, 7, 8):
        values = values[:, ::-1]
    return values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values


def full_palette(colours: ArrayLike) -> Bytes:
    """Pad a list of RGB colours with black, so that every byte is an index."""
    rows = np.array(colours, np.uint8).reshape(-1, 3)[:256]
    return np.pad(rows, [(0, 256 - len(rows)), (0, 0)])


def check_size(width: int, height: int) -> None:
    """Refuse a huge picture. A reader calls this before it decodes any pixel."""
    if width * height > MAX_MEGAPIXELS * 10**6:
        raise InputError(f"{width}×{height} is over the limit of {MAX_MEGAPIXELS} megapixels")


def opaque(alpha: NDArray[Any]) -> float:
    """Return the alpha of a pixel that hides what is behind it."""
    top = float(alpha.max())
    return 1 if alpha.dtype.kind in "bf" and top <= 1 else full_scale(top)
