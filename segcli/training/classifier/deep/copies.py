"""Showing DINOv2 each labelled picture a few times, turned and zoomed, before training begins."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segcli.arrays import VOID, ClassMap, Floats, Generator, Shape
from segcli.classifiers import dino
from segcli.classifiers.patches import MOST_PATCHES, TILE_PATCHES
from segcli.imaging.bands import as_rgb
from segcli.imaging.resize import resize_labels
from segcli.imaging.sampling import crop
from segcli.plan.plan import Plan
from segcli.training.classifier.folds import Split
from segcli.training.classifier.targets import targets_of
from segcli.training.examples import rng_for

_ZOOM = 0.25
"""The widest spread of the zoom, as a logarithm."""


class Copy(NamedTuple):
    """A picture at the working size, or a tile of a large one. Its arrays cover the same area."""

    colours: Floats
    """They have the shape (height, width, channels)."""
    features: Floats
    """DINOv2's patches have the shape (rows, columns, channels). A stack has none."""
    classes: ClassMap
    early_classes: ClassMap
    """The network may see these from the start, since the held-out labels are void in them."""


@dataclass(frozen=True, eq=False)
class Copier:
    plan: Plan
    patch: float
    checkpoint: str
    rarity: Floats
    seed: int

    def copies(self, split: Split, held_fold: int, count: int) -> Iterator[Copy]:
        view, rng = split.example.view(), rng_for(split.example, self.seed, 5)
        image = self.plan.prepare(view)
        classes, shape = targets_of(split.example, view, self.plan, split.mixed), image.shape
        early = np.where(resize_labels(split.folds(), shape) == held_fold, np.uint8(VOID), classes)
        is_whole = max(shape) <= self.patch * MOST_PATCHES
        side = max(shape) if is_whole else round(self.patch * TILE_PATCHES)
        for number in range(count):
            window = crop(classes, self.rarity, side, rng)
            colours = image.colours(window)
            features = self._features(as_rgb(colours), number, rng)
            kept = np.moveaxis(colours, 0, 2).astype(np.float16, "C")
            yield Copy(kept, features, classes[window].copy(), early[window].copy())

    def _features(self, colours: Floats, number: int, rng: Generator) -> Floats:
        """Encode a turned picture, and turn the features back. The first copy is not turned."""
        turns = number % (2 if self.plan.pixels else 8)  # A photo is only mirrored.
        rows, columns = (slice(None, None, -1 if turns & bit else 1) for bit in (2, 1))
        order = (1, 0, 2) if turns & 4 else (0, 1, 2)
        turned = np.moveaxis(np.moveaxis(colours, 0, 2)[rows, columns].transpose(order), 2, 0)
        patch = self.patch * np.exp(rng.uniform(-_ZOOM, _ZOOM) * (number > 1))
        grid: Shape = tuple(max(1, round(side / patch)) for side in turned.shape[1:])
        features = dino.patch_features(np.ascontiguousarray(turned), grid, self.checkpoint)
        return np.ascontiguousarray(dino.middle_and_last(features).transpose(order)[rows, columns])
