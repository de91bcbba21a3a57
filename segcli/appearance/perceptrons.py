"""The local look: small perceptrons that tell each pixel's class from the filters around it.

scikit-learn fits them. Running them is a few matrix products, which need NumPy alone.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from segcli.appearance.look import Look
from segcli.arrays import VOID, Floats
from segcli.errors import InputError
from segcli.imaging.filters import softmax
from segcli.imaging.pyramid import FILTERS, REACH, STRIDE, filter_pyramid, responses_on
from segcli.imaging.view import View

_BATCH = 8000
"""Pixels at a time, so that their responses stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class PerceptronLook(Look):
    weights: tuple[Floats, ...]
    """For each layer, (perceptrons, outputs, inputs)."""
    biases: tuple[Floats, ...]
    """For each layer, (perceptrons, outputs, 1)."""

    checkpoint: ClassVar[None] = None

    def __post_init__(self) -> None:
        inputs, members = FILTERS + 3 * bool(self.framing.pixels), self.weights[:1]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            expected = (*members[0].shape[:1], *bias.shape[1:2])
            if (weight.shape, bias.shape) != ((*expected, inputs), (*expected, 1)):
                raise InputError("its layers do not fit together")
            if not (weight.size and np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise InputError("its layers must hold finite numbers")
            inputs = weight.shape[1]
        if not members or not 2 <= inputs == self.count < VOID:
            raise InputError("its last layer does not fit its classes")

    def prepare(self) -> None:
        """There is nothing to load."""

    def class_chances(self, view: View, rows: range, columns: range) -> Floats:
        shape, across = self.framing.values(view).shape, np.array(columns)
        top, left = (max(run[0] - REACH, 0) // STRIDE * STRIDE for run in (rows, columns))
        around = np.s_[top : rows[-1] + 1 + REACH, left : columns[-1] + 1 + REACH]
        levels = filter_pyramid(self.framing.colours(view, around))
        chances = []
        for run in np.array_split(rows, min(len(rows), 1 + len(rows) * len(columns) // _BATCH)):
            y, x = run.repeat(len(columns)), np.tile(across, len(run))
            responses = responses_on(levels, run - top, across - left)
            if self.framing.pixels:
                responses = np.concatenate([responses, self.framing.places(y, x, shape)])
            chances.append(self._pooled(self.chances(responses), y / shape[0], x / shape[1]))
        return np.hstack(chances).reshape(-1, len(rows), len(columns))

    def chances(self, responses: Floats) -> Floats:
        """From (inputs, pixels) to (perceptrons, classes, pixels)."""
        first = self.weights[0]  # as one product, which is quicker than one for each
        values: Floats = first.reshape(-1, first.shape[2]) @ responses
        values = values.reshape(*first.shape[:2], -1)
        for bias, weight in zip(self.biases, self.weights[1:], strict=False):
            values += bias
            values = weight @ np.maximum(values, 0, out=values)
        return softmax(values + self.biases[-1], axis=1)

    def _pooled(self, chances: Floats, down: Floats, across: Floats) -> Floats:
        """One opinion from all the perceptrons', for pixels at these shares of the frame."""
        mean: Floats = chances.mean(axis=0)
        return mean
