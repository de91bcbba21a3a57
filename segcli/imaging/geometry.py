"""Where a picture's pixels lie in the world, and how large they are."""

import math
import re
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Shape
from segcli.errors import InputError
from segcli.imaging.lazy import turned

METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3}
METRES |= {"in": 0.0254, "ft": 0.3048}
_SPELLINGS = {"µm": "um", "μm": "um", r"\u00b5m": "um", "micron": "um", "inch": "in", "foot": "ft"}
_SPELLINGS |= {"meter": "m", "nanometer": "nm", "micrometer": "um", "millimeter": "mm"}
_SPELLINGS |= {"centimeter": "cm", "kilometer": "km", "inche": "in", "feet": "ft"}
_RADIUS, _ECCENTRICITY = 6378137.0, 0.00669438
"""WGS 84's equatorial radius, and the square of its eccentricity."""
_SAME_PLACE = 0.1
"""Two grids are the same if their corners are within this share of a pixel."""


def unit_named(text: object) -> str | None:
    """The short name of a unit of length, however a file spells it."""
    name = str(text).strip().lower().replace("metre", "meter").removesuffix("s")
    return name if name in METRES else _SPELLINGS.get(name)


class PixelSize(NamedTuple):
    spacing: tuple[float, ...]
    """From one pixel to the next along Z, Y and X, or only along the last two."""
    unit: str

    @classmethod
    def of(cls, spacing: tuple[Any, ...], unit: object) -> Self | None:
        """What a file says, or None if that is no size."""
        name, sizes = unit_named(unit), tuple(map(float, spacing))
        return cls(sizes, name) if name and all(0 < each < 1e12 for each in sizes) else None

    @classmethod
    def parse(cls, text: str) -> Self:
        number = r"\s*(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?\s*"
        found = re.fullmatch(rf"({number}(?:,{number},{number})?)(\D+)", str(text)[:200])
        numbers = found[1].split(",") if found else []
        if not (found and (size := cls.of(tuple(numbers * 2)[-max(len(numbers), 2) :], found[2]))):
            raise InputError(
                f"{text!r} is no pixel size, such as 0.65um or 10m, or 2,0.5,0.5um for Z,Y,X; "
                f"the units are {', '.join(METRES)}"
            )
        return size

    def __str__(self) -> str:
        return f"{' × '.join(f'{each:.4g}' for each in self.spacing[::-1])} {self.unit}"

    @property
    def metres(self) -> tuple[float, ...]:
        return tuple(each * METRES[self.unit] for each in self.spacing)


@dataclass(frozen=True, eq=False)
class Geometry:
    size: PixelSize | None = None
    affine: Floats | None = None
    """It takes (x, y, 1), or (x, y, z, 1), to a place. On a map, 0 is the first pixel's corner."""
    crs: str = ""
    """On a map, this is its EPSG code, or `custom`."""
    ground: Literal["degrees", "mercator", None] = None
    """In these systems a pixel's size depends on its latitude, and `size` is that of the middle."""
    format: Literal["geotiff", "nifti", None] = None
    header: Any = field(default=None, repr=False)
    """What the format's writer needs to put a mask in the same place."""
    turn: tuple[Shape, tuple[bool, ...]] | None = None
    """The order and the flips that take an upright scan back to the axes of its file."""

    @property
    def thickness(self) -> float | None:
        """How many pixels apart a stack's slices lie, if that is known."""
        spacing = self.size.spacing if self.size else ()
        return spacing[0] / math.sqrt(spacing[1] * spacing[2]) if len(spacing) == 3 else None

    def sized(self, size: PixelSize | None, shape: Shape) -> Self:
        """With the size that the user has given, if any."""
        if size is None:
            return self
        if len(size.spacing) < len(shape):
            raise InputError("it is a stack, so give its pixel size as Z,Y,X, such as 2,0.5,0.5um")
        return replace(self, size=size._replace(spacing=size.spacing[-len(shape) :]), ground=None)

    def as_stored(self, values: NDArray[Any]) -> NDArray[Any]:
        return turned(values, *self.turn) if self.turn else values

    def ground_scale(self, x: Floats | float, y: Floats | float) -> tuple[Any, Any]:
        """The metres in one unit of the map, to the east and to the north, at these pixels."""
        assert self.affine is not None
        north = self.affine[1, 0] * x + self.affine[1, 1] * y + self.affine[1, 2]
        in_degrees = self.ground == "degrees"
        latitude = np.radians(north) if in_degrees else np.arctan(np.sinh(north / _RADIUS))
        bulge = 1 - _ECCENTRICITY * np.sin(latitude) ** 2
        east, up = np.cos(latitude) / np.sqrt(bulge), (1 - _ECCENTRICITY) / bulge**1.5
        unit = math.radians(_RADIUS)
        return (east * unit, up * unit) if in_degrees else (east, up * np.cos(latitude))

    def pixel_area(self, x: Floats, y: Floats) -> Floats | float:
        """The area of these pixels, or a voxel's volume, in the unit of `size`."""
        assert self.size
        if not self.ground or self.affine is None:
            return math.prod(self.size.spacing)
        east, north = self.ground_scale(x + 0.5, y + 0.5)
        return np.asarray(abs(np.linalg.det(self.affine[:2, :2])) * east * north)

    def mismatch(self, other: "Geometry", shape: Shape) -> str | None:
        """Say how the other lies elsewhere. What says nothing of its place is taken to fit."""
        if "nifti" in (self.format, other.format) and self.format != other.format:
            return "only one of them is a NIfTI file" if len(shape) == 3 else None
        if self.affine is None or other.affine is None:
            return None
        if self.crs != other.crs and {self.crs, other.crs}.isdisjoint({"", "custom"}):
            return f"{other.crs} against {self.crs}"
        sides = shape[::-1][: len(self.affine) - 1]
        corners = np.array([*product(*((0, side) for side in sides), [1])], float).T
        corners = np.insert(corners, [-1] * (len(self.affine) - len(corners)), 0, axis=0)
        gap = np.abs(np.linalg.pinv(self.affine) @ (other.affine - self.affine) @ corners).max()
        return f"up to {gap:.3g} pixels away" if gap > _SAME_PLACE else None


NOWHERE = Geometry()
