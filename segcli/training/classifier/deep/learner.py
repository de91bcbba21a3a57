"""From labelled pictures to a deep classifier, in one run of training.

The decoder must learn from labels that the network never saw. So one fold is held out for the first
half of the run, and the network as it was then is the classifier for that fold.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from segcli.arrays import Floats
from segcli.classifiers import dino
from segcli.classifiers.deep import DeepClassifier
from segcli.classifiers.patches import patch_for
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.classifiers.pytorch import torch_device
from segcli.imaging.class_list import Classes
from segcli.plan.plan import Plan
from segcli.training.classifier.choices import Choices
from segcli.training.classifier.deep.copies import Copier, Copy
from segcli.training.classifier.folds import Split, deal
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.statistics import (
    Statistics,
    choose_plan,
    class_shares,
    plan_for_objects,
    usual_side,
)
from segcli.training.classifier.targets import target_rarity
from segcli.training.config import Config
from segcli.training.progress import Progress
from segcli.workers.monitor import Monitor

LEAST_PICTURES = 6
"""With fewer, blocks of each picture are held out."""
_FOLDS, _LEAST_HELD, _MOST_HELD = 4, 3, 20
_STEPS, _QUICK_STEPS, _STEPS_BETWEEN_SAVES = 3000, 300, 100
_EARLY = 0.5
"""The share of the steps that go by before the held-out labels join the others."""
_COPIES, _QUICK_COPIES, _MOST_OF_ONE = 80, 20, 8
_STEPS_A_PICTURE = 20
"""A run takes at most one picture for this many steps, which bounds its time and memory."""
_ROUNDING, _LEAST_SIDE = 0.02, 320
_THIN = 0.3
"""The U-Net works at half the size, so it needs thicker objects than perceptrons do."""


@dataclass
class DeepLearner:
    config: Config
    checkpoint: str
    classes: Classes
    monitor: Monitor
    progress: Progress

    @property
    def _steps(self) -> int:
        return self.config.steps or (_QUICK_STEPS if self.config.quick else _STEPS)

    def learn(self, pictures: Sequence[Statistics], local: Plan) -> LearnedClassifier:
        """It takes over what validation chose for the `local` classifier's plan, but the scale."""
        from segcli.classifiers.unet import UNet
        from segcli.training.classifier.deep.crops import Cropper

        pictures, config, is_photos = self._affordable(pictures), self.config, bool(local.pixels)
        if config.separate:
            plan = plan_for_objects(pictures, is_photos, _LEAST_SIDE, _THIN)
        else:
            plan = choose_plan(pictures, _ROUNDING, is_photos, _LEAST_SIDE)
        plan = Choices.of(local).applied(plan, pictures)
        patch = patch_for(usual_side(plan, pictures))
        splits, fold = held_splits(pictures, config.mixed)
        rarity = target_rarity(pictures, plan)
        copier = Copier(plan, patch, self.checkpoint, rarity, config.seed)
        count = (_QUICK_COPIES if config.quick else _COPIES) // len(pictures)
        copies = [
            copy
            for split in self.monitor.track(splits, len(splits), "Running DINOv2")
            for copy in copier.copies(split, fold, min(count, _MOST_OF_ONE) or 1)
        ]
        features, outputs = copies[0].features.shape[-1], plan.outputs(self.classes.count)
        build = partial(UNet, features, outputs, len(plan.bands or ()))
        cropper = partial(Cropper, rarity=rarity, plan=plan)
        early, last, curve = self._train(copies, build, cropper, torch_device())
        signature = dino.signature(self.checkpoint)
        halfway = DeepClassifier(self.classes.names, plan, self.checkpoint, signature, patch, early)
        return self._learned(
            replace(halfway, weights=compact(last)), halfway, pictures, splits, fold, curve
        )

    def _learned(
        self,
        finished: PixelClassifier,
        halfway: PixelClassifier,
        pictures: Sequence[Statistics],
        splits: Sequence[Split],
        fold: int,
        curve: Sequence[float],
    ) -> LearnedClassifier:
        return LearnedClassifier(
            finished,
            [each.example.name for each in pictures],
            [each.held_out(halfway) for each in splits if each.fold == fold],
            in_blocks=len(pictures) < LEAST_PICTURES,
            has_strokes=any(each.is_stroked for each in pictures),
            curve=curve,
        )

    def _affordable(self, pictures: Sequence[Statistics]) -> Sequence[Statistics]:
        most = max(self._steps // _STEPS_A_PICTURE, _COPIES)
        if len(pictures) <= most:
            return pictures
        self.monitor.note(
            f"Learning the look from {most} of the {len(pictures)} pictures; "
            f"--steps {len(pictures) * _STEPS_A_PICTURE} would take them all."
        )
        return [pictures[number * len(pictures) // most] for number in range(most)]

    def _train(
        self,
        copies: Sequence[Copy],
        build: Callable[[], Any],
        cropper_of: Callable[..., Any],
        device: Any,
    ) -> tuple[dict[str, Floats], dict[str, Floats], list[float]]:
        """The weights before it saw the held-out labels, those at the end, and each step's loss."""
        from segcli.training.classifier.deep.descent import Descent

        steps, seed, state = self._steps, self.config.seed, self.progress.network
        descent = Descent(copies, build, steps, seed, device)
        if state:
            descent.restore(state)
        early, turn, first = state.get("early", {}), int(_EARLY * steps), len(descent.losses)
        before, after = (
            cropper_of(each, rng=np.random.default_rng([seed, 6]))
            for each in ([copy._replace(classes=copy.early_classes) for copy in copies], copies)
        )
        self.monitor.note(f"Training the network on {device.type}: {steps - first} steps to go.")
        for step in self.monitor.track(range(first, steps), steps - first, "Training the network"):
            if step == turn:
                early = descent.average.arrays()
            cropper = before if step < turn else after
            # The seed depends on the step alone, so that a resumed run draws the same.
            descent.step(cropper.batch(np.random.default_rng([seed, 7, step])))
            if (steps - 1 - step) % _STEPS_BETWEEN_SAVES == 0:
                self.progress.keep(descent.state() | {"early": early})
        return early, descent.average.arrays(), descent.losses


def held_splits(pictures: Sequence[Statistics], mixed: str) -> tuple[list[Split], int]:
    """Deal the folds, and choose the one to hold out: its classes are most like the others'."""
    if len(pictures) < LEAST_PICTURES:
        return deal(pictures, _FOLDS, True, mixed), 0
    count = len(pictures) // int(np.clip(len(pictures) // _FOLDS, _LEAST_HELD, _MOST_HELD))

    def unlikeness(fold: int) -> float:
        held = pictures[fold::count]
        rest = [each for each in pictures if each not in held]
        # With square roots, a rare class that one side lacks counts for much.
        return float(np.linalg.norm(class_shares(held) ** 0.5 - class_shares(rest) ** 0.5))

    return deal(pictures, count, False, mixed), min(range(count), key=unlikeness)


def compact(weights: dict[str, Floats]) -> dict[str, Floats]:
    """Nearly all the numbers are in kernels, which lose nothing by half precision."""
    return {name: w.astype(np.float16) if w.ndim > 1 else w for name, w in weights.items()}
