"""Training the local classifier: choose the plan, draw pixels, and fit a perceptron per fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from msgspec import UNSET, structs

from segcli.arrays import Bools, Floats
from segcli.classifiers.perceptrons import Layers, Perceptrons, members_of
from segcli.imaging.class_list import Classes
from segcli.plan.plan import Plan
from segcli.plan.prepared import PLACE_INPUTS
from segcli.training.classifier.choices import Choices, validated
from segcli.training.classifier.coarsest import coarsest_zoom
from segcli.training.classifier.folds import Split, deal
from segcli.training.classifier.learned import Gain, LearnedClassifier
from segcli.training.classifier.perceptron import TrainingSet, fit_perceptron
from segcli.training.classifier.pixels import TURNS, Pixels, Sampler
from segcli.training.classifier.statistics import (
    Statistics,
    choose_plan,
    class_shares,
    may_be_halved,
    plan_for_objects,
    suits_photos,
)
from segcli.training.classifier.targets import target_rarity
from segcli.training.config import Config
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_SAFE_ROUNDING, _LEAST_ROUNDING = 0.02, 0.004
_NEEDS_CONTEXT = 0.1
"""If a pilot gets a larger share of pixels wrong, their surroundings do not settle their class."""
_MOST_REPEATS, _MOST_COPIES = 6, 24
_BAND_NOISE = 1.2
"""With less, a perceptron rests on slight differences of bands, and fails on new scenes."""
_MOST_FAVOUR = 2.0
"""A class that was drawn more often than it occurs stays favoured by at most these log-odds."""


class Effort(NamedTuple):
    folds: int
    copies: int
    """The pixels are drawn from this many augmented copies of the pictures."""
    side: int
    """A field of view is cropped to this size for each copy."""
    pixels: int
    visits: int
    """Each perceptron learns from this many pixels, counting repeats."""
    noise: float = 0.5
    hidden: tuple[int, ...] = (64, 32)
    halved: bool = False
    """Whether the perceptrons do without the finest filters, and run at half the size."""
    alone: int = 0
    """If it is set, the model is one further perceptron, which learns from all folds with so many
    times the visits. Otherwise it is the folds' ensemble."""


_PILOT = Effort(2, 12, 384, 20_000, 40_000)
_TRIAL = Effort(2, 24, 384, 40_000, 120_000)
"""Bands and stacks have more filters, so their pilots need more pixels."""
_CHOOSING, _LEARNING = "Choosing the plan", "Learning the look"
_QUICK = Effort(2, 30, 288, 60_000, 130_000)
_FULL = Effort(4, 240, 384, 240_000, 1_100_000)
_FULL_IN_DEPTH = Effort(4, 400, 384, 400_000, 2_000_000, hidden=(96, 48))
_HALVED = Effort(4, 160, 384, 240_000, 1_100_000, noise=0.25, hidden=(48, 24), halved=True)
_HALVED_ALONE = _HALVED._replace(copies=200, visits=360_000, alone=4)
"""For two classes in large fields of view, an ensemble gains little. For photos it gains more."""
_HALVING_COSTS = 1.03
"""The finest filters are kept if a pilot makes more than this many times the errors without."""


@dataclass
class LocalLearner:
    config: Config
    classes: Classes
    workers: Workers
    monitor: Monitor

    def learn(self, pictures: Sequence[Statistics]) -> LearnedClassifier:
        return self.learn_for(self.plan(pictures), pictures)

    def learn_for(self, plan: Plan, pictures: Sequence[Statistics]) -> LearnedClassifier:
        return self.learn_with(self._effort(plan, pictures), plan, pictures)

    def learn_with(
        self, effort: Effort, plan: Plan, pictures: Sequence[Statistics]
    ) -> LearnedClassifier:
        splits, pixels = self._draw(
            pictures, self._sampler(pictures, plan, effort), effort, "Filtering"
        )
        classifier, ensemble = self._model_and_members(pixels, plan, effort)
        gain = None
        if effort.visits > _QUICK.visits and len(pictures) >= effort.folds:
            gain = Gain(self._gain(ensemble, pixels, effort), len(pictures) / effort.folds)
        shares = class_shares(pictures)
        classifier, ensemble = (_less_biased(e, pixels, shares) for e in (classifier, ensemble))
        if plan.has_places:
            rough = _less_biased(self._placeless(pixels, plan, effort), pixels, shares)
            classifier = replace(classifier, placeless=(rough.weights, rough.biases))
        else:
            coarsest = coarsest_zoom(classifier, pictures)
            classifier = replace(classifier, plan=structs.replace(plan, coarsest=coarsest))
        ensemble = replace(classifier, weights=ensemble.weights, biases=ensemble.biases)
        members = [*map(ensemble.member, range(effort.folds))]
        held_out = [each.held_out_of_all(members) for each in splits]
        in_blocks = len(pictures) < effort.folds
        names = [each.example.name for each in pictures]
        has_strokes = any(each.is_stroked for each in pictures)
        return LearnedClassifier(classifier, names, held_out, in_blocks, has_strokes, gain)

    def plan(self, pictures: Sequence[Statistics]) -> Plan:
        """Rough pilots choose the levels and the filters. The more errors the best one makes, the
        more the pictures can be shrunk unnoticed."""
        plan = self._plan_for(pictures, error=0)
        safe = choose_plan(pictures, _SAFE_ROUNDING, photos=False)
        effort = _TRIAL if safe.bands or any(len(each.shape) == 3 for each in pictures) else _PILOT

        @cache
        def error(choices: Choices) -> float:
            plan = choices.applied(safe, pictures)
            return self._pilot_error(self._pilot_pixels(plan, pictures, effort), plan, effort)

        choices = validated(pictures, plan, error, bool(self.config.separate))
        if plan != self._plan_for(pictures, error=1):
            plan = self._plan_for(pictures, error(choices))
        return choices.applied(plan, pictures)

    def _effort(self, plan: Plan, pictures: Sequence[Statistics]) -> Effort:
        halved = may_be_halved(plan, pictures) and not self._needs_finest(plan, pictures)
        if self.config.quick:
            return _QUICK._replace(halved=halved)
        if not halved:
            return _FULL_IN_DEPTH if plan.thickness else _FULL
        is_simple = self.classes.count == 2 and not plan.pixels
        return _HALVED_ALONE if is_simple else _HALVED

    def _needs_finest(self, plan: Plan, pictures: Sequence[Statistics]) -> bool:
        """Two pilots learn from the same pixels, one with the finest filters and one without."""
        pixels = self._pilot_pixels(plan, pictures, _PILOT)
        coarse = pixels._replace(inputs=pixels.inputs[:, plan.filter_counts[1] :])
        without = self._pilot_error(coarse, plan, _PILOT)
        return without > _HALVING_COSTS * self._pilot_error(pixels, plan, _PILOT)

    def _pilot_pixels(self, plan: Plan, pictures: Sequence[Statistics], effort: Effort) -> Pixels:
        some = pictures[:: -(-len(pictures) // _PILOT.copies)]
        return self._draw(some, self._sampler(some, plan, effort), effort, _CHOOSING)[1]

    def _pilot_error(self, pixels: Pixels, plan: Plan, effort: Effort) -> float:
        others = [pixels.folds != fold for fold in range(effort.folds)]
        return _error(self._fit(pixels, others, plan, effort, _CHOOSING), pixels)

    def _plan_for(self, pictures: Sequence[Statistics], error: float) -> Plan:
        allowed, photos = max(error / 5, _LEAST_ROUNDING), self.config.photos
        choose = plan_for_objects if self.config.separate else partial(choose_plan, allowed=allowed)
        fields = choose(pictures, photos=False)
        if photos is None:
            photos = error > _NEEDS_CONTEXT and suits_photos(pictures, fields)
        is_flat = all(len(each.shape) == 2 for each in pictures)
        return choose(pictures, photos=True) if photos and is_flat else fields

    def _model_and_members(
        self, pixels: Pixels, plan: Plan, effort: Effort
    ) -> tuple[Perceptrons, Perceptrons]:
        """The model's perceptrons, and those that each left out one fold. They may be the same."""
        subsets = [(pixels.folds != fold, 1) for fold in range(effort.folds)]
        whole = [(np.ones(len(pixels.folds), bool), effort.alone)] * bool(effort.alone)
        layers = self._layers(pixels, whole + subsets, plan, effort, _LEARNING)
        parts = np.s_[: len(whole) or None], np.s_[len(whole) :]
        model, members = (
            Perceptrons(self.classes.names, plan, *members_of(layers, e)) for e in parts
        )
        return model, members

    def _gain(self, classifier: Perceptrons, pixels: Pixels, effort: Effort) -> float:
        """The share of the errors that go when members learn from three folds instead of one."""
        singles = [pixels.folds == (fold + 1) % effort.folds for fold in range(effort.folds)]
        effort = effort._replace(visits=effort.visits // 3)
        fewer = self._fit(pixels, singles, classifier.plan, effort, "Learning from fewer")
        before = _error(fewer, pixels)
        return 1 - _error(classifier, pixels) / before if before else 0.0

    def _placeless(self, pixels: Pixels, plan: Plan, effort: Effort) -> Perceptrons:
        """Fit one rough member without the pixels' places, in case the photos are crops."""
        rows = np.s_[:: 1 + len(pixels.folds) // _QUICK.pixels]
        inputs = np.delete(pixels.inputs[rows], np.s_[-PLACE_INPUTS - TURNS : -TURNS], axis=1)
        some = Pixels(inputs, pixels.classes[rows], pixels.folds[rows])
        fields = structs.replace(plan, pixels=None, frame=UNSET)
        brief = effort._replace(visits=effort.visits // 4)
        return self._fit(some, [np.ones(len(some.folds), bool)], fields, brief, _LEARNING)

    def _sampler(self, pictures: Sequence[Statistics], plan: Plan, effort: Effort) -> Sampler:
        """Draw as many pixels from a thousand pictures as from twenty, to bound the memory."""
        slices = min(each.labelled_slices for each in pictures)
        copies = min(-(-effort.copies // len(pictures)), _MOST_COPIES * slices)
        labelled = sum(each.areas.sum() for each in pictures) * plan.zoom**2
        count = min(effort.pixels, max(int(labelled), 5000)) // (copies * len(pictures)) + 1
        rarity = target_rarity(pictures, plan)
        return Sampler(plan, rarity, copies, effort.side, count, self.config.seed, effort.halved)

    def _draw(
        self, pictures: Sequence[Statistics], sampler: Sampler, effort: Effort, label: str
    ) -> tuple[list[Split], Pixels]:
        splits = deal(pictures, effort.folds, len(pictures) < effort.folds, self.config.mixed)
        drawn = self.monitor.all(self.workers.map(sampler, splits), len(splits), label)
        return splits, Pixels.joined([*drawn])

    def _fit(
        self, pixels: Pixels, subsets: Sequence[Bools], plan: Plan, effort: Effort, label: str
    ) -> Perceptrons:
        layers = self._layers(pixels, [(each, 1) for each in subsets], plan, effort, label)
        return Perceptrons(self.classes.names, plan, *layers)

    def _layers(
        self,
        pixels: Pixels,
        subsets: Sequence[tuple[Bools, int]],
        plan: Plan,
        effort: Effort,
        label: str,
    ) -> Layers:
        """Fit a member to each subset, with so many times the effort's visits.

        A few short strokes may leave a subset empty, and its member gets all the pixels.
        """
        visits = min(effort.visits, max(_MOST_REPEATS * len(pixels.classes), _PILOT.visits))
        rows = ((each if each.any() else ~each, times) for each, times in subsets)
        sets = (
            TrainingSet(pixels.inputs[own], pixels.classes[own], seed, times * visits)
            for seed, (own, times) in enumerate(rows, 10 * self.config.seed)
        )
        # A short fit takes less time than a worker would need to import scikit-learn.
        workers = self.workers if visits > _QUICK.visits else Workers(1)
        outputs = plan.outputs(self.classes.count)
        noise = max(effort.noise, _BAND_NOISE * (len(plan.bands or ()) > 1))
        fitted = workers.map(partial(fit_perceptron, outputs, effort.hidden, noise), sets)
        members = zip(*self.monitor.all(fitted, len(subsets), label), strict=True)
        weights, biases = (tuple(map(np.array, zip(*part, strict=True))) for part in members)
        return weights, biases


def _error(classifier: Perceptrons, pixels: Pixels) -> float:
    """The share of the upright copies' pixels that the member which never saw them gets wrong."""
    upright = np.flatnonzero(~pixels.inputs[:, -TURNS:].any(axis=1))
    rows = upright[:: 1 + len(upright) * classifier.count // 10**6]
    wrong = 0
    for fold in range(len(classifier.weights[0])):
        own = rows[pixels.folds[rows] == fold]
        inputs = pixels.inputs[own, :-TURNS].T.astype(np.float32)
        (logits,) = classifier.member(fold).member_logits(inputs)
        wrong += int(np.count_nonzero(logits.argmax(axis=0) != pixels.classes[own]))
    return wrong / max(len(rows), 1)


def _less_biased(classifier: Perceptrons, pixels: Pixels, shares: Floats) -> Perceptrons:
    """Limit the favour of rare classes. A little suits most losses, and the decoder tunes it."""
    drawn = np.bincount(pixels.classes, minlength=classifier.count)
    favour = np.log((drawn + 1) / (shares + 1e-9))
    excess = (favour - favour[shares.argmax()] - _MOST_FAVOUR).clip(0)
    *hidden, last = classifier.biases
    return replace(classifier, biases=(*hidden, (last - excess[:, None]).astype(np.float32)))
