"""Choosing what to train on: each picture under a few prompts, its own or simulated."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from segcli.arrays import BACKGROUND, UNKNOWN, Bytes
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.errors import InputError
from segcli.imaging.resize import resize_labels, shape_within
from segcli.imaging.view import View
from segcli.model.model import Model
from segcli.prompts.objects import ObjectPrompts
from segcli.prompts.prompt import Prompt
from segcli.prompts.simulate import has_both_sides
from segcli.training.config import Config
from segcli.training.examples import Example, read_example, rng_for
from segcli.training.truth import Truth
from segcli.warnings import warn
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_SIMULATIONS, _MOST_BOXES = 3, 10
_PIXELS = 2_000_000
"""A larger picture would teach the same, more slowly."""


class Case(NamedTuple):
    view: View
    prompt: Prompt
    marks: Bytes
    truth: Truth


@dataclass(frozen=True)
class PromptedExample:
    """One object of a picture under one prompt: its own, unless a kind to simulate is named."""

    example: Example
    config: Config
    simulated: str | None = None
    variant: int = 0
    look: PixelClassifier | None = None
    """One that never saw this picture. A cut learned on any other would trust it too much."""

    def __str__(self) -> str:
        return str(self.example)

    def unseen_by(self, model: Model) -> Model:
        return model.with_look(self.look) if self.look else model

    def case(self, pixels: int | None = _PIXELS) -> Case:
        """Its arrays, shrunk to `pixels` if they have more."""
        example, seed = self.example, self.config.seed
        view, labels, whole = read_example(example, self.simulated, seed, self.variant)
        objects = ObjectPrompts(whole)
        order = rng_for(example, seed).permutation(len(objects))
        shape = shape_within(labels.shape, pixels or labels.size)
        prompt = objects[order[self.variant % len(objects)]].resized(labels.shape, shape)
        labels, marks = resize_labels(labels, shape), prompt.marks(shape)
        if len(objects) > 1:  # the other objects are not this box's to find
            labels = np.where(marks == BACKGROUND, marks, labels)
        view = view.scaled(shape)
        return Case(view, prompt, marks, Truth.of(labels, marks, self.config.mixed, view.valid))


class Cases(NamedTuple):
    """The kind of prompt to train for, and all that can teach it."""

    kind: str
    examples: Sequence[PromptedExample]


def cases_for(
    examples: Sequence[Example], config: Config, workers: Workers, monitor: Monitor
) -> Cases:
    by_kind: dict[str, list[PromptedExample]] = defaultdict(list)
    outcomes = workers.map(partial(_usable_prompts, config), examples)
    for usable in monitor.results(outcomes, len(examples), "Reading"):
        for kind, prompted in usable:
            by_kind[kind].append(prompted)
    if not by_kind:
        return Cases(str(config.prompt), [])
    kind = max(by_kind, key=lambda each: len(by_kind[each]))
    for other in by_kind.keys() - {kind}:
        for prompted in by_kind[other]:
            warn(prompted, f"left out, since it has {other}, not {kind}")
    if simulated := {each.example.name for each in by_kind[kind] if each.simulated}:
        count = len(simulated)
        monitor.note(f"Simulating {config.prompt} prompts from the masks of {count} pictures.")
    return Cases(kind, by_kind[kind])


def _usable_prompts(config: Config, example: Example) -> list[tuple[str, PromptedExample]]:
    """Its own, and simulated ones where it has none or the config asks; each with its kind."""
    shape = example.view().shape
    given = example.prompt(shape)
    own = min(len(ObjectPrompts(given)), _MOST_BOXES) if config.prompt in given.hints else 0
    if config.prompt == "prior" and not own:
        raise InputError(f"{example}: it has no prior, and those are not simulated")
    count = 0 if config.prompt == "prior" else config.simulations or (0 if own else _SIMULATIONS)
    if config.look and count and not _shows_a_shape(example.truth(shape)):
        count = 0  # the look learns from it all the same
    usable = []
    for variant, simulated in enumerate([None] * own + [config.prompt] * count):
        prompted = PromptedExample(example, config, simulated, variant)
        case = prompted.case()
        if not (case.marks == UNKNOWN).any():
            warn(example, "left out, since its prompt leaves nothing unknown")
        elif case.truth.unknown.any() or not config.look:  # else its strokes are all its truth
            usable.append((case.prompt.kind, prompted))
    return usable


def _shows_a_shape(truth: Bytes) -> bool:
    """Strokes do not, nor does a mask with no object."""
    return has_both_sides(truth) and bool(np.mean(truth == UNKNOWN) <= 0.5)
