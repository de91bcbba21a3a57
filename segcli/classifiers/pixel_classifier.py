"""A learned look: what tells each pixel's class with no prompt, whichever way it was learned."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from segcli.arrays import Floats, Ints, Picture, Window
from segcli.classifiers.maps import Maps
from segcli.imaging.resize import resize
from segcli.imaging.tiles import tile_side, tiles
from segcli.imaging.view import View, cached
from segcli.plan.adapting import adapted
from segcli.plan.plan import Plan
from segcli.prompts.prompt import Prompt

_LEAST_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class PixelClassifier(ABC):
    classes: tuple[str, ...]
    """Their names; none for a plain object on its background."""
    plan: Plan

    @property
    def count(self) -> int:
        """Of classes."""
        return len(self.classes) or 2

    @abstractmethod
    def prepare(self) -> None:
        """As for any appearance model."""

    def for_picture(self, view: View) -> "PixelClassifier":
        """With a framing that suits the picture's size and values. If none does, it is refused."""
        return _adapted(view, self)

    def maps(self, view: View) -> Maps:
        """Its maps of a picture, which is prepared just as the training pictures were."""
        colours = partial(self._colours, view)
        return Maps(self.plan.values(view).shape[:2], colours, partial(self.class_logits, view))

    def maps_of_new(self, view: View) -> Maps:
        """Its maps of a picture whose size or values may be unlike the training pictures'."""
        adapted = self.for_picture(view)
        is_substitute = bool(self.plan.pixels and not adapted.plan.pixels)
        return replace(adapted.maps(view), is_substitute=is_substitute)

    def _colours(self, view: View, window: Window) -> Picture:
        levels = 255 * np.moveaxis(self.plan.colours(view, window), 0, 2).clip(0, 1) + 0.5
        return np.ascontiguousarray(levels, np.uint8)

    def reframed(self, plan: Plan) -> "PixelClassifier":
        return self if plan is self.plan else replace(self, plan=plan)

    def logits(self, view: View, prompt: Prompt, window: Window) -> Floats:
        """Of every class but the first."""
        return _object_logits(view, self.for_picture(view))[window]

    def class_logits(self, view: View, window: Window) -> Floats:
        """(classes, height, width) log-probabilities, in a window at the working size."""
        shape = self.plan.values(view).shape
        rows, columns = (range(side)[span] for side, span in zip(shape, window, strict=False))
        logits: Floats = np.log(self.class_chances(view, rows, columns) + np.float32(_LEAST_CHANCE))
        return logits

    @abstractmethod
    def class_chances(self, view: View, rows: range, columns: range) -> Floats:
        """They must not depend on where the rows and columns end, or tiles would leave seams."""


@cached
def _adapted(view: View, look: PixelClassifier) -> PixelClassifier:
    def classify(plan: Plan, window: Window) -> Ints:
        return np.asarray(look.reframed(plan).class_logits(view, window).argmax(axis=0))

    return look.reframed(adapted(view, look.plan, classify))


@cached
def _object_logits(view: View, look: PixelClassifier) -> Floats:
    logits = np.empty(look.plan.values(view).shape[:2], np.float32)
    for tile, _, _ in tiles(logits.shape, tile_side(look.count), 0):
        first, *others = look.class_logits(view, tile)
        logits[tile] = np.logaddexp.reduce(others) - first
    return resize(logits, view.shape)
