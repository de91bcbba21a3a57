"""From labelled stacks to a U-Net in three dimensions, in the same run as for flat pictures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from segcli.arrays import VOID, Floats
from segcli.classifiers.deep_stack import LEVELS, DeepStack
from segcli.classifiers.pytorch import torch_device
from segcli.imaging.resize import resize_labels
from segcli.imaging.sampling import crop
from segcli.plan.plan import Plan
from segcli.training.classifier.deep.copies import Copy
from segcli.training.classifier.deep.learner import DeepLearner, compact, held_splits
from segcli.training.classifier.folds import Split
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.statistics import Statistics
from segcli.training.classifier.targets import target_rarity, targets_of
from segcli.training.examples import rng_for

_BOX, _VOXELS = (96, 192, 192), 120_000_000
"""A larger stack is kept as boxes of this size, of which all stacks share so many voxels."""
_UNRELATED = 8
"""Slices that did better one by one are taken to lie at least so many pixels apart."""


class StackLearner(DeepLearner):
    def learn(self, pictures: Sequence[Statistics], plan: Plan) -> LearnedClassifier:
        """The plan is that of the local classifier, whose pilots have chosen it."""
        device, pictures = torch_device(), self._affordable(pictures)
        from segcli.classifiers.unet import StackUNet
        from segcli.training.classifier.deep.stack_crops import StackCropper

        splits, fold = held_splits(pictures, self.config.mixed)
        rarity, flat = target_rarity(pictures, plan), _flat_levels(plan, pictures)
        copies = [
            copy
            for split in self.monitor.track(splits, len(splits), "Preparing")
            for copy in self._copies(plan, split, fold, rarity, _VOXELS // len(splits))
        ]
        build = partial(
            StackUNet, copies[0].colours.shape[-1], plan.outputs(self.classes.count), flat
        )
        cropper = partial(StackCropper, rarity=rarity, plan=plan, flat_levels=flat)
        early, last, curve = self._train(copies, build, cropper, device)
        halfway = DeepStack(self.classes.names, plan, flat, early)
        return self._learned(
            replace(halfway, weights=compact(last)), halfway, pictures, splits, fold, curve
        )

    def _copies(
        self, plan: Plan, split: Split, held_fold: int, rarity: Floats, voxels: int
    ) -> Iterator[Copy]:
        view, rng = split.example.view(), rng_for(split.example, self.config.seed, 5)
        image, classes = plan.prepare(view), targets_of(split.example, view, plan, split.mixed)
        is_held = resize_labels(split.folds(), image.shape) == held_fold
        box = math.prod(map(min, _BOX, image.shape))
        count = -(-min(classes.size, voxels // image.values.shape[-1]) // box)
        for window in (crop(classes, rarity, _BOX, rng) for _ in range(count)):
            colours, own = np.moveaxis(image.colours(window), 0, -1), classes[window].copy()
            early = np.where(is_held[window], np.uint8(VOID), own)
            yield Copy(colours.astype(np.float16, "C"), np.zeros((0, 0, 0)), own, early)


def _flat_levels(plan: Plan, pictures: Sequence[Statistics]) -> int:
    """As in nnU-Net, slices are pooled only once the pixels have grown as large as they are."""
    known = [plan.zoom * own for each in pictures if (own := each.measures.geometry.thickness)]
    thickness = plan.thickness or max(float(np.median(known or [_UNRELATED])), 2)
    return min(round(math.log2(thickness)), LEVELS)
