"""The decoder of objects: it chooses the best regions in a tree of merged fragments."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from segcli.arrays import VOID, Bools, Floats, Generator, Ints, Shape
from segcli.decoders.decoder import LOOK, Calibration, Decoder, Query, Settings, Stage
from segcli.decoders.objects.candidates import JOIN_CUES, REGION_CUES
from segcli.decoders.objects.energy import PIXEL_CUES, Choice, ObjectEnergy, ObjectProblem
from segcli.decoders.segmentation import Segmentation
from segcli.errors import InputError
from segcli.imaging.filters import sigmoid
from segcli.imaging.instances import UNNAMED, Instance, instances_in
from segcli.imaging.resize import resize, resize_labels
from segcli.learning.problem import Problem
from segcli.metrics.losses import Loss
from segcli.metrics.truth import Truth

_UNARIES = PIXEL_CUES | REGION_CUES
_STAGE = Stage(tuple(_UNARIES), tuple(JOIN_CUES))
_WINDOW = 768
"""It learns from squares of this side. A count needs a wide view, and a step must be quick."""
_PROBLEMS_A_WINDOW = 4
"""A square takes as long to prepare as this many problems of other decoders."""
_CALIBRATION_SIDE, _CALIBRATION_STEP = 200, 23


class MergeTree(Decoder):
    """It has one stage, works at the plan's scale, and ignores any prompt."""

    most_cases = 32
    separates = True

    @classmethod
    def untrained(cls, classes: int) -> tuple[Self, list[Floats]]:
        settings = Settings(0, _WINDOW, 1, 1, marked_components_only=False)
        return cls((_STAGE,), settings, LOOK), [np.array([*(_UNARIES | JOIN_CUES).values()])]

    def check(self, classes: int | None) -> None:
        if classes is None:
            raise InputError("its decoder of objects names no pixel classifier")
        if [(each.unaries, each.edges) for each in self.stages] != [(_STAGE.unaries, _STAGE.edges)]:
            raise InputError(f"its decoder of objects must weigh {', '.join(_STAGE.cues)}")

    def decode(
        self, query: Query, weights: Sequence[Floats], temperatures: Sequence[float]
    ) -> Segmentation:
        maps = query.required_maps
        energy = ObjectEnergy.of(maps, np.s_[:, :])
        choice, samples = energy.decode(weights[0]), [each[0] for each in query.samples()]
        stability = energy.stability(choice, samples) if samples else None
        scores = resize(energy.score_map(weights[0]), query.shape)
        numbers = _at_size(energy, choice, query.shape) * (scores > 0)
        class_map, objects = energy.class_map(numbers), list[Instance]()
        for number, each in instances_in(numbers):
            label = maps.classes[energy.candidates.classes[number - 1]] if maps.classes else UNNAMED
            score = None if stability is None else round(float(stability[number]), 4)
            objects.append(replace(each, label=label, score=score))
        objects.sort(key=lambda each: (each.top, each.left + int(each.pixels[0].argmax())))
        agreement = np.append(1, energy.candidates.agreement).astype(np.float32)

        def confidence() -> Floats:
            return _confidence(scores, numbers > 0, np.array(temperatures)) * agreement[numbers]

        return Segmentation(class_map, objects, maps.classes, find_confidence=confidence)

    def problems(
        self,
        query: Query,
        truth: Truth,
        weights: Sequence[Floats],
        loss: Loss,
        most: int,
        rng: Generator,
    ) -> list[Problem]:
        maps = query.required_maps
        truth, squares = truth.resized(maps.shape), math.prod(maps.shape) // _WINDOW**2
        count = max(min(squares, most // _PROBLEMS_A_WINDOW), 1)
        windows = (truth.random_square(_WINDOW, rng) for _ in range(count))
        return [ObjectProblem(ObjectEnergy.of(maps, e), truth.cropped(e), loss) for e in windows]

    def calibration(
        self, query: Query, truth: Truth, weights: Sequence[Floats], rng: Generator
    ) -> Calibration:
        """The claim about each pixel is that it is on the right side."""
        truth = truth.resized(query.required_maps.shape)
        window = truth.random_square(_CALIBRATION_SIDE, rng)
        energy, truth = ObjectEnergy.of(query.required_maps, window), truth.cropped(window)
        known = np.flatnonzero(truth.class_map != VOID)[::_CALIBRATION_STEP]
        mask = energy.numbers(energy.decode(weights[0])).take(known) > 0
        chances = partial(_confidence, energy.score_map(weights[0]).take(known), mask)
        return Calibration(chances, mask == truth.foreground.take(known))


def _at_size(energy: ObjectEnergy, choice: Choice, shape: Shape) -> Ints:
    """Each pixel's owner. Fragments reach past the outlines, which can thus be drawn smoothly."""
    everywhere = choice._replace(inside=np.ones_like(choice.inside))
    return resize_labels(energy.numbers(everywhere), shape)


def _confidence(scores: Floats, mask: Bools, temperatures: Floats) -> Floats:
    """A pixel that looks like an object, in a region that was dropped, gets even odds."""
    return sigmoid(np.where(mask, scores, -scores).clip(0) / np.float32(temperatures[0]))
