"""The decoder of objects: it chooses the best regions in a tree of merged fragments."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np

from segcli.arrays import VOID, Bools, Floats, Generator, Ints
from segcli.decoders.decoder import LOOK, Calibration, Decoder, Query, Settings, Stage
from segcli.decoders.objects.blocks import find_objects
from segcli.decoders.objects.candidates import JOIN_CUES, REGION_CUES
from segcli.decoders.objects.energy import PIXEL_CUES, ObjectEnergy, ObjectProblem
from segcli.decoders.segmentation import Segmentation
from segcli.decoders.signals import Signals, signals_of, some_rows
from segcli.errors import InputError
from segcli.imaging.filters import sigmoid
from segcli.imaging.instances import UNNAMED
from segcli.imaging.lazy import is_lazy, kept, mapped
from segcli.imaging.numbered import Numbered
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
        maps, samples = query.required_maps, [each[0] for each in query.samples]
        found = find_objects(maps, weights[0], samples, query.view.image.is_lazy)
        scores = resize(found.scores, query.shape)
        # Fragments reach past the outlines, which can thus be drawn smoothly at any size.
        owners = resize_labels(found.owners, query.shape)
        numbers = kept(mapped(lambda own, each: own * (each > 0), np.int32, owners, scores))
        labels = [maps.classes[each] if maps.classes else UNNAMED for each in found.classes[1:]]
        objects = Numbered.of(numbers, labels, found.stability[1:].round(4)).in_reading_order()

        def confidence(own: Ints, scores: Floats) -> Floats:
            return _confidence(scores, own > 0, np.array(temperatures)) * found.agreement[own]

        def signals() -> Signals:
            own, own_scores = (some_rows(e, maps.shape) for e in (found.owners, found.scores))
            own, stability = own * (own_scores > 0), np.nan_to_num(found.stability[1:], nan=1)
            unstable = float(np.mean(1 - stability)) if len(stability) else 0
            sure = np.maximum(confidence(own, own_scores), 0.5)
            return signals_of(maps, found.classes[own], own, sure, unstable)

        return Segmentation(
            mapped(found.classes.take, np.uint8, numbers),
            objects if is_lazy(numbers) else [*objects],
            maps.classes,
            find_confidence=partial(mapped, confidence, np.float32, numbers, scores),
            find_signals=signals,
        )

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


def _confidence(scores: Floats, mask: Bools, temperatures: Floats) -> Floats:
    """A pixel that looks like an object, in a region that was dropped, gets even odds."""
    return sigmoid(np.where(mask, scores, -scores).clip(0) / np.float32(temperatures[0]))
