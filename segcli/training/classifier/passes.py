"""Training the local classifier of objects, one pass after another.

Three chains of passes are trained side by side. The model's learns from all the pictures.
Each of the others leaves out a half, on which it gives honest maps for the decoder to learn from.
A pass learns to mend the mistakes of its own chain; those of another chain teach it much less.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from segcli.arrays import ClassMap, Floats, Generator, Ints
from segcli.classifiers.auto_context import AutoContext, with_context
from segcli.classifiers.perceptrons import Layers, members_of
from segcli.imaging.pyramid import responses_at
from segcli.imaging.sampling import draw_pixels
from segcli.plan.plan import Plan
from segcli.training.classifier.coarsest import coarsest_zoom
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.local import Effort, LocalLearner
from segcli.training.classifier.pixels import TURNS, Copy, Pixels, Sampler, noisy
from segcli.training.classifier.statistics import Statistics

_FOLDS, _WHOLE = 2, 0
"""Chain 0 learns from every pixel, and chain 1 + n from all but those of fold n."""
_EARLY = Effort(_FOLDS, 140, 256, 280_000, 1_100_000, noise=0.8, hidden=(48, 24))
_FULL = (_EARLY, _EARLY, Effort(_FOLDS, 200, 256, 400_000, 2_500_000, noise=0.8, hidden=(48, 32)))
_QUICK = (Effort(_FOLDS, 16, 192, 30_000, 60_000, noise=0.8),) * 2


class PassLearner(LocalLearner):
    def learn_for(self, plan: Plan, pictures: Sequence[Statistics]) -> LearnedClassifier:
        passes, efforts = list[Layers](), _QUICK if self.config.quick else _FULL
        for number, effort in enumerate(efforts, 1):
            label = f"pass {number} of {len(efforts)}"
            usual = self._sampler(pictures, plan, effort)
            sampler = _PassSampler(
                **vars(usual), earlier=(*passes,), is_last=number == len(efforts)
            )
            splits, pixels = self._draw(pictures, sampler, effort, f"Filtering, {label}")
            subsets = [(pixels.folds == n, 2 if n == _WHOLE else 1) for n in range(1 + _FOLDS)]
            layers = self._layers(pixels, subsets, plan, effort, f"Learning the look, {label}")
            passes.append(_unbiased(layers, sampler.rarity))
        whole, *members = (self._member(plan, passes, n) for n in range(1 + _FOLDS))
        if not plan.pixels:
            plan = structs.replace(plan, coarsest=coarsest_zoom(whole, pictures))
        return LearnedClassifier(
            replace(whole, plan=plan),
            [each.example.name for each in pictures],
            [each.held_out_of_all(members) for each in splits],
            in_blocks=len(pictures) < _FOLDS,
            has_strokes=any(each.is_stroked for each in pictures),
        )

    def _member(self, plan: Plan, passes: Sequence[Layers], number: int) -> AutoContext:
        *early, last = _chain(passes, number)
        return AutoContext(self.classes.names, plan, tuple(early), last)


@dataclass(frozen=True, eq=False)
class _PassSampler(Sampler):
    earlier: Sequence[Layers]
    is_last: bool

    def _rng_seeds(self) -> tuple[int, ...]:
        return self.seed, 8, len(self.earlier)

    def _drawn(self, copy: Copy, rng: Generator) -> Pixels:
        """Each pixel has a row for each chain that learns from it, and `folds` names that chain."""
        colours, classes, folds, *_ = copy
        y, x = draw_pixels(classes, self.rarity, copy.pixels, rng)
        levels, chains = self.plan.filters(noisy(colours, rng)), np.arange(1 + _FOLDS)
        is_seen = folds[y, x] + 1.0 != chains[:, None]
        return Pixels.joined(
            [
                self._rows(levels, chain, classes, y[own], x[own])
                for chain, own in enumerate(is_seen)
                if chain == _WHOLE or own.any()
            ]
        )

    def _rows(self, levels: list[Floats], chain: int, zones: ClassMap, y: Ints, x: Ints) -> Pixels:
        """No flag tells how a copy was turned, as objects are too few to learn each way apart."""
        levels, _ = with_context(levels, _chain(self.earlier, chain))
        responses = (
            responses_at(levels, y, x) if self.is_last else responses_at(levels[1:], y // 2, x // 2)
        )
        inputs = np.pad(responses, ((0, TURNS), (0, 0))).T.astype(np.float16, "C")
        return Pixels(inputs, zones[y, x], np.full(len(y), chain, np.uint8))


def _chain(passes: Sequence[Layers], number: int) -> list[Layers]:
    return [members_of(layers, slice(number, number + 1)) for layers in passes]


def _unbiased(layers: Layers, rarity: Floats) -> Layers:
    """Take back the favour that a zone had by being drawn more often than it occurs."""
    weights, (*hidden, last) = layers
    favour = rarity[: last.shape[1], None]
    return weights, (*hidden, (last - np.log(np.where(favour, favour, 1e6))).astype(np.float32))
