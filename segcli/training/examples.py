"""What there is to learn from, or to score on: pictures with true masks, read when needed."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from segcli.arrays import BACKGROUND, VOID, Bytes, ClassMap, Shape
from segcli.errors import naming
from segcli.imaging.class_list import Classes
from segcli.imaging.classes import as_classes, as_sides
from segcli.imaging.pictures import as_view
from segcli.imaging.view import View
from segcli.prompts.checks import checked_classes, checked_mask, checked_prompt
from segcli.prompts.kinds import NONE
from segcli.prompts.prompt import Prompt
from segcli.prompts.simulate import simulate


class Example(Protocol):
    """Small and picklable. Its `str` names it in messages."""

    @property
    def name(self) -> str: ...

    def view(self) -> View: ...

    def truth(self, shape: Shape) -> Bytes:
        """The object, which among classes is every one but the first."""

    def class_map(self, shape: Shape, mixed: str = "ignore") -> ClassMap:
        """Without classes, the object is class 1, and `mixed` says what its mixed pixels are."""

    def prompt(self, shape: Shape) -> Prompt:
        """Checked against the picture. It is empty where nothing was said."""


@dataclass(frozen=True)
class ArrayExample:
    """One index of three sequences, which may load each item only when it is asked for."""

    pictures: Sequence[Any]
    masks: Sequence[Any]
    prompts: Sequence[Prompt | None]
    index: int
    classes: Classes = field(default_factory=Classes)

    def __str__(self) -> str:
        return f"picture {self.index}"

    @property
    def name(self) -> str:
        return str(self.index)

    def view(self) -> View:
        with naming(self):
            return as_view(self.pictures[self.index])

    def truth(self, shape: Shape) -> Bytes:
        if self.classes.names:
            return as_sides(self.class_map(shape))
        with naming(self):
            return checked_mask(self.masks[self.index], shape)

    def class_map(self, shape: Shape, mixed: str = "ignore") -> ClassMap:
        if not self.classes.names:
            return as_classes(self.truth(shape), mixed)
        with naming(self):
            return checked_classes(self.masks[self.index], self.classes.count, shape)

    def prompt(self, shape: Shape) -> Prompt:
        with naming(self):
            return checked_prompt(self.prompts[self.index], shape)


def rng_for(example: Example, *seeds: int) -> Generator:
    """Seeded by the picture's name too, so it does not depend on order or on workers."""
    return np.random.default_rng([seeds[0], zlib.crc32(os.fsencode(example.name)), *seeds[1:]])


def valid_classes(example: Example, view: View, mixed: str = "ignore") -> ClassMap:
    """Its true classes, and void wherever its picture holds no data."""
    classes = example.class_map(view.shape, mixed)
    return classes if view.valid is None else np.where(view.valid, classes, np.uint8(VOID))


def read_example(
    example: Example, simulated: str | None = None, seed: int = 0, variant: int = 0
) -> tuple[View, Bytes, Prompt]:
    """A `simulated` kind of prompt is made up from the mask, and replaces all but the prior."""
    view = example.view()
    if simulated == NONE:
        return view, example.truth(view.shape), Prompt()
    labels, prompt = example.truth(view.shape), example.prompt(view.shape)
    if simulated:
        with naming(example):
            seen = labels if view.valid is None else np.where(view.valid, labels, BACKGROUND)
            made_up = simulate(simulated, seen, rng_for(example, seed, variant))
        prompt = replace(made_up, prior=prompt.prior)
    return view, labels, prompt
