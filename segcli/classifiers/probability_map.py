"""A stand-in for the user's own model, whose probabilities come as the prompt's `prior`."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from segcli.arrays import Floats, Window
from segcli.classifiers.classifier import Maps
from segcli.errors import InputError
from segcli.imaging.view import View
from segcli.prompts.prompt import Prompt


@dataclass(frozen=True)
class ProbabilityMap:
    checkpoint: ClassVar[None] = None

    def prepare(self) -> None:
        """There is nothing to load."""

    def maps(self, view: View, prompt: Prompt) -> Maps:
        return Maps.of_object(view, partial(self._logits, view, prompt))

    def _logits(self, view: View, prompt: Prompt, window: Window) -> Floats:
        if prompt.prior is None:
            raise InputError("this model needs a prior")
        probability = prompt.prior[window].astype(np.float32).clip(0.01, 0.99)
        logits: Floats = np.log(probability / (1 - probability))
        return logits
