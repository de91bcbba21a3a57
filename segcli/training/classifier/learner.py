"""From labelled pictures to a look: choose the scale, draw pixels, fit a perceptron a fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from segcli.arrays import Bools, Floats, Ints
from segcli.classifiers.perceptrons import Perceptrons
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.plan.plan import Plan
from segcli.training.classifier.coarsest import coarsest_zoom
from segcli.training.classifier.folds import deal
from segcli.training.classifier.learned import Gain, LearnedClassifier, Unseen
from segcli.training.classifier.perceptron import Exercise, Perceptron, fit_perceptron
from segcli.training.classifier.pixels import Pixels, Sampler, rarity_of
from segcli.training.classifier.survey import (
    Survey,
    choose_framing,
    class_shares,
    suits_photos,
    survey,
)
from segcli.training.config import Config
from segcli.training.examples import Example
from segcli.warnings import warn
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_SAFE_ROUNDING = 0.02
_NEEDS_CONTEXT = 0.12
"""A pilot's share of wrong pixels, above which what is near a pixel does not settle its class."""
_MOST_FAVOUR = 2.0
"""In log-odds, how far a class may stay favoured for having been drawn more often."""


class Effort(NamedTuple):
    folds: int
    copies: int
    pixels: int
    visits: int


_PILOT, _QUICK, _FULL = (
    Effort(2, 12, 20_000, 80_000),
    Effort(2, 30, 60_000, 250_000),
    Effort(4, 240, 240_000, 1_800_000),
)


@dataclass
class ClassifierLearner:
    config: Config
    classes: Classes
    workers: Workers
    monitor: Monitor

    def learn(self, surveys: Sequence[Survey]) -> LearnedClassifier:
        plan, effort = self.plan(surveys), _QUICK if self.config.quick else _FULL
        folds = deal(len(surveys), effort.folds)
        pixels = self._pixels(surveys, plan, effort, "Filtering")
        others = [pixels.folds != fold for fold in range(effort.folds)]
        look = self._fit(pixels, others, plan, effort, "Learning the look")
        gain = None
        if not (self.config.quick or folds[0].in_blocks):
            thirds = [pixels.folds == (fold + 1) % effort.folds for fold in range(effort.folds)]
            less = effort._replace(visits=effort.visits // 3)
            before = _error(self._fit(pixels, thirds, plan, less, "Learning from fewer"), pixels)
            share = 1 - _error(look, pixels) / before if before else 0.0
            gain = Gain(share, len(surveys) / effort.folds)
        drawn = np.bincount(pixels.classes, minlength=self.classes.count)
        look, pairs = _fairer(look, drawn, class_shares(surveys)), zip(surveys, folds, strict=True)
        if plan.pixels:
            other = self._placeless(surveys, plan)
            look = replace(look, placeless=(other.weights, other.biases))
        else:
            coarsest = coarsest_zoom(look, surveys)
            look = replace(look, plan=structs.replace(plan, coarsest=coarsest))
        unseen = [Unseen(each.example, each.shape, fold.held_out(look)) for each, fold in pairs]
        return LearnedClassifier(look, surveys, unseen, folds[0].in_blocks, gain)

    def surveys(self, examples: Sequence[Example]) -> list[Survey]:
        """Of the pictures that can be learned from."""
        work = partial(survey, self.classes.count, self.config.mixed)
        surveys, outcomes = [], self.workers.map(work, examples)
        for each in self.monitor.results(outcomes, len(examples), "Reading"):
            if each.areas.any():
                surveys.append(each)
            else:
                warn(each.example, "left out, since none of its pixels is labelled and holds data")
        if not surveys:
            raise InputError("nothing to learn from: no picture is readable and has labels")
        self.check_classes(surveys)
        return surveys

    def check_classes(self, surveys: Sequence[Survey]) -> None:
        self.classes.report_absent(class_shares(surveys))
        if np.count_nonzero(class_shares(surveys)) < 2:
            raise InputError(
                "nothing to learn from: the masks hold only one class between them (transparent "
                "and no-data pixels do not count); add pictures that show another"
            )

    def plan(self, surveys: Sequence[Survey]) -> Plan:
        """A rough look, at a safe scale, shows how much rounding would be lost in the errors."""
        safe = choose_framing(surveys, _SAFE_ROUNDING, photos=False)
        some = surveys[:: -(-len(surveys) // _PILOT.copies)]
        pixels = self._pixels(some, safe, _PILOT, "Choosing the scale")
        others = [pixels.folds != fold for fold in range(_PILOT.folds)]
        error = _error(self._fit(pixels, others, safe, _PILOT, "Choosing the scale"), pixels)
        allowed, photos = max(error / 5, 0.004), self.config.photos
        fields = choose_framing(surveys, allowed, photos=False)
        if photos is None:
            photos = error > _NEEDS_CONTEXT and suits_photos(surveys, fields)
        return choose_framing(surveys, allowed, photos=True) if photos else fields

    def _placeless(self, surveys: Sequence[Survey], photos: Plan) -> Perceptrons:
        """A rough look that takes the photos for fields of view, in case they are crops of one."""
        zoom = (photos.pixels or 0) ** 0.5 / float(np.median([each.side for each in surveys]))
        fields = structs.replace(photos, pixels=None, zoom=zoom)
        some = surveys[:: -(-len(surveys) // _QUICK.copies)]
        pixels = self._pixels(some, fields, _QUICK, "Filtering")
        everything = [np.ones(len(pixels.folds), bool)] * _QUICK.folds
        look = self._fit(pixels, everything, fields, _QUICK, "Learning the look")
        drawn = np.bincount(pixels.classes, minlength=self.classes.count)
        return _fairer(look, drawn, class_shares(surveys))

    def _pixels(self, surveys: Sequence[Survey], plan: Plan, effort: Effort, label: str) -> Pixels:
        """As many from a thousand pictures as from twenty, so memory does not grow."""
        copies = min(-(-effort.copies // len(surveys)), 24)
        labelled = sum(each.areas.sum() for each in surveys) * plan.zoom**2
        count = min(effort.pixels, max(int(labelled), 5000)) // (copies * len(surveys)) + 1
        rarity, config = rarity_of(class_shares(surveys)), self.config
        sampler = Sampler(plan, rarity, copies, count, config.mixed, config.seed)
        examples, folds = [each.example for each in surveys], deal(len(surveys), effort.folds)
        drawn = self.workers.map(sampler, zip(examples, folds, strict=True))
        return Pixels.joined([*self.monitor.all(drawn, len(examples), label)])

    def _fit(
        self, pixels: Pixels, subsets: Sequence[Bools], plan: Plan, effort: Effort, label: str
    ) -> Perceptrons:
        """A perceptron for each subset. A few short strokes may leave one empty: it gets all."""
        visits = min(effort.visits, max(8 * len(pixels.classes), _PILOT.visits))
        rows = (each if each.any() else ~each for each in subsets)
        exercises = (
            Exercise(pixels.inputs[own], pixels.classes[own], self.classes.count, visits, seed)
            for seed, own in enumerate(rows, 10 * self.config.seed)
        )
        fitted = self.workers.map(fit_perceptron, exercises)
        return _look(self.classes, plan, [*self.monitor.all(fitted, len(subsets), label)])


def _look(classes: Classes, plan: Plan, members: Sequence[Perceptron]) -> Perceptrons:
    weights, biases = (
        tuple(map(np.array, zip(*part, strict=True))) for part in zip(*members, strict=True)
    )
    return Perceptrons(classes.names, plan, weights, biases)


def _error(look: Perceptrons, pixels: Pixels) -> float:
    """The share of pixels that their own fold's perceptron gets wrong, on copies not turned."""
    size = look.weights[0].shape[2]
    upright = np.flatnonzero(~pixels.inputs[:, size:].any(axis=1))
    rows = upright[:: 1 + len(upright) * look.count // 10**6]
    wrong = 0
    for fold in range(len(look.weights[0])):
        own = rows[pixels.folds[rows] == fold]
        (chances,) = look.member(fold).chances(pixels.inputs[own, :size].T.astype(np.float32))
        wrong += int(np.count_nonzero(chances.argmax(axis=0) != pixels.classes[own]))
    return wrong / max(len(rows), 1)


def _fairer(look: Perceptrons, drawn: Ints, shares: Floats) -> Perceptrons:
    """A little favour for rare classes suits most losses. The cut learns how much exactly."""
    favour = np.log((drawn + 1) / (shares + 1e-9))
    excess = (favour - favour[shares.argmax()] - _MOST_FAVOUR).clip(0)
    last = (look.biases[-1] - excess[:, None]).astype(np.float32)
    return Perceptrons(look.classes, look.plan, look.weights, (*look.biases[:-1], last))
