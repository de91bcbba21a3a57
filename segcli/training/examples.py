"""What there is to learn from, or to score on: pictures with true masks, read when needed."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from segcli.arrays import Labels, Picture, Shape
from segcli.errors import naming
from segcli.imaging.pictures import as_picture
from segcli.prompts.checks import checked_mask, checked_prompt
from segcli.prompts.prompt import Prompt
from segcli.prompts.simulate import simulate


class Example(Protocol):
    """Small and picklable. Its `str` names it in messages."""

    @property
    def name(self) -> str: ...

    def picture(self) -> Picture: ...

    def truth(self, shape: Shape) -> Labels: ...

    def prompt(self, shape: Shape) -> Prompt:
        """Checked against the picture. It is empty where nothing was said."""


@dataclass(frozen=True)
class ArrayExample:
    """One index of three sequences, which may load each item only when it is asked for."""

    pictures: Sequence[Any]
    masks: Sequence[Any]
    prompts: Sequence[Prompt | None]
    index: int

    def __str__(self) -> str:
        return f"picture {self.index}"

    @property
    def name(self) -> str:
        return str(self.index)

    def picture(self) -> Picture:
        with naming(self):
            return as_picture(self.pictures[self.index])

    def truth(self, shape: Shape) -> Labels:
        with naming(self):
            return checked_mask(self.masks[self.index], shape)

    def prompt(self, shape: Shape) -> Prompt:
        with naming(self):
            given = self.prompts[self.index]
            return checked_prompt(Prompt() if given is None else given, shape)


def rng_for(example: Example, *seeds: int) -> Generator:
    """Seeded by the picture's name too, so it does not depend on order or on workers."""
    return np.random.default_rng([seeds[0], zlib.crc32(os.fsencode(example.name)), *seeds[1:]])


def read_example(
    example: Example, simulated: str | None = None, seed: int = 0, variant: int = 0
) -> tuple[Picture, Labels, Prompt]:
    """A `simulated` kind of prompt is made up from the mask, and replaces all but the prior."""
    picture = example.picture()
    labels, prompt = example.truth(picture.shape), example.prompt(picture.shape)
    if simulated:
        with naming(example):
            made_up = simulate(simulated, labels, rng_for(example, seed, variant))
        prompt = replace(made_up, prior=prompt.prior)
    return picture, labels, prompt
