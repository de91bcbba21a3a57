"""The base of the classifiers that learn from labelled images and need no prompt."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from segcli.arrays import VOID, Floats, Ints, Shape, Window
from segcli.classifiers.classifier import Maps
from segcli.errors import InputError
from segcli.imaging.lazy import lazy, remembered
from segcli.imaging.pyramid import halve
from segcli.imaging.resize import resize
from segcli.imaging.tiles import (
    clipped,
    even_sides,
    halved,
    nested,
    ranges,
    shape_of,
    tile_side,
    tiles,
    under,
)
from segcli.imaging.view import View, cached
from segcli.imaging.zones import class_probabilities
from segcli.plan.adapting import prepare_new
from segcli.plan.descriptor import describe
from segcli.plan.plan import Plan
from segcli.plan.prepared import PreparedImage, as_bytes
from segcli.prompts.prompt import Prompt

_LEAST_PROBABILITY = np.float32(1e-4)
_SLICES = 16


@dataclass(frozen=True, eq=False)
class PixelClassifier(ABC):
    """A subclass gives the probabilities of a prepared image, and inherits the rest."""

    classes: tuple[str, ...]
    """The names of the classes. A single object on its background has none."""
    plan: Plan

    @abstractmethod
    def probabilities(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        """(outputs, rows, columns). They must not depend on the window, or tiles leave seams."""

    @property
    def count(self) -> int:
        """The number of classes."""
        return len(self.classes) or 2

    @property
    def outputs(self) -> int:
        return self.plan.outputs(self.count)

    @property
    def is_halved(self) -> bool:
        """Whether it gives one answer for each cell of 2 × 2 pixels, and interpolates those."""
        return False

    def in_cells(self, image: PreparedImage, cells: Window) -> Floats:
        """The probabilities in a window of the picture at half its size."""
        return halve(self.in_window(image, under(cells, image.shape)))

    def maps(self, view: View, prompt: Prompt) -> Maps:
        """The maps of an image whose scale or values may be unlike the training images'."""
        return self._maps(_prepared_new(view, self), view)

    def training_maps(self, view: View) -> Maps:
        """The maps of one of the training images, which need no adapting."""
        return self._maps(self.plan.prepare(view), view)

    def describe(self, view: View) -> Floats:
        """How a new image looks, at the scale at which it is classified."""
        return describe(_prepared_new(view, self), self.plan, view)

    def classify(self, image: PreparedImage, window: Window) -> Ints:
        """The likeliest class of each pixel."""
        return np.asarray(self.class_logits(image, window).argmax(axis=0))

    def _maps(self, image: PreparedImage, view: View) -> Maps:
        maps = Maps(
            image.shape,
            image.picture,
            partial(self.class_logits, image),
            lambda window: _object_logits(image, self, view.shape)[window],
            image.values,
            self.classes,
            is_substitute=self.plan.has_places and not image.is_photo,
            zones=partial(self.in_window, image) if self.plan.objects else None,
            object_area=self.plan.objects or 0.0,
            thickness=self.plan.thickness_of(view.image),
        )
        if not self.is_halved or len(image.shape) == 3:
            return maps
        in_cells = replace(
            maps,
            shape=halved(image.shape),
            colours=lambda cells: as_bytes(halve(image.colours(under(cells, image.shape)))),
            logits=lambda cells: np.log(self.in_cells(image, cells) + _LEAST_PROBABILITY),
        )
        return replace(maps, halved=in_cells)

    def class_logits(self, image: PreparedImage, window: Window) -> Floats:
        found = self.in_window(image, window)
        found = class_probabilities(found) if self.plan.objects else found
        return np.asarray(np.log(found + _LEAST_PROBABILITY))

    def in_window(self, image: PreparedImage, window: Window) -> Floats:
        """A stack's blocks are kept, since its decoder asks for other ones than suit filters."""
        if len(image.shape) == 3:
            return np.ascontiguousarray(np.moveaxis(_kept(image, self)[window], -1, 0), np.float32)
        window = clipped(window, image.shape)
        if not image.has_bands or max(shape := shape_of(window)) <= (side := _side_for(image)):
            return self.probabilities(image, *ranges(window, image.shape))
        found = np.empty((self.outputs, *shape), np.float32)
        for tile, _, _ in tiles(shape, even_sides(shape, (side, side)), 0):
            found[:, *tile] = self.probabilities(image, *ranges(nested(window, tile), image.shape))
        return found

    def in_stack(self, image: PreparedImage, slices: range, rows: range, columns: range) -> Floats:
        """(outputs, slices, rows, columns)."""
        return np.stack([self.probabilities(e, rows, columns) for e in image.slices(slices)], 1)

    def block_of_stack(self, image: PreparedImage) -> Shape:
        side = tile_side(_SLICES * self.outputs // 4, 512 if image.values.shape[-1] < 3 else 256)
        return _SLICES, side, side

    def _check(self, *arrays: Floats) -> None:
        """Refuse what no training could have given, as in a damaged file."""
        if not all(each.size and np.isfinite(each).all() for each in arrays):
            raise InputError("its layers must hold finite numbers")
        if not 2 <= self.count < VOID:
            raise InputError("its last layer does not fit its classes")


def _side_for(image: PreparedImage) -> int:
    """Bands have more filters, so fewer pixels are filtered at once."""
    channels = image.values.shape[-1]
    return 768 if channels <= 8 else 384 if channels <= 64 else 128


@cached
def _kept(image: PreparedImage, classifier: PixelClassifier) -> Floats:
    own = replace(image)  # The cache must not refer to its owner, or memory is freed late.

    def read(window: Window) -> Floats:
        return np.moveaxis(classifier.in_stack(own, *ranges(window, own.shape)), 0, -1)

    found = lazy(image.shape, np.float16, read, (classifier.outputs,))
    return remembered(found, classifier.block_of_stack(image))


@cached
def _prepared_new(view: View, classifier: PixelClassifier) -> PreparedImage:
    return prepare_new(view, classifier.plan, classifier.classify)


@cached
def _object_logits(image: PreparedImage, classifier: PixelClassifier, shape: Shape) -> Floats:
    logits = np.empty(image.shape, np.float32)
    for tile, _, _ in tiles(image.shape, tile_side(classifier.outputs), 0):
        first, *others = classifier.class_logits(image, tile)
        logits[tile] = np.logaddexp.reduce(others) - first
    return resize(logits, shape)
