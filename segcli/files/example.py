"""One picture and its partner files, read on demand."""

import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from segcli.arrays import Labels, Picture
from segcli.errors import InputError, naming
from segcli.files.boxes import Boxes, Object, read_box_json, read_box_picture
from segcli.files.masks import read_mask
from segcli.files.pictures import read_picture, read_prior
from segcli.files.scribbles import lone_pixels, read_scribbles
from segcli.files.trimaps import read_trimap
from segcli.vision.prompt import BACKGROUND, FOREGROUND, KINDS, UNKNOWN, Box, Click, Prompt
from segcli.vision.simulate import simulate

Shape = tuple[int, ...]
Layer = TypeVar("Layer", bound=NDArray[Any])


@dataclass(frozen=True)
class Example:
    """Small and picklable. Methods that take the picture's `shape` check their file against it."""

    name: str
    image: Path
    mask: Path | None = None
    trimap: Path | None = None
    box: Path | Boxes | None = None  # a file of its own, or its entry in a table
    scribbles: Path | None = None
    prior: Path | None = None
    clicks: tuple[Click, ...] = ()
    foreground: tuple[int, ...] = ()  # the mask's values, where the user named them
    prompt_values: tuple[int, int] | None = None  # likewise: background, foreground
    simulated: str | None = None  # the kind of prompt to make up from the mask, in place of marks
    draw: tuple[int, int] = (0, 0)  # which of those: a seed and a variant

    def __str__(self) -> str:
        return str(self.image)

    @property
    def has_marks(self) -> bool:
        """Whether a trimap, box, stroke or click comes with it. A prior is none of those."""
        return bool(self.trimap or self.box or self.scribbles or self.clicks)

    @property
    def hint(self) -> str:
        """The kind of weights that it needs, told without reading. Clicks need no file."""
        given = (kind for kind in KINDS if getattr(self, kind) or kind == self.simulated)
        return next(given, "clicks")

    @property
    def files(self) -> list[Path]:
        sources = (self.image, self.mask, self.trimap, self.box, self.scribbles, self.prior)
        return [source for source in sources if isinstance(source, Path)]

    def kind(self) -> str | None:
        """Of its marks. Only reading the scribbles tells whether they are clicks."""
        if self.trimap or self.box:
            return "trimap" if self.trimap else "box"
        if self.scribbles is None:
            return "clicks" if self.clicks else None
        try:
            strokes = read_scribbles(self.scribbles, self.prompt_values)
        except InputError:
            return "scribbles"  # `prompts` will say what is wrong with them
        return "clicks" if lone_pixels(strokes, only=True) else "scribbles"

    def rng(self, seed: int, *purpose: int) -> Generator:
        """Seeded by the picture's name, so it does not depend on order or on workers."""
        return np.random.default_rng([seed, zlib.crc32(os.fsencode(self.name)), *purpose])

    def count_boxes(self) -> int:
        try:
            boxes = _read_boxes(self.box) if isinstance(self.box, Path) else self.box
        except InputError:
            return 1  # `prompts` will say what is wrong with them
        return len(boxes.objects) if boxes else 0

    def picture(self) -> Picture:
        return read_picture(self.image)

    def truth(self, shape: Shape) -> Labels:
        if self.mask is None:
            raise InputError(f"{self}: it has no mask")
        return self.fitted(read_mask(self.mask, self.foreground), self.mask, shape)

    def prompts(self, shape: Shape) -> list[Prompt]:
        """One for each box, or just one. It is an empty `Prompt` where no file says anything."""
        if self.simulated:
            return [self._simulate(self.simulated, shape)]
        boxes = [box for box, _ in self.boxes(shape).objects if box is not None]
        prompts = object_prompts(self.layers(shape), boxes)
        for prompt in prompts:
            with naming(self):
                marks = prompt.marks(shape)
            self._check_sides(prompt, marks)
        return prompts

    def boxes(self, shape: Shape) -> Boxes:
        """Its objects, in the order of `prompts`. Without a box there is one, with none."""
        boxes = _read_boxes(self.box) if isinstance(self.box, Path) else self.box
        if boxes is None:
            return Boxes([Object(None)])
        if boxes.error:
            raise InputError(boxes.error)
        if boxes.size is not None:
            source = self.box if isinstance(self.box, Path) else "the entry for its boxes"
            self._check_size(boxes.size, source, shape)
        return boxes

    def fitted(self, layer: Layer, source: Path, shape: Shape) -> Layer:
        self._check_size(layer.shape[::-1], source, shape)
        return layer

    def layers(self, shape: Shape) -> Prompt:
        """All that its objects share: everything but the boxes."""
        trimap = scribbles = prior = None
        if self.trimap:
            trimap = self.fitted(read_trimap(self.trimap, self.prompt_values), self.trimap, shape)
        if self.scribbles:
            strokes = read_scribbles(self.scribbles, self.prompt_values)
            scribbles = self.fitted(strokes, self.scribbles, shape)
        if self.prior:
            prior = self.fitted(read_prior(self.prior), self.prior, shape)
        return Prompt(trimap=trimap, scribbles=scribbles, prior=prior, clicks=self.clicks)

    def _simulate(self, kind: str, shape: Shape) -> Prompt:
        truth = self.truth(shape)
        with naming(self.mask):
            prompt = simulate(kind, truth, self.rng(*self.draw))
        return replace(prompt, prior=self.layers(shape).prior) if self.prior else prompt

    def _check_size(self, size: Shape, source: object, shape: Shape) -> None:
        height, width = shape[:2]
        if size != (width, height):
            hint = " when upright, which is how it must be marked" * (size == (height, width))
            raise InputError(
                f"{source} is {size[0]}×{size[1]}, but {self} is {width}×{height}{hint}"
            )

    def _check_sides(self, prompt: Prompt, marks: Labels) -> None:
        if prompt.box or prompt.prior is not None or not self.has_marks:
            return
        no_foreground, no_background = marks.max() < FOREGROUND, marks.min() > BACKGROUND
        if self.trimap and (no_foreground or no_background) and (marks == UNKNOWN).any():
            side = (
                "foreground; if it shows a box, give it as one" if no_foreground else "background"
            )
            raise InputError(f"{self.trimap}: the trimap marks no sure {side}")
        if not (self.trimap or self.scribbles) and no_foreground:
            raise InputError(f"{self}: every click is background; click on the object too")
        if not self.trimap and no_foreground:
            raise InputError(f"{self.scribbles}: no stroke is foreground (index 1, light or green)")


def object_prompts(shared: Prompt, boxes: list[Box]) -> list[Prompt]:
    """One for each box, or just one. Scribbles that are all lone pixels are clicks."""
    if shared.scribbles is not None and (clicks := lone_pixels(shared.scribbles, only=True)):
        shared = replace(shared, scribbles=None, clicks=clicks + shared.clicks)
    return [_for_box(shared, box, boxes) for box in boxes] or [shared]


def _read_boxes(path: Path) -> Boxes:
    if path.suffix.lower() != ".json":
        return read_box_picture(path)
    entries = list(read_box_json(path).values())
    if len(entries) != 1 or not (entries[0].objects or entries[0].error):
        raise InputError(f"{path}: expected the boxes of one picture")
    return entries[0]


def _for_box(prompt: Prompt, box: Box, boxes: list[Box]) -> Prompt:
    """Foreground marks that lie only in other boxes belong to those objects."""
    if len(boxes) == 1:
        return replace(prompt, box=box)
    scribbles = prompt.scribbles
    if scribbles is not None:
        foreign = np.zeros(scribbles.shape, bool)
        for other in [*boxes, box]:
            x0, y0, x1, y1 = (max(side, 0) for side in other)
            foreign[y0:y1, x0:x1] = other != box
        scribbles = np.where(foreign & (scribbles == FOREGROUND), np.uint8(UNKNOWN), scribbles)
    clicks = tuple(
        click
        for click in prompt.clicks
        if _holds(box, click) or not any(_holds(other, click) for other in boxes)
    )
    return replace(prompt, box=box, scribbles=scribbles, clicks=clicks)


def _holds(box: Box, click: Click) -> bool:
    return box.x0 <= click.x < box.x1 and box.y0 <= click.y < box.y1
