"""What a learner practises on: one picture under one prompt, real or simulated."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import BACKGROUND, UNKNOWN, Floats, Labels, Picture
from segcli.imaging.resize import resize_labels, resize_picture, shape_within
from segcli.io.config import Config
from segcli.io.datasets.example import Example
from segcli.model import confidence
from segcli.model.cascade import Cut, first_decisive
from segcli.model.segmenter import Segmenter
from segcli.prompts.prompt import Prompt, resize_prompt
from segcli.training.losses import Truth, resolve_loss
from segcli.training.problem import CutProblem

_BYTES_HELD = 700_000_000
_PIXELS = 2_000_000
"""A larger picture would teach the same, more slowly."""


class Case(NamedTuple):
    picture: Picture
    prompt: Prompt
    marks: Labels
    truth: Truth


@dataclass(frozen=True)
class Lesson:
    """Small and picklable. Its prompt is the example's own unless it names one to simulate."""

    example: Example
    config: Config
    simulated: str | None = None
    variant: int = 0

    def __str__(self) -> str:
        return str(self.example)

    def case(self, pixels: int | None = None) -> Case:
        """Shrunk to `pixels`, if it has more."""
        seed = self.config.seed
        example = replace(self.example, simulated=self.simulated, draw=(seed, self.variant))
        picture = example.picture()
        labels, prompts = example.truth(picture.shape), example.prompts(picture.shape)
        prompt = prompts[example.rng(seed).permutation(len(prompts))[self.variant % len(prompts)]]
        shape = shape_within(labels.shape, pixels or labels.size)
        prompt = resize_prompt(prompt, labels.shape, shape)
        labels, marks = resize_labels(labels, shape), prompt.marks(shape)
        if len(prompts) > 1:  # the other objects are not this box's to find
            labels = np.where(marks == BACKGROUND, marks, labels)
        truth = Truth.of(labels, marks, self.config.mixed)
        return Case(resize_picture(picture, shape), prompt, marks, truth)


def check(lesson: Lesson) -> str | None:
    """Reads every file. The kind of weights that the lesson trains; None if it leaves no choice."""
    case = lesson.case(_PIXELS)
    return case.prompt.kind if (case.marks == UNKNOWN).any() else None


def pose(segmenter: Segmenter, earlier: Sequence[Floats], lesson: Lesson) -> CutProblem:
    """The problem of the stage that follows those whose weights are `earlier`."""
    picture, prompt, marks, truth = lesson.case(_PIXELS)
    stages, region = segmenter.stages(prompt.kind), segmenter.region(picture, prompt, marks)
    before: Cut | None = [None, *region.cuts(stages[: len(earlier)], earlier)][-1]
    stage, loss = stages[len(earlier)], resolve_loss(lesson.config.loss)
    scene = region.scene(stage, before)
    return CutProblem.of(stage.energy(scene), scene, region, marks, truth, loss)


def evidence(segmenter: Segmenter, lesson: Lesson) -> confidence.Evidence:
    """What the temperatures are fitted on."""
    picture, prompt, marks, truth = lesson.case(_PIXELS)
    stages, region = segmenter.stages(prompt.kind), segmenter.region(picture, prompt, marks)
    weights = [posterior.mean for posterior in segmenter.fit(prompt.kind).posteriors]
    cuts = list(region.cuts(stages, weights))
    return confidence.evidence(cuts[first_decisive(stages) :], truth, region.window)


def drawn_loss(segmenter: Segmenter, task: tuple[int, Sequence[Lesson]]) -> float:
    """One draw of the randomised predictor on a picture, at full size.

    The prompt is drawn too: any of the picture's boxes, or a fresh simulation.
    """
    number, lessons = task
    rng = lessons[0].example.rng(lessons[0].config.seed, number, 1)
    lesson = replace(lessons[int(rng.integers(len(lessons)))], variant=int(rng.integers(2**31)))
    picture, prompt, _, truth = lesson.case()
    return truth.score(resolve_loss(lesson.config.loss), segmenter.sample(picture, prompt, rng))


class Problems(Sequence[CutProblem]):
    """Holds as many as fit in a fixed budget of memory, and poses the rest again when asked."""

    def __init__(
        self,
        lessons: Sequence[Lesson],
        posed: Iterable[CutProblem],
        pose_one: Callable[[Lesson], CutProblem],
    ) -> None:
        self._lessons, self._pose = lessons, pose_one
        self._held: list[CutProblem] = []
        size = 0
        for problem in posed:
            size += problem.nbytes
            if size > _BYTES_HELD:
                break
            self._held.append(problem)

    def __len__(self) -> int:
        return len(self._lessons)

    def __getitem__(self, index: Any) -> Any:
        return self._held[index] if index < len(self._held) else self._pose(self._lessons[index])
