"""A learned look: what tells each pixel's class with no prompt, whichever way it was learned."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from segcli.appearance.adapting import adapted
from segcli.appearance.framing import Framing
from segcli.arrays import Floats, Ints, Window
from segcli.imaging.resize import resize
from segcli.imaging.tiles import tile_side, tiles
from segcli.imaging.view import View, cached
from segcli.prompts.prompt import Prompt

_LEAST_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Look(ABC):
    classes: tuple[str, ...]
    """Their names; none for a plain object on its background."""
    framing: Framing

    @property
    def count(self) -> int:
        """Of classes."""
        return len(self.classes) or 2

    @abstractmethod
    def prepare(self) -> None:
        """As for any appearance model."""

    def for_picture(self, view: View) -> "Look":
        """With a framing that suits the picture's size and values. If none does, it is refused."""
        return _adapted(view, self)

    def reframed(self, framing: Framing) -> "Look":
        return self if framing is self.framing else replace(self, framing=framing)

    def logits(self, view: View, prompt: Prompt, window: Window) -> Floats:
        """Of every class but the first."""
        return _object_logits(view, self.for_picture(view))[window]

    def class_logits(self, view: View, window: Window) -> Floats:
        """(classes, height, width) log-probabilities, in a window at the working size."""
        shape = self.framing.values(view).shape
        rows, columns = (range(side)[span] for side, span in zip(shape, window, strict=False))
        logits: Floats = np.log(self.class_chances(view, rows, columns) + np.float32(_LEAST_CHANCE))
        return logits

    @abstractmethod
    def class_chances(self, view: View, rows: range, columns: range) -> Floats:
        """They must not depend on where the rows and columns end, or tiles would leave seams."""


@cached
def _adapted(view: View, look: Look) -> Look:
    def classify(framing: Framing, window: Window) -> Ints:
        return np.asarray(look.reframed(framing).class_logits(view, window).argmax(axis=0))

    return look.reframed(adapted(view, look.framing, classify))


@cached
def _object_logits(view: View, look: Look) -> Floats:
    logits = np.empty(look.framing.values(view).shape[:2], np.float32)
    for tile, _, _ in tiles(logits.shape, tile_side(look.count), 0):
        first, *others = look.class_logits(view, tile)
        logits[tile] = np.logaddexp.reduce(others) - first
    return resize(logits, view.shape)
