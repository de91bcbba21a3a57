"""Training the local classifier of objects, one pass after another.

Each pass has a member for each fold, and one that learns from all. A picture's context always comes
from members that never saw it, so a pass learns to mend the mistakes that new pictures will bring.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from segcli.arrays import Bools, ClassMap, Floats, Generator
from segcli.classifiers.auto_context import AutoContext, with_context
from segcli.classifiers.perceptrons import Layers, members_of
from segcli.imaging.pyramid import filter_pyramid, responses_at
from segcli.imaging.sampling import draw_pixels
from segcli.plan.plan import Plan
from segcli.training.classifier.coarsest import coarsest_zoom
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.local import Effort, LocalLearner
from segcli.training.classifier.pixels import TURNS, Pixels, Sampler
from segcli.training.classifier.statistics import Statistics

_EARLY = Effort(3, 100, 256, 200_000, 800_000, noise=0.8)
_FULL = (_EARLY, _EARLY, _EARLY, _EARLY._replace(copies=160, pixels=360_000, visits=2_500_000))
_QUICK = (Effort(2, 16, 192, 30_000, 100_000, noise=0.8),) * 2


class PassLearner(LocalLearner):
    def learn(self, pictures: Sequence[Statistics]) -> LearnedClassifier:
        plan, passes = self.plan(pictures), list[Layers]()
        efforts = _QUICK if self.config.quick else _FULL
        for number, effort in enumerate(efforts, 1):
            label = f"pass {number} of {len(efforts)}"
            usual = self._sampler(pictures, plan, effort)
            sampler = _PassSampler(
                **vars(usual), earlier=(*passes,), is_last=number == len(efforts)
            )
            splits, pixels = self._draw(pictures, sampler, effort, f"Filtering, {label}")
            subsets = [pixels.folds != fold for fold in range(effort.folds)]
            subsets.append(np.ones(len(pixels.folds), bool))
            layers = self._layers(pixels, subsets, plan, effort, f"Learning the look, {label}")
            passes.append(_unbiased(layers, sampler.rarity))
        *members, whole = (self._member(plan, passes, n) for n in range(effort.folds + 1))
        if not plan.pixels:
            plan = structs.replace(plan, coarsest=coarsest_zoom(whole, pictures))
        return LearnedClassifier(
            replace(whole, plan=plan),
            [each.example.name for each in pictures],
            [each.held_out_of_all(members) for each in splits],
            in_blocks=len(pictures) < effort.folds,
            has_strokes=any(each.is_stroked for each in pictures),
        )

    def _member(self, plan: Plan, passes: Sequence[Layers], number: int) -> AutoContext:
        *early, last = _of_member(passes, number)
        return AutoContext(self.classes.names, plan, tuple(early), last)


@dataclass(frozen=True, eq=False)
class _PassSampler(Sampler):
    earlier: Sequence[Layers]
    is_last: bool

    def _rng_seeds(self) -> tuple[int, ...]:
        return self.seed, 8, len(self.earlier)

    def _drawn(
        self, colours: Floats, classes: ClassMap, folds: ClassMap, turns: Bools, rng: Generator
    ) -> Pixels:
        """No flag tells how a copy was turned: objects are too few to learn each way apart."""
        y, x = draw_pixels(classes, self.rarity, self.pixels, rng)
        # Where a picture is dealt in blocks, one pixel's fold stands for the copy's.
        fold = int(folds[y[0], x[0]]) if len(y) else 0
        levels = with_context(filter_pyramid(colours), _of_member(self.earlier, fold))
        responses = (
            responses_at(levels, y, x) if self.is_last else responses_at(levels[1:], y // 2, x // 2)
        )
        inputs = np.pad(responses, ((0, TURNS), (0, 0))).T.astype(np.float16, "C")
        return Pixels(inputs, classes[y, x], folds[y, x])


def _of_member(passes: Sequence[Layers], number: int) -> list[Layers]:
    """A pixel that is in no fold gets the last member."""
    own = (min(number, len(weights[0]) - 1) for weights, _ in passes)
    return [members_of(layers, slice(n, n + 1)) for layers, n in zip(passes, own, strict=True)]


def _unbiased(layers: Layers, rarity: Floats) -> Layers:
    """Take back the favour that a zone had by being drawn more often than it occurs."""
    weights, (*hidden, last) = layers
    favour = rarity[: last.shape[1], None]
    return weights, (*hidden, (last - np.log(np.where(favour, favour, 1e6))).astype(np.float32))
