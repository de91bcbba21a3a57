"""The local look: small perceptrons that tell each pixel's class from the filters around it.

Running them is a few matrix products, which need NumPy alone.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from segcli.arrays import VOID, Floats
from segcli.classifiers.first_layer import BLOCK, Blocks, FirstLayer
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.errors import InputError
from segcli.imaging.filters import softmax
from segcli.imaging.pyramid import FILTERS, REACH, STRIDE, filter_pyramid
from segcli.imaging.view import View
from segcli.plan.plan import Plan


@dataclass(frozen=True, eq=False)
class Perceptrons(PixelClassifier):
    weights: tuple[Floats, ...]
    """For each layer, (perceptrons, outputs, inputs)."""
    biases: tuple[Floats, ...]
    """For each layer, (perceptrons, outputs, 1)."""
    placeless: tuple[tuple[Floats, ...], tuple[Floats, ...]] | None = field(
        default=None, kw_only=True
    )
    """For photos: weights and biases that do without a pixel's place, which a wide field lacks."""

    checkpoint: ClassVar[None] = None

    def __post_init__(self) -> None:
        inputs, members = FILTERS + 3 * bool(self.plan.pixels), self.weights[:1]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            expected = (*members[0].shape[:1], *bias.shape[1:2])
            if (weight.shape, bias.shape) != ((*expected, inputs), (*expected, 1)):
                raise InputError("its layers do not fit together")
            if not (weight.size and np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise InputError("its layers must hold finite numbers")
            inputs = weight.shape[1]
        if not members or not 2 <= inputs == self.count < VOID:
            raise InputError("its last layer does not fit its classes")
        if self.placeless:
            Perceptrons(self.classes, Plan(0, 1), *self.placeless)  # which checks them

    def prepare(self) -> None:
        """There is nothing to load."""

    def reframed(self, plan: Plan) -> PixelClassifier:
        if plan.pixels or not self.plan.pixels:
            return super().reframed(plan)
        return Perceptrons(self.classes, plan, *self.placeless) if self.placeless else self

    def member(self, number: int) -> "Perceptrons":
        """The look of one perceptron alone."""
        weights, biases = (
            tuple(each[number : number + 1] for each in part)
            for part in (self.weights, self.biases)
        )
        return Perceptrons(self.classes, self.plan, weights, biases)

    def class_chances(self, view: View, rows: range, columns: range) -> Floats:
        shape = self.plan.values(view).shape
        top, left = (max(run[0] - REACH, 0) // STRIDE * STRIDE for run in (rows, columns))
        around = np.s_[top : rows[-1] + 1 + REACH, left : columns[-1] + 1 + REACH]
        levels = filter_pyramid(self.plan.colours(view, around))
        blocks, weights = Blocks(rows, columns), np.concatenate(self.weights[0])
        first = FirstLayer(weights, levels, blocks.tops - top, blocks.lefts - left)
        later, chances = _LaterLayers(self, BLOCK**2), []
        for run in blocks.runs():
            y, x = blocks.pixels(run)
            pieces = first.sums(run, self.plan.places(y, x, shape))
            logits = np.concatenate([*map(later, pieces)])
            chances.append(self._pooled(softmax(logits, axis=2), y / shape[0], x / shape[1]))
        return blocks.joined(np.concatenate(chances))

    def chances(self, responses: Floats) -> Floats:
        """From (inputs, pixels) to (perceptrons, classes, pixels)."""
        return softmax(_LaterLayers(self, 1)(np.concatenate(self.weights[0]) @ responses), axis=1)

    def _pooled(self, chances: Floats, down: Floats, across: Floats) -> Floats:
        """From (blocks, perceptrons, classes, pixels) to one opinion for each pixel.

        They lie at these (blocks, pixels) shares of the frame.
        """
        mean: Floats = chances.mean(axis=1)
        return mean


class _LaterLayers:
    """From the first product to the logits, for so many pixels at a time.

    max(x + b, 0) is max(x, −b) + b, and the next layer's bias can take over that last b. So a
    hidden layer costs one pass over its values, not two.
    """

    def __init__(self, look: Perceptrons, pixels: int) -> None:
        self._layers, self._bias = [], look.biases[0]
        for weight, bias in zip(look.weights[1:], look.biases[1:], strict=True):
            # NumPy's maximum is three times as quick if it need not broadcast along a row.
            self._layers.append((-self._bias.repeat(pixels, axis=2), weight))
            self._bias = bias + weight @ self._bias

    def __call__(self, sums: Floats) -> Floats:
        """From (..., units, pixels), which it spoils, to (..., perceptrons, classes, pixels)."""
        *outer, units, pixels = sums.shape
        values = sums.reshape(*outer, len(self._bias), units // len(self._bias), pixels)
        for floor, weight in self._layers:
            values = weight @ np.maximum(values, floor, out=values)
        values += self._bias
        return values
