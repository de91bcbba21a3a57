"""Joining a deep classifier to a local one, as far as held-out pictures favour that."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from segcli.arrays import VOID, Floats
from segcli.classifiers.blend import Blend, blended
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.imaging.sampling import crop, rarity_of
from segcli.training.classifier.folds import HeldOut
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.targets import targets_of

_SHARES = (0.0, 0.25, 0.5)
"""The held-out network is only half trained, so a higher share would wrong the finished one."""
_SIDES = {2: 512, 3: 64}


def with_local(deep: LearnedClassifier, local: LearnedClassifier) -> LearnedClassifier:
    """Both have learned for one plan. Perceptrons help with cells, but not with people."""
    unseen = {each.example.name: each.classifier for each in local.held_out}
    losses = sum(_losses(each, unseen[each.example.name]) for each in deep.held_out)
    if not (share := _SHARES[int(np.argmin(losses))]):
        return deep

    def joined(network: PixelClassifier, other: PixelClassifier) -> Blend:
        field: dict[str, Any] = {"local" if other.plan.objects else "perceptrons": other}
        return replace(cast(Blend, network), **field, local_share=share)

    held_out = [
        each._replace(classifier=joined(each.classifier, unseen[each.example.name]))
        for each in deep.held_out
    ]
    return replace(deep, classifier=joined(deep.classifier, local.classifier), held_out=held_out)


def _losses(picture: HeldOut, local: PixelClassifier) -> Floats:
    """For each share, the cross-entropy of the targets in a part of the picture."""
    view, plan = picture.example.view(), picture.classifier.plan
    zones, image = targets_of(picture.example, view, plan), plan.prepare(view)
    window = crop(
        zones, rarity_of(np.ones(local.outputs)), _SIDES[zones.ndim], np.random.default_rng(0)
    )
    known = zones[window] != VOID
    own, other = (e.in_window(image, window)[:, known] for e in (picture.classifier, local))
    true = zones[window][known], np.arange(np.count_nonzero(known))
    return np.array([-np.log(blended(own, other, share)[true]).sum() for share in _SHARES])
