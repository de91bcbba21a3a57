"""Finding background in pictures where only some objects are outlined, and the rest is unknown.

A rough classifier first takes all that is unknown for background. It still rates the objects that
nobody outlined like those that somebody did, so whatever it rates far lower is background.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from segcli.arrays import VOID, Bools, Bytes, ClassMap, Floats, Ints, Shape
from segcli.imaging.morphology import dilate
from segcli.imaging.view import View
from segcli.prompts.prompt import Prompt
from segcli.training.classifier.folds import HeldOut
from segcli.training.classifier.local import Effort, LocalLearner
from segcli.training.classifier.statistics import Statistics
from segcli.training.examples import Example

_ROUGH = Effort(2, 30, 288, 60_000, 130_000, noise=6, hidden=(16,))
"""With less noise it would learn by heart which of the objects were outlined."""
_MISSED = 0.1
"""This share of the outlined pixels is rated as low as the background."""
_MARGIN = 1 / 3
"""People outline the plainest objects, so the limit moves this far towards the background."""
_RIM = 2
"""An outline says that this many pixels round it are not its object, and a guess is as far off."""


@dataclass(frozen=True, eq=False)
class _Completed:
    """An example in which some of the void is background."""

    example: Example
    background: Bytes | None = None
    """The bits of a mask. Without them, all the void is background."""

    def __str__(self) -> str:
        return str(self.example)

    @property
    def name(self) -> str:
        return self.example.name

    def view(self) -> View:
        return self.example.view()

    def class_map(self, shape: Shape, mixed: str = "ignore") -> ClassMap:
        classes = self.example.class_map(shape, mixed)
        is_background = classes == VOID
        if self.background is not None:
            is_background &= np.unpackbits(self.background, axis=-1, count=shape[-1]).view(bool)
        return np.where(is_background, np.uint8(0), classes)

    def numbers(self, shape: Shape) -> Ints | None:
        return self.example.numbers(shape)

    def prompt(self, shape: Shape) -> Prompt:
        return self.example.prompt(shape)


def with_background(pictures: Sequence[Statistics], learner: LocalLearner) -> list[Statistics]:
    """The same pictures, of which those with objects and no background are given some."""
    config, wanted = learner.config, {e.example.name: e.example for e in pictures if e.is_partial}
    if not wanted:
        return [*pictures]

    def measured(examples: Sequence[Example]) -> list[Statistics]:
        measure = partial(
            Statistics.of,
            learner.classes.count,
            config.mixed,
            separate=True,
            channels=config.channels,
        )
        outcomes = learner.workers.map(measure, examples)
        found = learner.monitor.all(outcomes, len(examples), "Finding the background")
        new = {e.name: replace(each, example=e) for e, each in zip(examples, found, strict=True)}
        return [new.get(each.example.name, each) for each in pictures]

    rough = replace(learner, config=replace(config, photos=False, separate=False))
    completed = measured([*map(_Completed, wanted.values())])
    pilot = rough.learn_with(_ROUGH, rough.plan(completed), completed)
    held_out = [each for each in pilot.held_out if each.example.name in wanted]
    least = _least_for_objects(held_out)
    return measured([_Completed(wanted[e.example.name], _background(e, least)) for e in held_out])


def _least_for_objects(pictures: Sequence[HeldOut]) -> float:
    """The log-odds below which an unknown pixel is background."""
    samples = [(logits[own][::7], logits[~own][::7]) for logits, own in map(_rated, pictures)]
    outlined, unknown = map(np.concatenate, zip(*samples, strict=True))
    low, background = np.quantile(outlined, _MISSED), np.quantile(unknown, 0.25)
    return float(low - _MARGIN * max(low - background, 0))


def _rated(picture: HeldOut) -> tuple[Floats, Bools]:
    """Each pixel's log-odds of being in an object, and whether it is outlined."""
    maps = picture.classifier.training_maps(picture.example.view())
    return maps.object_logits(np.s_[:, :]), picture.example.class_map(picture.shape) > 0


def _background(picture: HeldOut, least: float) -> Bytes:
    logits, outlined = _rated(picture)
    return np.packbits(dilate(outlined, _RIM) | ~dilate(logits > least, _RIM), axis=-1)
