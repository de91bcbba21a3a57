"""Showing a picture of any size and any channels, as tiles in 8-bit colours."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from segcli.arrays import ClassMap, Picture, Window
from segcli.errors import InputError
from segcli.imaging.image import Image
from segcli.imaging.lazy import lazy, remembered
from segcli.imaging.tiles import shape_of
from segcli.io.datasets.layout import Layout

TILE = 512
_PERCENTILES = (0.1, 99.8)
_COLOURS = {1: ["#ffffff"], 2: ["#ff00ff", "#00ff00"]}
_MANY_COLOURS = ["#ff0000", "#00ff00", "#0000ff", "#00ffff", "#ff00ff", "#ffff00", "#ffffff"]
_UNLIKE = 4
"""Three channels are no colours if their ranges are this factor apart."""
_Level = Annotated[float, Meta(gt=-1e38, lt=1e38)]


class Channel(Struct, frozen=True):
    """How one channel is shown: from black at `low` to its `colour` at `high`."""

    number: Annotated[int, Meta(ge=0)]
    low: _Level
    high: _Level
    colour: Annotated[str, Meta(pattern=r"^#[0-9a-f]{6}\Z")]


class Display:
    """Each level of tiles has half the size of the one before, and level 0 is the picture.

    `frame` gives a frame's image, and `classes` a window of the labels that its files hold.
    """

    def __init__(
        self,
        layout: Layout,
        frame: Callable[[int], Image],
        classes: Callable[[int, Window], ClassMap] | None = None,
    ) -> None:
        self._layout, self._frame, self._classes = layout, lru_cache(2)(frame), classes
        self._values = lru_cache(4)(self._pyramid_of_values)
        self.forget_labels()

    def forget_labels(self) -> None:
        self._labels = lru_cache(2)(self._pyramid_of_labels)

    @cached_property
    def channels(self) -> list[dict[str, Any]]:
        """The first settings of each channel, and the range of its values."""
        return channels_of(self._frame(0))

    @property
    def levels(self) -> int:
        """The last level has up to four tiles a side, so that even it arrives bit by bit."""
        return ((max(self._layout.plane) - 1) // (4 * TILE)).bit_length() + 1

    def photo(self, place: Sequence[int], channels: Sequence[Channel]) -> Picture:
        """`place` is the tile's frame, slice, level, row and column."""
        if any(each.number >= len(self.channels) for each in channels):
            raise InputError("it has no such channel")
        return in_colours(self._tile(self._values, place), channels)

    def labels(self, place: Sequence[int]) -> ClassMap:
        return self._tile(self._labels, place)

    def _tile(
        self, pyramid: Callable[[int, int], list[NDArray[Any]]], place: Sequence[int]
    ) -> NDArray[Any]:
        frame, z, level, *cell = place
        cells = (-(-side // (TILE << min(level, 32))) for side in self._layout.plane)
        limits = self._layout.frames, self._layout.slices, self.levels, *cells
        if any(each >= limit for each, limit in zip(place, limits, strict=True)):
            raise InputError("it has no such tile")
        return pyramid(frame, z)[level][*(slice(n * TILE, (n + 1) * TILE) for n in cell)]

    def _pyramid_of_values(self, frame: int, z: int) -> list[NDArray[Any]]:
        """Pixels without data get each channel's least value."""
        image, darkest = self._frame(frame), [each["least"] for each in self.channels]
        is_native = image.values.dtype in (np.uint8, np.uint16, np.int16)
        dtype = image.values.dtype if is_native else np.dtype(np.float32)

        def read(window: Window) -> NDArray[Any]:
            own = self._in_slice(z, window)
            values = image.values[own][..., : len(darkest)].astype(dtype, copy=False)
            if image.valid is not None:
                values = np.where(image.valid[own][..., None], values, np.array(darkest, dtype))
            return values.reshape(*shape_of(window), -1)

        return self._pyramid(lazy(self._layout.plane, dtype, read, (len(darkest),)), cv2.INTER_AREA)

    def _pyramid_of_labels(self, frame: int, z: int) -> list[NDArray[Any]]:
        def read(window: Window) -> ClassMap:
            if not self._classes:
                raise InputError("it has no such tile")
            return self._classes(frame, self._in_slice(z, window)).reshape(shape_of(window))

        return self._pyramid(lazy(self._layout.plane, np.uint8, read), cv2.INTER_NEAREST)

    def _in_slice(self, z: int, window: Window) -> Window:
        return (slice(z, z + 1), *window)[-len(self._layout.shape) :]

    def _pyramid(self, finest: NDArray[Any], how: int) -> list[NDArray[Any]]:
        """The first two levels are read afresh, and the smaller ones are kept."""
        levels = [finest]
        while len(levels) < self.levels:
            halved = _halved(levels[-1], how)
            levels.append(remembered(halved, (TILE, TILE)) if len(levels) > 1 else halved)
        return levels


def channels_of(image: Image) -> list[dict[str, Any]]:
    """Stretch each channel between percentiles. Colours stay in balance, and a photo as it is."""
    excerpt, count = image.excerpt, image.stored_channels
    step = 1 + int((excerpt.values.size / 10**6) ** 0.5)
    sample = np.zeros((1, count)) if excerpt.is_void else excerpt.sample(step)[:, :count]
    least, low, high, most = np.percentile(sample, (0, *_PERCENTILES, 100), axis=0)
    is_bytes = image.values.dtype == np.uint8
    are_colours = count == 3 and bool(max(high - low) <= _UNLIKE * min(high - low))
    if is_bytes:
        least, most = np.zeros(count), np.full(count, 255)
    if are_colours:
        least, low, high, most = (
            np.full(3, e) for e in (min(least), min(low), max(high), max(most))
        )
        low, high = (least, most) if is_bytes and high[0] - low[0] > 127 else (low, high)
    most = np.where(most > least, most, least + 1)
    high, colours = np.where(high > low, high, most), _COLOURS.get(count, _MANY_COLOURS)
    low = np.where(high > low, low, least)
    return [
        {
            "number": n,
            "colour": colours[n % len(colours)],
            "isShown": n < 3,
            "isLinked": are_colours,
        }
        | {
            "least": float(least[n]),
            "low": float(low[n]),
            "high": float(high[n]),
            "most": float(most[n]),
        }
        for n in range(count)
    ]


def in_colours(values: NDArray[Any], channels: Sequence[Channel]) -> Picture:
    total = np.full((*values.shape[:2], 3), 0.5, np.float32)
    for each in channels:
        above = values[..., each.number, None].astype(np.float32) - each.low
        share = np.nan_to_num(above / max(each.high - each.low, 1e-30)).clip(0, 1)
        total += share * np.frombuffer(bytes.fromhex(each.colour[1:]), np.uint8)
    return np.asarray(total.clip(0, 255), np.uint8)


def at_first_sight(image: Image) -> Picture:
    """A small flat image as the page first shows it."""
    shown = (each for each in channels_of(image) if each["isShown"])
    channels = [Channel(*(each[name] for name in Channel.__struct_fields__)) for each in shown]
    step = max(min(image.shape) // 400, 1)
    picture = in_colours(image.values[::step, ::step], channels)
    return picture if image.valid is None else picture * image.valid[::step, ::step, None]


def _halved(values: NDArray[Any], how: int) -> NDArray[Any]:
    def read(window: Window) -> NDArray[Any]:
        fine = values[*(slice(2 * span.start, 2 * span.stop) for span in window)]
        shape = shape_of(window)
        planes = np.array_split(fine, -(-fine.shape[2] // 4), 2) if fine.ndim == 3 else [fine]
        small = [cv2.resize(each, shape[::-1], interpolation=how) for each in planes]
        return np.dstack(small).reshape(*shape, *values.shape[2:])

    space = tuple(-(-side // 2) for side in values.shape[:2])
    return lazy(space, values.dtype, read, values.shape[2:])
