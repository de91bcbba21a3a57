"""An opened picture file, whose axes are known and whose pixels are read on demand."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.typing import NDArray

from segcli.arrays import Bools, Shape, Window, size_text
from segcli.errors import InputError
from segcli.imaging.geometry import NOWHERE, Geometry, PixelSize
from segcli.imaging.lazy import check_fits_memory, is_large
from segcli.imaging.tiles import clipped, shape_of, whole
from segcli.io.images.raster import Raster, StackError

MOST_GIGAPIXELS, MOST_CHANNELS = 50, 512
UNKNOWN_AXIS = "?"
_ORDER = "TZYXCS"
"""Times, slices, rows, columns and channels. A TIFF calls the channels of one page its samples."""
_READING = threading.Lock()
"""The editor's threads share open files, each of which has one position."""


@dataclass(frozen=True)
class Reading:
    """What the user has said of a picture, and which part of it to read."""

    axes: str | None = None
    size: PixelSize | None = None
    frame: int | None = None
    window: Window | None = None
    is_labels: bool = False
    """If so, pages that the file does not explain are slices, until a picture says otherwise."""

    @property
    def part(self) -> str:
        """What a part adds to its picture's name: its frame, and the X, Y and Z of its corner."""
        places = [f"t{self.frame}"] * (self.frame is not None)
        places += [str(each.start) for each in (self.window or ())[::-1]]
        return f"@{','.join(places)}" if places else ""


AS_SAVED = Reading()


def plain(samples: NDArray[Any]) -> Raster:
    return Raster(samples[..., 0] if samples.shape[2] == 1 else samples)


@dataclass(frozen=True, eq=False)
class Source:
    values: NDArray[Any]
    """They may be lazy, and have a letter of `axes` for each of their own."""
    axes: str
    geometry: Geometry = NOWHERE
    interpret: Callable[[NDArray[Any]], Raster] = plain
    """It says what (rows, columns, channels) samples mean."""
    valid: Bools | None = None
    """A (height, width) mask of the pixels that hold data, if the file has one."""
    orientation: object = None

    @property
    def shape(self) -> Shape:
        """A stack of one slice is a flat picture."""
        depth, *sides = map(self._length, "ZXY" if self.orientation in (5, 6, 7, 8) else "ZYX")
        return (depth, *sides) if depth > 1 else (*sides,)

    @property
    def frames(self) -> int:
        return self._length("T")

    @property
    def each_frame(self) -> Sequence[int | None]:
        """What `raster` takes for each frame. A picture that is no time series has no number."""
        return range(self.frames) if self.frames > 1 else [None]

    @property
    def channels(self) -> int:
        return self._length("C") * self._length("S")

    @property
    def own_axes(self) -> str:
        """The axes that a mask of it has."""
        return "T" * (self.frames > 1) + "ZYX"[-len(self.shape) :]

    @property
    def is_windowed(self) -> bool:
        """Whether a frame is better read by window. Many deep channels weigh as more pixels."""
        weight = max(self.channels * self.values.dtype.itemsize // 4, 1)
        return is_large((*self.shape, weight)) and self.orientation in (None, 0, 1)

    def as_told(self, reading: Reading) -> Self:
        """Settle the axes and the pixel size, and refuse what is past the limits."""
        source = replace(self, axes=self._settled(reading))
        if math.prod(source.shape) * source.frames > MOST_GIGAPIXELS * 10**9:
            size = size_text((*[source.frames] * (source.frames > 1), *source.shape))
            raise InputError(f"{size} is over the limit of {MOST_GIGAPIXELS} gigapixels")
        if source.channels > MOST_CHANNELS:
            raise InputError(
                f"its {source.channels} channels are over the limit of {MOST_CHANNELS}"
            )
        own = self.geometry.size
        own = own and own._replace(spacing=own.spacing[-len(source.shape) :])
        geometry = replace(self.geometry, size=own).sized(reading.size, source.shape)
        return replace(source, geometry=geometry)

    def raster(self, frame: int | None = None, window: Window | None = None) -> Raster:
        if frame is None and self.frames > 1:
            raise StackError("a time series")
        if window is None and self.orientation in (5, 6, 7, 8):
            return self._raster(frame or 0, whole(self.shape[::-1])).as_shown(self.orientation)
        raster = self._raster(frame or 0, clipped(window or (), self.shape))
        return raster if window else raster.as_shown(self.orientation)

    def _raster(self, frame: int, window: Window) -> Raster:
        check_fits_memory(shape := shape_of(window))
        spans = dict(zip("XYZ", window[::-1], strict=False)) | {"T": slice(frame, frame + 1)}
        with _READING, decoding():
            block = self.values[*(spans.get(axis, slice(None)) for axis in self.axes)]
            order = sorted(range(block.ndim), key=lambda axis: _ORDER.index(self.axes[axis]))
            samples = block.transpose(order).reshape(-1, shape[-1], self.channels)
            raster = self.interpret(samples)
            valid = raster.valid if self.valid is None else self.valid[window] > 0
        depth = shape[0] if len(shape) == 3 else 0
        return replace(raster, valid=valid, depth=depth, geometry=self.geometry)

    def _length(self, letter: str) -> int:
        return math.prod(
            n for n, axis in zip(self.values.shape, self.axes, strict=True) if axis == letter
        )

    def _settled(self, reading: Reading) -> str:
        """The user's letters overrule the file's, where both have their rows in the same place."""
        lengths, told = self.values.shape, reading.axes or ""
        own = "".join(
            axis if axis in _ORDER else UNKNOWN_AXIS if length > 1 else "C"
            for axis, length in zip(self.axes, lengths, strict=True)
        )
        long = [place for place, length in enumerate(lengths) if length > 1]
        if self.geometry.format == "nifti":  # Its only doubtful axis is the fourth.
            return own.replace(UNKNOWN_AXIS, _fourth_axis(reading)) if UNKNOWN_AXIS in own else own
        if len(told) == len(long):
            letters = dict(zip(long, told, strict=True))
            given = "".join(letters.get(place, "C") for place in range(len(own)))
            if UNKNOWN_AXIS in own or given.find("YX") == own.find("YX"):
                return given
        if UNKNOWN_AXIS not in own:
            return own
        if reading.is_labels and own.count(UNKNOWN_AXIS) < 3:
            return own.replace(UNKNOWN_AXIS, "T", own.count(UNKNOWN_AXIS) - 1).replace(
                UNKNOWN_AXIS, "Z"
            )
        sizes = " × ".join(str(lengths[place]) for place in long)
        choices = {3: "ZYX for slices, CYX or YXC for channels, TYX for times"}
        raise InputError(
            f"it does not say what the axes of its {sizes} values are; give --axes, such as "
            f"{choices.get(len(long), 'TZCYX'[-len(long) :])}"
        )


def checked_axes(text: str) -> str:
    axes = str(text).upper()
    if not ({*"YX"} <= {*axes} <= {*"TZYXC"} and len({*axes}) == len(axes)):
        raise InputError(f"{text!r} must have Y and X, and any of T, Z and C, once each")
    return axes


def _fourth_axis(reading: Reading) -> str:
    for letter in "CT":
        if letter in (reading.axes or "") or (reading.is_labels and letter == "T"):
            return letter
    raise InputError(
        "it does not say what its fourth axis is; give --axes CZYX for channels, or TZYX for times"
    )


@contextmanager
def decoding() -> Iterator[None]:
    """Report whatever a decoder raises as bad input."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Decoders raise a dozen types of error on damaged data.
        raise InputError(f"the image is damaged, cut short or of a rare kind ({error})") from error
