"""What a decoder learns from: each picture under a few prompts, its own or simulated."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from segcli.arrays import BACKGROUND, UNKNOWN, VOID, Bytes, ClassMap
from segcli.classifiers.classifier import Maps
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.decoders.decoder import Query
from segcli.errors import InputError
from segcli.imaging.classes import as_sides
from segcli.imaging.resize import resize_labels, shape_within
from segcli.imaging.tiles import whole
from segcli.imaging.view import View
from segcli.metrics.truth import Truth
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.prompts.objects import ObjectPrompts
from segcli.prompts.prompt import Prompt
from segcli.prompts.simulate import has_both_sides
from segcli.training.config import Config
from segcli.training.examples import Example, read_example, rng_for
from segcli.warnings import warn
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_SIMULATIONS, _MOST_BOXES = 3, 10
_PIXELS = 2_000_000
"""Under a prompt, a larger picture would teach the same, more slowly."""


class Arrays(NamedTuple):
    view: View
    prompt: Prompt
    marks: Bytes
    truth: Truth


@dataclass(frozen=True)
class Case:
    """One object of a picture under one prompt: its own, unless a kind to simulate is named."""

    example: Example
    config: Config
    simulated: str | None = None
    variant: int = 0
    """It picks one of the picture's boxes, or seeds the simulation."""
    classifier: PixelClassifier | None = None
    """One that never saw this picture. A decoder would learn to trust any other too much."""

    def __str__(self) -> str:
        return str(self.example)

    def read(self, pixels: int | None = _PIXELS) -> Arrays:
        """Its arrays, shrunk to `pixels` if it has a prompt. With none, the plan sets the scale."""
        example, seed = self.example, self.config.seed
        view, true, given = read_example(
            example, self.config.mixed, self.simulated, seed, self.variant
        )
        objects = ObjectPrompts(given)
        order = rng_for(example, seed).permutation(len(objects))
        shape = shape_within(true.shape, pixels) if pixels and given.hints else true.shape
        prompt = objects[order[self.variant % len(objects)]].resized(true.shape, shape)
        view, true, marks = view.scaled(shape), resize_labels(true, shape), prompt.marks(shape)
        if len(objects) > 1:  # The other objects are not this box's to find.
            true = np.where(marks == BACKGROUND, np.uint8(0), true)
        classes = self.classifier.classes if self.classifier and not given.hints else ()
        numbers = None if given.hints else example.numbers(shape)
        return Arrays(view, prompt, marks, Truth.of(true, classes, marks, view.valid, numbers))

    def query(self, model: Model) -> tuple[Query, Truth]:
        """What the model's decoder is asked about it, and the right answer."""
        view, prompt, _, truth = self.read()
        if self.classifier and not prompt.hints:
            maps: Maps | None = self.classifier.training_maps(view)
        else:
            classifier = self.held_out(model).classifier_for(prompt.kind)
            maps = classifier.maps(view, prompt) if classifier else None
        return Query(view, whole(view.shape), prompt, maps), truth

    def held_out(self, model: Model) -> Model:
        """The model, with a classifier that never saw this picture."""
        return model.with_classifier(self.classifier) if self.classifier else model


class Cases(NamedTuple):
    """The kind of prompt to train for, and all the cases that can teach it."""

    kind: str
    cases: Sequence[Case]

    @property
    def names(self) -> list[str]:
        return [each.example.name for each in self.cases]


def cases_for(
    examples: Sequence[Example], config: Config, workers: Workers, monitor: Monitor
) -> Cases:
    """The cases for the config's kind of prompt. Pictures that cannot teach it are left out."""
    if config.prompt == NONE:
        return Cases(NONE, [Case(each, config, NONE) for each in examples])
    by_kind: dict[str, list[Case]] = defaultdict(list)
    outcomes = workers.map(partial(_usable_cases, config), examples)
    # A worker sends back a copy of the example, which would hold its pixels a second time.
    own = {each.name: each for each in examples}
    for usable in monitor.results(outcomes, len(examples), "Reading"):
        for kind, case in usable:
            by_kind[kind].append(replace(case, example=own[case.example.name]))
    if not by_kind:
        return Cases(str(config.prompt), [])

    kind = max(by_kind, key=lambda each: len(by_kind[each]))
    for other in by_kind.keys() - {kind}:
        for case in by_kind[other]:
            warn(case, f"left out, since it has {other}, not {kind}")
    if simulated := {each.example.name for each in by_kind[kind] if each.simulated}:
        count = len(simulated)
        monitor.note(f"Simulating {config.prompt} prompts from the masks of {count} pictures.")
    return Cases(kind, by_kind[kind])


def _usable_cases(config: Config, example: Example) -> list[tuple[str, Case]]:
    """Its own prompts, and simulated ones if it has none or the config asks, each with its kind."""
    shape = example.view().shape
    given = example.prompt(shape)
    own = min(len(ObjectPrompts(given)), _MOST_BOXES) if config.prompt in given.hints else 0
    if config.prompt == "prior" and not own:
        raise InputError(f"{example}: it has no prior, and those are not simulated")
    count = 0 if config.prompt == "prior" else config.simulations or (0 if own else _SIMULATIONS)
    if config.look and count and not _shows_a_shape(example.class_map(shape)):
        count = 0  # The classifier learns from it all the same.

    usable = []
    for variant, simulated in enumerate([None] * own + [config.prompt] * count):
        case = Case(example, config, simulated, variant)
        _, prompt, marks, truth = case.read()
        if not (marks == UNKNOWN).any():
            warn(example, "left out, since its prompt leaves nothing unknown")
        elif truth.unknown.any() or not config.look:  # Or else its strokes are all its truth.
            usable.append((prompt.kind, case))
    return usable


def _shows_a_shape(class_map: ClassMap) -> bool:
    """Strokes do not show an object's shape, nor does a mask with no object."""
    return has_both_sides(as_sides(class_map)) and bool(np.mean(class_map == VOID) <= 0.5)
