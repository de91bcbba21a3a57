"""What a classifier learns to say of each pixel: its class or, among objects, its zone."""

from collections.abc import Sequence

import numpy as np

from segcli.arrays import ClassMap, Floats
from segcli.imaging.components import numbered_components
from segcli.imaging.resize import resize_labels
from segcli.imaging.sampling import rarity_of
from segcli.imaging.view import View
from segcli.imaging.zones import CONTACT, FAR, INNER, NEAR, zone_count, zones_of
from segcli.plan.plan import Plan
from segcli.training.classifier.statistics import Statistics, class_shares
from segcli.training.examples import Example, valid_classes

_ZONES_A_CLASS = 6
"""A zone is drawn as eagerly as a class would be that had this fraction of its class's area."""


def targets_of(example: Example, view: View, plan: Plan, mixed: str = "ignore") -> ClassMap:
    """At the working size, with void where there is nothing to learn."""
    classes, shape = (
        valid_classes(example, view, mixed),
        plan.shape(view.shape, view.image.geometry),
    )
    if not plan.objects:
        return resize_labels(classes, shape)
    numbers = example.numbers(view.shape)
    numbers = numbered_components(classes) if numbers is None else numbers.astype(np.int32)
    thickness = plan.thickness_of(view.image) or 1.0
    return zones_of(resize_labels(classes, shape), resize_labels(numbers, shape), thickness)


def target_rarity(pictures: Sequence[Statistics], plan: Plan) -> Floats:
    """How eagerly each target is drawn. Both sides of an outline are drawn alike."""
    shares = class_shares(pictures)
    if not plan.objects:
        return rarity_of(shares)
    zones = np.empty(zone_count(len(shares)))
    zones[FAR], zones[NEAR:INNER] = max(shares[0], 0.1), shares[1:].sum() / _ZONES_A_CLASS
    zones[INNER:] = shares[1:].repeat(2) / _ZONES_A_CLASS
    zones[CONTACT] /= 4
    return rarity_of(zones)
