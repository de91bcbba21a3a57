"""A learned look: small perceptrons that tell each pixel's class from the filters around it.

scikit-learn fits them. Running them is a few matrix products, which need NumPy alone.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from segcli.appearance.framing import Framing
from segcli.arrays import VOID, Floats, Labels, Window
from segcli.errors import InputError
from segcli.imaging.filters import softmax
from segcli.imaging.pyramid import FILTERS, REACH, STRIDE, filter_pyramid, responses_on
from segcli.imaging.resize import resize
from segcli.imaging.tiles import tile_side, tiles
from segcli.imaging.view import View, cached
from segcli.prompts.prompt import Prompt

_LEAST_CHANCE = 1e-4
_BATCH = 8000
"""Pixels at a time, so that their responses stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Look:
    classes: tuple[str, ...]
    """Their names; none for a plain object on its background."""
    framing: Framing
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

    @property
    def count(self) -> int:
        """Of classes."""
        return len(self.classes) or 2

    def prepare(self) -> None:
        """There is nothing to load."""

    def logits(self, view: View, prompt: Prompt, marks: Labels) -> Floats:
        """Of every class but the first."""
        return _object_logits(view, self)

    def class_logits(self, view: View, window: Window) -> Floats:
        """(classes, height, width) log-probabilities, in a window at the working size.

        They do not depend on where the window ends, so tiles leave no seams.
        """
        shape = self.framing.values(view).shape
        rows, columns = (np.arange(side)[span] for side, span in zip(shape, window, strict=False))
        top, left = (max(run[0] - REACH, 0) // STRIDE * STRIDE for run in (rows, columns))
        around = np.s_[top : rows[-1] + 1 + REACH, left : columns[-1] + 1 + REACH]
        levels = filter_pyramid(self.framing.colours(view, around))
        chances = []
        for run in np.array_split(rows, min(len(rows), 1 + len(rows) * len(columns) // _BATCH)):
            y, x = run.repeat(len(columns)), np.tile(columns, len(run))
            responses = responses_on(levels, run - top, columns - left)
            if self.framing.pixels:
                responses = np.concatenate([responses, self.framing.places(y, x, shape)])
            chances.append(self._pooled(self.chances(responses), y / shape[0], x / shape[1]))
        logits: Floats = np.log(np.hstack(chances) + np.float32(_LEAST_CHANCE))
        return logits.reshape(-1, len(rows), len(columns))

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


@cached
def _object_logits(view: View, look: Look) -> Floats:
    logits = np.empty(look.framing.values(view).shape[:2], np.float32)
    for tile, _, _ in tiles(logits.shape, tile_side(look.count), 0):
        first, *others = look.class_logits(view, tile)
        logits[tile] = np.logaddexp.reduce(others) - first
    return resize(logits, view.shape)
