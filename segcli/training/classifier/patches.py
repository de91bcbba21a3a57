"""Drawing labelled patches to learn from, on mirrored and zoomed copies of a picture's tiles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segcli.arrays import VOID, Bools, ClassMap, Floats, Generator, Ints, Shape, Window
from segcli.classifiers import dino
from segcli.classifiers.patches import OVERLAP, Tile, rgb_of, tiles_of
from segcli.classifiers.probe import QUARTERS, with_surroundings
from segcli.imaging.classes import histogram
from segcli.imaging.resize import resize_labels
from segcli.plan.plan import Plan
from segcli.training.classifier.folds import Split
from segcli.training.classifier.targets import targets_of
from segcli.training.examples import rng_for

_ZOOMS = -0.2, 0.1
"""The range of a copy's zoom, as a logarithm."""
_POINTS = 8
"""A quarter's labels are counted at so many points a side."""
_RIM = OVERLAP + 4
"""So many patches in from a tile's end, the classifier needs nothing of the next tile."""


class Patches(NamedTuple):
    features: Floats
    """They have the shape (patches, features)."""
    targets: Floats
    """(patches, quarters, outputs): the share of each quarter that each target fills."""
    folds: ClassMap
    """They have the shape (patches, quarters)."""
    is_mirrored: Bools

    @classmethod
    def joined(cls, parts: Sequence["Patches"]) -> "Patches":
        return cls(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    def some(self, rows: Bools | Ints) -> "Patches":
        return Patches._make(each[rows] for each in self)


@dataclass(frozen=True, eq=False)
class PatchSampler:
    """Draws up to so many `patches` of a picture, from so many `tiles` and `copies` of each.

    A tile's first copy is just what the classifier will ask for, so that it is cached from then on.
    """

    plan: Plan
    checkpoint: str
    patch: float
    rarity: Floats
    outputs: int
    patches: int
    tiles: int
    copies: int
    seed: int

    def __call__(self, split: Split) -> tuple[Patches, Window]:
        """Also give a window that only the first of those tiles covers."""
        view, rng = split.example.view(), rng_for(split.example, self.seed, 9)
        image, parts = self.plan.prepare(view), list[Patches]()
        own = targets_of(split.example, view, self.plan, split.mixed), split.folds()
        shape, is_stack = image.shape[-2:], len(image.shape) == 3
        targets, folds = (resize_labels(each, image.shape).reshape(-1, *shape) for each in own)
        places = self._places(targets, rng)
        wanted = round(self.patches / math.prod(places[0][1].grid))
        for number in range(min(max(wanted, 1), self.tiles, self.copies * len(places))):
            copy, (z, tile) = number // len(places), places[number % len(places)]
            flat = image.slices(range(z, z + 1))[0] if is_stack else image
            planes = rgb_of(flat, tile.window), targets[z][tile.window], folds[z][tile.window]
            parts.append(self._copy(planes, tile.grid, copy, rng))
        drawn, (z, tile) = Patches.joined(parts), places[0]
        window = (slice(z, z + 1),) * is_stack + (*self._middle(tile, shape),)
        return drawn.some(rng.permutation(len(drawn.folds))[: self.patches]), window

    def _places(self, targets: ClassMap, rng: Generator) -> list[tuple[int, Tile]]:
        """The slices and tiles of some labels, where rare classes come up more often."""
        tiles = tiles_of(targets.shape[1:], self.patch)
        places = [(z, tile) for z in range(len(targets)) for tile in tiles]
        odds = np.array([self.rarity @ histogram(targets[z][tile.window]) for z, tile in places])
        if not (count := min(int(np.count_nonzero(odds)), self.tiles)):
            return places[:1]
        return [places[n] for n in rng.choice(len(places), count, False, odds / odds.sum())]

    def _copy(
        self, planes: Sequence[np.ndarray], grid: Shape, copy: int, rng: Generator
    ) -> Patches:
        """Every other copy is mirrored, and all but the first two are zoomed."""
        zooms, step = np.exp(rng.uniform(*_ZOOMS, 2) * (copy > 1)), -1 if copy % 2 else 1
        grid = tuple(max(1, round(side)) for side in zooms * grid)
        colours, targets, folds = (np.ascontiguousarray(each[..., ::step]) for each in planes)
        features = with_surroundings(dino.patch_features(colours, grid, self.checkpoint))
        quarters = tuple(np.multiply(grid, QUARTERS).tolist())
        found = Patches(
            features.reshape(math.prod(grid), -1).astype(np.float16),
            _by_patch(_shares(targets, quarters, self.outputs), grid),
            _by_patch(resize_labels(folds, quarters), grid)[..., 0],
            np.full(math.prod(grid), step < 0),
        )
        return found.some(np.flatnonzero(found.targets.any(axis=(1, 2))))

    def _middle(self, tile: Tile, shape: Shape) -> Iterator[slice]:
        for (start, stop, _), side in zip(tile, shape, strict=True):
            first, last = (math.ceil(_RIM * self.patch) * each for each in (start > 0, stop < side))
            yield slice(start + first, max(stop - last, start + first + 1))


def _shares(targets: ClassMap, cells: Shape, outputs: int) -> Floats:
    """(*cells, outputs): the share of each cell of an even grid that each target fills."""
    fine = resize_labels(targets, tuple(_POINTS * side for side in cells))
    down, across = (np.arange(side) // _POINTS for side in fine.shape)
    index = (down[:, None] * cells[1] + across) * outputs + fine
    counts = np.bincount(index[fine != VOID], minlength=math.prod(cells) * outputs)
    return (counts / _POINTS**2).astype(np.float32).reshape(*cells, outputs)


def _by_patch(quarters: np.ndarray, grid: Shape) -> np.ndarray:
    """Rearrange a map of the quarters as (patches, quarters, channels)."""
    split = quarters.reshape(grid[0], QUARTERS[0], grid[1], QUARTERS[1], -1).swapaxes(1, 2)
    return split.reshape(math.prod(grid), math.prod(QUARTERS), -1)
