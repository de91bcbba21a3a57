"""Showing DINOv2 each labelled picture a few times, turned and zoomed, before training begins."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from segcli.arrays import ClassMap, Floats, Shape
from segcli.classifiers import dino
from segcli.imaging.resize import resize_labels
from segcli.plan.plan import Plan
from segcli.training.classifier.pixels import crop
from segcli.training.deep.holdout import without_blocks
from segcli.training.examples import Example, rng_for, valid_classes

_ZOOM = 0.25  # the widest spread, as a logarithm


class Copy(NamedTuple):
    """A picture at the working size, or a tile of a large one. Its arrays cover the same area."""

    colours: Floats
    """(height, width, 3)."""
    features: Floats
    """(rows, columns, channels) of DINOv2's patches."""
    classes: ClassMap
    early_classes: ClassMap
    """Those that the network may see from the start. The others are void."""


@dataclass(frozen=True, eq=False)
class Copier:
    plan: Plan
    patch: float
    checkpoint: str
    rarity: Floats
    """How eagerly each of the 256 values is sought."""
    mixed: str
    seed: int

    def copies(self, example: Example, count: int, in_blocks: bool) -> Iterator[Copy]:
        view, rng = example.view(), rng_for(example, self.seed, 5)
        shape, whole = self.plan.shape(view.shape), valid_classes(example, view, self.mixed)
        classes = resize_labels(whole, shape)
        early = resize_labels(without_blocks(whole), shape) if in_blocks else classes
        is_whole = max(shape) <= self.patch * dino.MOST_PATCHES
        side = max(shape) if is_whole else round(self.patch * dino.TILE_PATCHES)
        for number in range(count):
            window = crop(classes, self.rarity, side, rng)
            colours = self.plan.colours(view, window)
            features = self._features(colours, number, rng)
            kept = np.moveaxis(colours, 0, 2).astype(np.float16, "C")
            yield Copy(kept, features, classes[window].copy(), early[window].copy())

    def _features(self, colours: Floats, number: int, rng: Generator) -> Floats:
        """Of a turned picture, and turned back. The first copy's are those of prediction."""
        turns = number % (2 if self.plan.pixels else 8)  # a photo is only mirrored
        rows, columns = (slice(None, None, -1 if turns & bit else 1) for bit in (2, 1))
        order = (1, 0, 2) if turns & 4 else (0, 1, 2)
        turned = np.moveaxis(np.moveaxis(colours, 0, 2)[rows, columns].transpose(order), 2, 0)
        patch = self.patch * np.exp(rng.uniform(-_ZOOM, _ZOOM) * (number > 1))
        grid: Shape = tuple(max(1, round(side / patch)) for side in turned.shape[1:])
        features = dino.patch_features(np.ascontiguousarray(turned), grid, self.checkpoint)
        return np.ascontiguousarray(features.transpose(order)[rows, columns])
