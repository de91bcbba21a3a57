"""The local classifier: small perceptrons that tell a pixel's class from the filters around it.

Running them is a few matrix products, which need NumPy alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from msgspec import UNSET, structs

from segcli.arrays import Bools, Floats, Shape, Window
from segcli.classifiers.first_layer import BLOCK, Blocks, FirstLayer
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.errors import InputError
from segcli.imaging.filters import softmax
from segcli.imaging.pyramid import REACH, STRIDE
from segcli.imaging.resize import doubled
from segcli.imaging.tiles import halved, over, ranges, under, widened, within
from segcli.plan.plan import Plan
from segcli.plan.prepared import PLACE_INPUTS, PreparedImage, places

Layers: TypeAlias = tuple[tuple[Floats, ...], tuple[Floats, ...]]
"""The weights and the biases of an ensemble, as `Perceptrons` holds them."""


@dataclass(frozen=True, eq=False)
class Perceptrons(PixelClassifier):
    """An ensemble, whose members' probabilities are averaged.

    The inputs are the filters' responses and, if the plan is for photos, the pixel's place.
    One whose inputs lack the finest level's is halved: it runs once for every 2 × 2 pixels.
    """

    weights: tuple[Floats, ...]
    """Each layer's have the shape (members, outputs, inputs)."""
    biases: tuple[Floats, ...]
    """Each layer's have the shape (members, outputs, 1)."""
    placeless: Layers | None = None
    """These weights and biases need no place. They answer for a wide field in place of a photo."""

    checkpoint: ClassVar[None] = None

    def __post_init__(self) -> None:
        filters, finest = self.plan.filter_counts
        inputs = filters - finest * self.is_halved + PLACE_INPUTS * self.plan.has_places
        check_layers((self.weights, self.biases), inputs, self.outputs)
        self._check(*self.weights, *self.biases)
        if self._for_fields.is_halved != self.is_halved:  # This checks the placeless layers too.
            raise InputError("its layers do not fit together")

    @cached_property
    def _for_fields(self) -> "Perceptrons":
        plan = structs.replace(self.plan, pixels=None, frame=UNSET)
        return Perceptrons(self.classes, plan, *self.placeless) if self.placeless else self

    @cached_property
    def is_halved(self) -> bool:
        filters, finest = self.plan.filter_counts
        inputs = filters - finest + PLACE_INPUTS * self.plan.has_places
        return bool(self.weights) and self.weights[0].shape[-1:] == (inputs,)

    def prepare(self) -> None:
        """There is nothing to load."""

    def member(self, number: int) -> Self:
        weights, biases = members_of((self.weights, self.biases), slice(number, number + 1))
        return replace(self, weights=weights, biases=biases)

    def probabilities(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        if not self.is_halved:
            return self._run(image, rows, columns)
        window = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
        cells = widened(over(window), 1, halved(image.shape))
        return doubled(self.in_cells(image, cells))[:, *within(window, under(cells, image.shape))]

    def in_cells(self, image: PreparedImage, cells: Window) -> Floats:
        return self._run(image, *ranges(cells, halved(image.shape)))

    def _run(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        """If it is halved, the rows and the columns are those of cells."""
        if self.placeless and not image.is_photo:
            return self._for_fields._run(image, rows, columns)
        levels, corner = filters_around(self.plan, image, rows, columns, REACH, self.is_halved)
        shape = halved(image.shape) if self.is_halved else image.shape
        frame = Frame(shape, image.height_share) if self.plan.has_places else None
        return run_layers((self.weights, self.biases), levels, rows, columns, corner, frame)

    def member_logits(self, inputs: Floats) -> Floats:
        """(members, classes, pixels) logits for (inputs, pixels)."""
        later = _LaterLayers((self.weights, self.biases), 1)
        return later(np.concatenate(self.weights[0]) @ inputs)


def check_layers(layers: Layers, inputs: int, outputs: int) -> None:
    weights, biases = layers
    for weight, bias in zip(weights, biases, strict=True):
        expected = (*weights[0].shape[:1], *bias.shape[1:2])
        if (weight.shape, bias.shape) != ((*expected, inputs), (*expected, 1)):
            raise InputError("its layers do not fit together")
        inputs = weight.shape[1]
    if not weights or inputs != outputs:
        raise InputError("its last layer does not fit its classes")


def members_of(layers: Layers, members: slice) -> Layers:
    weights, biases = (tuple(each[members] for each in part) for part in layers)
    return weights, biases


class Frame(NamedTuple):
    """What a pixel's place is measured in: a photo, or a slice at some share of a stack."""

    shape: Shape
    height: float | None


def filters_around(
    plan: Plan, image: PreparedImage, rows: range, columns: range, reach: int, level: int = 0
) -> tuple[list[Floats], tuple[int, int]]:
    """The filters of a window and of what lies within `reach`, and the place where they begin.

    The window and that place are counted in cells of this `level`, and finer ones are left out.
    """
    side = 2**level
    top, left = (max(side * run.start - reach, 0) // STRIDE * STRIDE for run in (rows, columns))
    around = np.s_[top : side * rows.stop + reach, left : side * columns.stop + reach]
    return plan.filters(image.colours(around), level), (top // side, left // side)


def run_layers(
    layers: Layers,
    levels: list[Floats],
    rows: range,
    columns: range,
    corner: tuple[int, int] = (0, 0),
    frame: Frame | None = None,
    needed: Bools | None = None,
) -> Floats:
    """The members' mean (outputs, rows, columns) probabilities. The filters begin at `corner`.

    Given a `frame`, such as a photo, each pixel's place in it is an input too. If `needed`
    marks some of the filters' blocks, the others are skipped and get the first output for certain.
    """
    blocks, weights = Blocks(rows, columns), np.concatenate(layers[0][0])
    tops, lefts = blocks.tops - corner[0], blocks.lefts - corner[1]
    first, later = FirstLayer(weights, levels, tops, lefts), _LaterLayers(layers, BLOCK**2)
    means = np.zeros((len(tops), len(lefts), layers[0][-1].shape[1], BLOCK**2), np.float32)
    means[:, :, 0] = 1
    own = np.ix_(tops // BLOCK, lefts // BLOCK)
    for run in blocks.runs(np.ones(means.shape[:2], bool) if needed is None else needed[own]):
        where = (
            places(*blocks.pixels(run), *frame) if frame else np.zeros((0, len(run[0]), BLOCK**2))
        )
        logits = np.concatenate([later(piece) for piece in first.sums(run, where)])
        means[run] = softmax(logits, axis=2).mean(axis=1)
    return blocks.joined(means)


class _LaterLayers:
    """Takes the first layer's products to the logits, for a fixed number of pixels at a time.

    max(x + b, 0) is max(x, −b) + b, and the next layer's bias can take over that last b. So a
    hidden layer costs one pass over its values, not two.
    """

    def __init__(self, layers: Layers, pixels: int) -> None:
        weights, biases = layers
        self._layers, self._bias = [], biases[0]
        for weight, bias in zip(weights[1:], biases[1:], strict=True):
            # NumPy's maximum is three times as quick if it need not broadcast along a row.
            self._layers.append((-self._bias.repeat(pixels, axis=2), weight))
            self._bias = bias + weight @ self._bias

    def __call__(self, sums: Floats) -> Floats:
        """(..., members, classes, pixels) logits. It overwrites the (..., units, pixels) sums."""
        *outer, units, pixels = sums.shape
        values = sums.reshape(*outer, len(self._bias), units // len(self._bias), pixels)
        for floor, weight in self._layers:
            values = weight @ np.maximum(values, floor, out=values)
        values += self._bias
        return values
