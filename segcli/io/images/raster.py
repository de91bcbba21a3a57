"""What the reader of a picture format returns: the file's numbers, not yet interpreted.

A picture becomes an `Image` from these. A mask needs more of them, such as its palette's indices.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segcli.arrays import Bools, Bytes
from segcli.errors import InputError
from segcli.imaging.geometry import NOWHERE, Geometry, PixelSize
from segcli.imaging.image import full_scale


class StackError(InputError):
    def __init__(self, what: str = "a stack of unlike pages or of frames") -> None:
        super().__init__(f"it holds {what}, which cannot be used here; save one picture a file")


@dataclass(frozen=True, eq=False)
class Raster:
    """`values` is (height, width) or (height, width, channels), in the file's own number type.

    A stack's slices lie one below the other, so that what reads labels need not know of stacks.
    """

    values: NDArray[Any]
    alpha: NDArray[Any] | None = None
    palette: Bytes | None = None  # If the values are indices, these are their (256, 3) colours.
    valid: Bools | None = None  # This is False where the file says that it has no data.
    profile: bytes | None = None  # This is the ICC profile of the grey or RGB values.
    colour_space: bytes = b""  # A PNG may name its colours by these chunks instead.
    lossy: bool = False
    keyed: bool = False  # The alpha only says which one colour is transparent.
    other_channels: bool = False  # The file also has a saved selection, which is left out.
    inverted: bool = False  # The file shows 0 as white, so the values are 255 less those stored.
    turned: bool = False  # The width and height were swapped to make it upright.
    depth: int = 0  # A stack has so many slices.
    geometry: Geometry = NOWHERE
    zero_is_no_data: bool = False  # In labels, 0 is both the no-data value and maybe a class.

    @property
    def has_bands(self) -> bool:
        """Whether its channels are neither grey nor RGB."""
        return self.values.shape[2:] not in ((), (3,))

    def unfolded(self, sheet: NDArray[Any]) -> NDArray[Any]:
        """Give a stack's slices their own axis."""
        return sheet.reshape(self.depth, -1, *sheet.shape[1:]) if self.depth else sheet

    def layers(self) -> tuple[NDArray[Any], NDArray[Any] | None, Bools | None]:
        """The (..., channels) values, the alpha and the valid pixels of the picture that it shows.

        A stack's palette only colours its values for the screen.
        """
        values = self.unfolded(np.atleast_3d(self.values if self.depth else self.colours))
        alpha, valid = (e if e is None else self.unfolded(e) for e in (self.alpha, self.valid))
        return values, alpha, valid

    def sized(self, size: PixelSize | None) -> Self:
        return replace(self, geometry=self.geometry.sized(size, self.values.shape[:2]))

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


def opaque(alpha: NDArray[Any]) -> float:
    """Return the alpha of a pixel that hides what is behind it."""
    top = float(alpha.max())
    return 1 if alpha.dtype.kind in "bf" and top <= 1 else full_scale(top)
