"""What there is to learn from, or to score on: pictures with true masks, read when needed."""

import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from segcli.arrays import BACKGROUND, VOID, ClassMap, Generator, Ints, Shape
from segcli.errors import naming
from segcli.imaging.class_list import Classes
from segcli.imaging.classes import as_classes, as_sides
from segcli.imaging.view import View, as_view
from segcli.prompts.checks import checked_classes, checked_mask, checked_numbers, checked_prompt
from segcli.prompts.kinds import NONE
from segcli.prompts.prompt import Prompt
from segcli.prompts.simulate import simulate


class Example(Protocol):
    """A picture with its true classes. It can be pickled, and its `str` names it in messages."""

    @property
    def name(self) -> str: ...

    def view(self) -> View: ...

    def class_map(self, shape: Shape, mixed: str = "ignore") -> ClassMap:
        """Without classes, the object is class 1, and `mixed` says what its mixed pixels are."""

    def numbers(self, shape: Shape) -> Ints | None:
        """Its true objects, numbered from 1. None if its labels do not tell objects apart.

        Background, void and crowds are 0. A crowd is thus the only foreground with no number.
        """

    def prompt(self, shape: Shape) -> Prompt:
        """Its own prompt, checked against the picture. It may be empty."""


@dataclass(frozen=True)
class ArrayExample:
    """One index of three sequences, which may load each item only when it is asked for."""

    pictures: Sequence[Any]
    masks: Sequence[Any] | Mapping[int, Any]
    prompts: Sequence[Prompt | None]
    index: int
    classes: Classes = field(default_factory=Classes)
    is_numbered: bool = False
    """Whether the masks number the objects of one class."""

    def __str__(self) -> str:
        return f"picture {self.index}"

    @property
    def name(self) -> str:
        return str(self.index)

    def view(self) -> View:
        with naming(self):
            return as_view(self.pictures[self.index])

    def class_map(self, shape: Shape, mixed: str = "ignore") -> ClassMap:
        with naming(self):
            if self.is_numbered:
                numbers = checked_numbers(self.masks[self.index], shape)
                return np.where(numbers < 0, np.uint8(VOID), numbers > 0)
            if self.classes.names:
                return checked_classes(self.masks[self.index], self.classes.count, shape)
            return as_classes(checked_mask(self.masks[self.index], shape), mixed)

    def numbers(self, shape: Shape) -> Ints | None:
        with naming(self):
            mask = self.masks[self.index] if self.is_numbered else None
            return None if mask is None else checked_numbers(mask, shape).clip(0)

    def prompt(self, shape: Shape) -> Prompt:
        with naming(self):
            return checked_prompt(self.prompts[self.index], shape)


def rng_for(example: Example, *seeds: int) -> Generator:
    """A generator of the picture's own, so that no draw depends on order or on the workers."""
    return np.random.default_rng([seeds[0], zlib.crc32(os.fsencode(example.name)), *seeds[1:]])


def valid_classes(example: Example, view: View, mixed: str = "ignore") -> ClassMap:
    """Its true classes, and void wherever its picture holds no data."""
    classes = example.class_map(view.shape, mixed)
    return classes if view.valid is None else np.where(view.valid, classes, np.uint8(VOID))


def read_example(
    example: Example, mixed: str, simulated: str | None = None, seed: int = 0, variant: int = 0
) -> tuple[View, ClassMap, Prompt]:
    """Its picture, true classes and prompt.

    A `simulated` kind of prompt is made up from the truth, and replaces every hint but the prior.
    """
    view = example.view()
    true = example.class_map(view.shape, mixed)
    if simulated == NONE:
        return view, true, Prompt()
    prompt = example.prompt(view.shape)
    if simulated:
        sides = as_sides(true if mixed == "ignore" else example.class_map(view.shape))
        seen = sides if view.valid is None else np.where(view.valid, sides, BACKGROUND)
        with naming(example):
            made_up = simulate(simulated, seen, rng_for(example, seed, variant))
        prompt = replace(made_up, prior=prompt.prior)
    return view, true, prompt
