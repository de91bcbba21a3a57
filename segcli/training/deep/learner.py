"""From labelled pictures to a deep look, in one run of training.

The cut must learn from logits of labels that the network never saw. So some are kept from it for
the first part of the run, and what it was at the end of that part stands in for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from segcli.arrays import VOID, Floats
from segcli.classifiers import dino
from segcli.classifiers.deep import DeepClassifier
from segcli.imaging.class_list import Classes
from segcli.plan.plan import Plan
from segcli.training.classifier.learned import LearnedClassifier, Unseen
from segcli.training.classifier.pixels import rarity_of
from segcli.training.classifier.survey import Survey, choose_framing, class_shares
from segcli.training.config import Config
from segcli.training.deep.copies import Copier, Copy
from segcli.training.deep.holdout import LEAST_PICTURES, InBlocks, held_pictures
from segcli.training.progress import Progress
from segcli.workers.monitor import Monitor

_STEPS, _QUICK_STEPS, _STEPS_BETWEEN_SAVES = 3000, 300, 100
_EARLY = 0.5
"""The share of the steps that go by before the held-out labels join the others."""
_COPIES, _QUICK_COPIES, _MOST_OF_ONE = 80, 20, 8
_STEPS_A_PICTURE = 20
"""Of more pictures than that allows, only some are learned from, which bounds time and memory."""
_ROUNDING, _LEAST_SIDE = 0.02, 320
_PATCHES, _LEAST_PATCH, _MOST_PATCH = 32, 8.0, 16.0
"""Along a usual picture's side, if that leaves a patch between these numbers of pixels."""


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

    def learn(self, surveys: Sequence[Survey], is_photos: bool) -> LearnedClassifier:
        surveys = self._affordable(surveys)
        plan = choose_framing(surveys, _ROUNDING, is_photos, _LEAST_SIDE)
        side = np.median([np.prod(plan.shape(each.shape)) ** 0.5 for each in surveys])
        patch = round(float(np.clip(side / _PATCHES, _LEAST_PATCH, _MOST_PATCH)), 2)
        in_blocks = len(surveys) < LEAST_PICTURES
        held = [] if in_blocks else held_pictures(surveys)
        rarity = rarity_of(class_shares(surveys))
        copies = self._copies(surveys, held, plan, patch, rarity)
        early, last, curve = self._train(copies, rarity, is_photos)
        signature = dino.signature(self.checkpoint)
        look = partial(DeepClassifier, self.classes.names, plan, self.checkpoint, signature, patch)
        stand_in = look(early)
        unseen = [Unseen(each.example, each.shape, stand_in) for each in held or surveys]
        if in_blocks:
            blocks = partial(InBlocks, mixed=self.config.mixed)
            unseen = [
                each._replace(example=blocks(each.example), is_whole=False) for each in unseen
            ]
        return LearnedClassifier(look(_compact(last)), surveys, unseen, in_blocks, curve=curve)

    def _affordable(self, surveys: Sequence[Survey]) -> Sequence[Survey]:
        most = max(self._steps // _STEPS_A_PICTURE, _COPIES)
        if len(surveys) <= most:
            return surveys
        self.monitor.note(
            f"Learning the look from {most} of the {len(surveys)} pictures; "
            f"--steps {len(surveys) * _STEPS_A_PICTURE} would take them all."
        )
        return [surveys[number * len(surveys) // most] for number in range(most)]

    def _copies(
        self,
        surveys: Sequence[Survey],
        held: Sequence[Survey],
        plan: Plan,
        patch: float,
        rarity: Floats,
    ) -> list[Copy]:
        config, copies = self.config, []
        copier = Copier(plan, patch, self.checkpoint, rarity, config.mixed, config.seed)
        count = (_QUICK_COPIES if config.quick else _COPIES) // len(surveys)
        for survey in self.monitor.track(surveys, len(surveys), "Running DINOv2"):
            for copy in copier.copies(survey.example, min(count, _MOST_OF_ONE) or 1, not held):
                void = np.full_like(copy.classes, VOID)
                copies.append(copy._replace(early_classes=void) if survey in held else copy)
        return copies

    def _train(
        self, copies: Sequence[Copy], rarity: Floats, is_photos: bool
    ) -> tuple[dict[str, Floats], dict[str, Floats], list[float]]:
        """The weights before it saw the held-out labels, those at the end, and each step's loss."""
        from segcli.training.deep.crops import Cropper
        from segcli.training.deep.descent import Descent

        steps, seed, state = self._steps, self.config.seed, self.progress.network
        device = dino.load_backbone(self.checkpoint).device
        descent = Descent(copies, self.classes.count, steps, seed, device)
        if state:
            descent.restore(state)
        early, turn, first = state.get("early", {}), int(_EARLY * steps), len(descent.losses)
        before, after = (
            Cropper(each, rarity, is_photos, np.random.default_rng([seed, 6]))
            for each in ([copy._replace(classes=copy.early_classes) for copy in copies], copies)
        )
        self.monitor.note(f"Training the network on {device.type}: {steps - first} steps to go.")
        for step in self.monitor.track(range(first, steps), steps - first, "Training the network"):
            if step == turn:
                early = descent.average.arrays()
            # Seeded by the step alone, so that a resumed run draws the same.
            cropper = before if step < turn else after
            descent.step(cropper.batch(np.random.default_rng([seed, 7, step])))
            if (steps - 1 - step) % _STEPS_BETWEEN_SAVES == 0:
                self.progress.keep(descent.state() | {"early": early})
        return early, descent.average.arrays(), descent.losses


def _compact(weights: dict[str, Floats]) -> dict[str, Floats]:
    """Nearly all the numbers are in kernels, which lose nothing by half precision."""
    return {name: w.astype(np.float16) if w.ndim > 1 else w for name, w in weights.items()}
