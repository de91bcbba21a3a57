"""The base of the classifiers that learn from labelled images and need no prompt."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial

import numpy as np

from segcli.arrays import VOID, Floats, Ints, Window
from segcli.classifiers.maps import Maps
from segcli.errors import InputError
from segcli.imaging.resize import resize
from segcli.imaging.tiles import tile_side, tiles
from segcli.imaging.view import View, cached
from segcli.plan.adapting import prepare_new
from segcli.plan.plan import Plan
from segcli.plan.prepared import PreparedImage
from segcli.prompts.prompt import Prompt

_LEAST_PROBABILITY = np.float32(1e-4)


@dataclass(frozen=True, eq=False)
class PixelClassifier(ABC):
    """A subclass gives the probabilities of a prepared image, and inherits the rest."""

    classes: tuple[str, ...]
    """The names of the classes. A single object on its background has none."""
    plan: Plan

    @abstractmethod
    def probabilities(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        """(classes, rows, columns). They must not depend on the window, or tiles leave seams."""

    @property
    def count(self) -> int:
        """The number of classes."""
        return len(self.classes) or 2

    def maps(self, view: View) -> Maps:
        """The maps of an image that is like the training images."""
        return self._maps(self.plan.prepare(view))

    def maps_of_new(self, view: View) -> Maps:
        """The maps of an image whose scale or values may be unlike the training images'."""
        return self._maps(_prepared_new(view, self))

    def logits(self, view: View, prompt: Prompt, window: Window) -> Floats:
        """The foreground is every class but the first."""
        return _foreground_logits(view, self)[window]

    def classify(self, image: PreparedImage, window: Window) -> Ints:
        """The likeliest class of each pixel."""
        return np.asarray(self._class_logits(image, window).argmax(axis=0))

    def _maps(self, image: PreparedImage) -> Maps:
        is_substitute = bool(self.plan.pixels) and not image.is_photo
        return Maps(image.shape, image.picture, partial(self._class_logits, image), is_substitute)

    def _class_logits(self, image: PreparedImage, window: Window) -> Floats:
        rows, columns = (range(side)[span] for side, span in zip(image.shape, window, strict=True))
        logits: Floats = np.log(self.probabilities(image, rows, columns) + _LEAST_PROBABILITY)
        return logits

    def _check(self, *arrays: Floats) -> None:
        """Refuse what no training could have given, as in a damaged file."""
        if not all(each.size and np.isfinite(each).all() for each in arrays):
            raise InputError("its layers must hold finite numbers")
        if not 2 <= self.count < VOID:
            raise InputError("its last layer does not fit its classes")


@cached
def _prepared_new(view: View, classifier: PixelClassifier) -> PreparedImage:
    return prepare_new(view, classifier.plan, classifier.classify)


@cached
def _foreground_logits(view: View, classifier: PixelClassifier) -> Floats:
    maps = classifier.maps_of_new(view)
    logits = np.empty(maps.shape, np.float32)
    for tile, _, _ in tiles(maps.shape, tile_side(classifier.count), 0):
        first, *others = maps.logits(tile)
        logits[tile] = np.logaddexp.reduce(others) - first
    return resize(logits, view.shape)
