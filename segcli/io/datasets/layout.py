"""How a picture is divided into the flat parts that are drawn on: by frame, slice and tile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from segcli.arrays import Shape, Window
from segcli.errors import InputError
from segcli.imaging.lazy import MOST_IN_MEMORY, is_large
from segcli.imaging.tiles import clipped, shape_of
from segcli.imaging.view import View
from segcli.io.datasets.example import FileExample
from segcli.io.edits import History
from segcli.io.images.decoding import source_of
from segcli.io.images.source import Source
from segcli.prompts.drawing import WHOLE, Part

TILE = 1024


@dataclass(frozen=True)
class Layout:
    shape: Shape
    """That of one frame, which may be a stack."""
    frames: int = 1
    tile: int | None = None

    @classmethod
    def of(cls, example: FileExample, history: History | None) -> Self | None:
        """Give None for a picture that is drawn on whole. One with a history keeps its tiles."""
        if not (source := example.source()):
            return None
        tile = history.tile if history else TILE if _needs_tiles(example, source) else None
        return cls(source.shape, source.frames, tile) if tile or source.own_axes != "YX" else None

    @property
    def slices(self) -> int:
        return self.shape[0] if len(self.shape) == 3 else 1

    @property
    def middle(self) -> Part:
        top, left = (side // 2 // self.tile * self.tile if self.tile else 0 for side in self.plane)
        return Part(0, self.slices // 2, top, left)

    @property
    def plane(self) -> Shape:
        return self.shape[-2:]

    def parts(self, frame: int) -> Iterator[Part]:
        corners = (range(0, side, self.tile or side) for side in self.plane)
        return (Part(frame, *each) for each in product(range(self.slices), *corners))

    def check(self, part: Part) -> None:
        limits = zip(part, (self.frames, self.slices, *self.plane), strict=True)
        is_on_grid = all(e % self.tile == 0 if self.tile else not e for e in part[2:])
        if not (is_on_grid and all(0 <= place < limit for place, limit in limits)):
            raise InputError("it has no such slice, frame or tile")

    def name(self, part: Part) -> str:
        """Slices and frames count from 1 here, as on the page."""
        names = [f"frame {part.frame + 1}"] * (self.frames > 1)
        names += [f"slice {part.slice + 1}"] * (self.slices > 1)
        return ", ".join(names + [f"the tile at {part.left},{part.top}"] * bool(self.tile))

    def window(self, part: Part) -> Window:
        """Where a part lies in its frame. In a stack, the window is one slice thick."""
        sides = (1, *(self.tile or side for side in self.plane))
        spans = tuple(slice(a, a + side) for a, side in zip(part[1:], sides, strict=True))
        return clipped(spans[-len(self.shape) :], self.shape)

    def shape_of(self, part: Part) -> Shape:
        return shape_of(self.window(part))

    def reading(self, example: FileExample, frame: int, window: Window | None) -> FileExample:
        """The example that reads only this window of this frame."""
        own = frame if self.frames > 1 else None
        window = window if self.tile or self.slices > 1 else None
        return replace(example, reading=replace(example.reading, frame=own, window=window))

    def example(self, example: FileExample, part: Part) -> FileExample:
        return self.reading(example, part.frame, self.window(part))


def flat_view(example: FileExample, layout: Layout | None, part: Part = WHOLE) -> View:
    view = (layout.example(example, part) if layout else example).view()
    if not (image := view.image).is_stack:
        return view
    valid = None if image.valid is None else image.valid[0]
    return View(view.picture[0], replace(image, values=image.values[0], valid=valid))


def _needs_tiles(example: FileExample, source: Source) -> bool:
    """Prompts, and a mask that cannot be read in parts, need the whole picture if that fits."""
    height, width = source.shape[-2:]
    if not (source.is_windowed and is_large((height, width))):
        return False
    is_readable = not example.mask or source_of(example.mask, example.reading_of(example.mask))
    return bool(is_readable and not example.hints) or height * width > MOST_IN_MEMORY
