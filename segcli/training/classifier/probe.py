"""Training the pretrained classifier: draw patches, and fit a linear probe for each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import UNSET, structs

from segcli.arrays import Bools, Floats, Window
from segcli.classifiers import dino
from segcli.classifiers.patches import patch_for
from segcli.classifiers.probe import QUARTERS, Probe
from segcli.imaging.class_list import Classes
from segcli.plan.plan import Plan
from segcli.training.classifier.folds import Split, deal
from segcli.training.classifier.learned import Gain, LearnedClassifier
from segcli.training.classifier.logistic import Layer, cross_entropy, fit_logistic, mistakes
from segcli.training.classifier.patches import Patches, PatchSampler
from segcli.training.classifier.statistics import Statistics, usual_side
from segcli.training.classifier.targets import target_rarity
from segcli.training.config import Config
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_FOLDS = 4
_PATCHES = 31
"""A usual picture is this many patches wide. More would do better, and take longer."""
_LEAST_SIDE, _SAME_SIDE = 320, 1.15
"""The backbone gains from detail, so it shrinks a usual picture to no less than the first."""
_MOST_TARGETS = 500_000
"""With many classes it learns from fewer patches, so that their number times that stays below."""
_EAGERNESS = 1.4
"""A rare class weighs its rarity to this power."""
_MOST_FAVOUR = 3.0
"""It then stays favoured by at most these log-odds."""
_SIDED = 1.25
"""If mirrored copies multiply the held-out loss by this, left and right tell classes apart."""


class Effort(NamedTuple):
    pictures: int
    patches: int
    """It learns from at most so many of each."""
    tiles: int
    """The backbone sees at most so many tiles of one picture, counting copies."""
    copies: int
    """It sees one tile at most so many times."""


TRIAL = Effort(20, 16_000, 8, 1)
_QUICK, _FULL = TRIAL._replace(copies=2), Effort(100, 36_000, 32, 6)


@dataclass
class ProbeLearner:
    config: Config
    checkpoint: str
    classes: Classes
    workers: Workers
    monitor: Monitor

    def learn(
        self, pictures: Sequence[Statistics], plan: Plan, effort: Effort | None = None
    ) -> LearnedClassifier:
        """Every picture is held out by one member, though not all may have taught the others."""
        effort = effort or (_QUICK if self.config.quick else _FULL)
        signature = dino.signature(self.checkpoint)  # It is fetched now, and not by each worker.
        # The local classifier holds out the same labels, so that the two can be compared.
        in_blocks = len(pictures) < (2 if plan.objects else _FOLDS)
        folds = _FOLDS if in_blocks else min(_FOLDS, len(pictures))
        splits = deal(pictures, folds, in_blocks, self.config.mixed)
        sampler = self._sampler(pictures, plan, effort)
        patches, windows = self._draw(sampler, splits, effort.pictures)
        eagerness = (sampler.rarity[: sampler.outputs] ** _EAGERNESS).astype(np.float32)
        patches = patches._replace(targets=patches.targets * eagerness)
        layers = self._layers(patches, folds)
        *members, whole = (
            Probe(self.classes.names, plan, self.checkpoint, signature, sampler.patch, *layer)
            for layer in _less_biased(layers, eagerness, plan)
        )
        gain = None
        if effort == _FULL and not (in_blocks or plan.objects):
            gain = Gain(self._gain(patches, layers[:-1]), len(windows) / folds)
        return LearnedClassifier(
            whole,
            [each.example.name for each in pictures],
            [each.held_out_of_all(members) for each in splits],
            in_blocks,
            any(each.is_stroked for each in pictures),
            gain,
            windows=windows,
        )

    def _sampler(self, pictures: Sequence[Statistics], plan: Plan, effort: Effort) -> PatchSampler:
        outputs, shown = plan.outputs(self.classes.count), min(len(pictures), effort.pictures)
        return PatchSampler(
            plan,
            self.checkpoint,
            patch_for(usual_side(plan, pictures), _PATCHES),
            target_rarity(pictures, plan),
            outputs,
            min(effort.patches, _MOST_TARGETS // outputs) // shown,
            effort.tiles,
            effort.copies,
            self.config.seed,
        )

    def _draw(
        self, sampler: PatchSampler, splits: Sequence[Split], most: int
    ) -> tuple[Patches, dict[str, Window]]:
        """The patches of some pictures, and a window of each that is in the cache."""
        order = np.random.default_rng([self.config.seed, 9]).permutation(len(splits))
        shown = [splits[number] for number in sorted(order[:most])]
        drawn = self.monitor.all(self.workers.map(sampler, shown), len(shown), "Running DINOv2")
        parts, windows = zip(*drawn, strict=True)
        patches = Patches.joined(parts)
        del parts  # With all three copies of the features, memory would peak here.
        patches = patches._replace(features=patches.features.astype(np.float32))
        names = (each.example.name for each in shown)
        return patches, dict(zip(names, windows, strict=True))

    def _layers(self, patches: Patches, folds: int) -> list[Layer]:
        """The weights and biases without each fold in turn, and then with all."""
        if patches.is_mirrored.any() and self._is_sided(patches):
            patches.targets[patches.is_mirrored] = 0
        return self._fitted(patches, [patches.folds != fold for fold in range(folds + 1)])

    def _gain(self, patches: Patches, members: Sequence[Layer]) -> float:
        """The share of the errors that go when members learn from three folds instead of one."""
        folds, is_labelled = patches.folds[:, 0], patches.targets.any(axis=(1, 2))

        def errors(fold: int) -> list[int]:
            held, other = (
                patches.some(is_labelled & (folds == n % _FOLDS)) for n in (fold, fold + 1)
            )
            fewer = (
                fit_logistic(other.features, other.targets) if len(other.folds) else members[fold]
            )
            return [mistakes(held.features, held.targets, e) for e in (fewer, members[fold])]

        counted = self.workers.on_threads(errors, range(_FOLDS))
        before, after = np.sum(
            [*self.monitor.track(counted, _FOLDS, "Learning from fewer")], axis=0
        )
        return float(1 - after / before) if before else 0.0

    def _is_sided(self, patches: Patches) -> bool:
        """Whether mirrored copies mislead, as when a left and a right lung are two classes."""
        is_taught, is_upright = patches.folds % 2 == 0, ~patches.is_mirrored[:, None]
        held = patches.targets * (~is_taught & is_upright)[..., None]
        layers = self._fitted(patches, [is_taught, is_taught & is_upright])
        both, upright = (cross_entropy(patches.features, held, each) for each in layers)
        return both > _SIDED * upright

    def _fitted(self, patches: Patches, choices: Sequence[Bools]) -> list[Layer]:
        """Fit to each choice of quarters. A few strokes may miss one, which then gets them all."""

        def fit(is_chosen: Bools) -> Layer:
            targets = patches.targets * is_chosen[..., None]
            return fit_logistic(patches.features, targets if targets.any() else patches.targets)

        fitted = self.workers.on_threads(fit, choices)
        return [*self.monitor.track(fitted, len(choices), "Learning the look")]


def _less_biased(layers: Sequence[Layer], eagerness: Floats, plan: Plan) -> Iterator[Layer]:
    """Zones must keep their true shares. Among classes, a little favour suits most losses."""
    favour = np.log(np.where(eagerness, eagerness, 1e6))
    excess = favour if plan.objects else (favour - favour.min() - _MOST_FAVOUR).clip(0)
    shape = *QUARTERS, len(excess)
    for weights, biases in layers:
        yield Layer(weights.reshape(-1, *shape), (biases - excess).reshape(shape))


def plan_for_probe(local: Plan, pictures: Sequence[Statistics]) -> Plan:
    """The local classifier's plan, unless that shrinks flat pictures far."""
    whole = float(np.median([each.side for each in pictures]))
    factor = min(_LEAST_SIDE, whole) / usual_side(local, pictures)
    if factor < _SAME_SIDE or any(len(each.shape) == 3 for each in pictures):
        return local
    local = structs.replace(local, coarsest=UNSET)  # That limit was found for the filters.
    if local.objects:
        local = structs.replace(local, objects=round(local.objects * factor**2))
    if local.pixels:
        return structs.replace(local, pixels=round(local.pixels * factor**2))
    return structs.replace(local, zoom=min(round(local.zoom * factor, 3), 1))
