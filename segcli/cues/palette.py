"""Kernel densities of colour, near each pixel or over the whole scene.

The scene is reduced once to a histogram over palette entries and cells of the picture. After that
a colour model of any set of pixels is a few small matrix products, so refitting is nearly free.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints
from segcli.cues.scene import Scene
from segcli.imaging.grid import cells_of
from segcli.imaging.mixture import k_means, nearest

_REACH_UNITS = 32
"""The scene's longer side is this many units of reach."""


@dataclass(frozen=True, eq=False)
class Palette:
    """The colours of a scene, rounded to a few entries. `kernel` says how alike two entries are.

    The pixels in `samples` are counted, at their `sample_bins` in a histogram of (cells, entries).
    Densities are needed only in the `open_cells`, which hold a node. `node_cells` gives the place
    of each node's cell among those, and `node_entries` gives its entry.
    """

    kernel: Floats
    cells: tuple[int, int]
    cells_per_reach: float
    samples: Ints
    sample_bins: Ints
    open_cells: Ints
    node_cells: Ints
    node_entries: Ints

    @classmethod
    def of(cls, scene: Scene, values_at: Callable[[Ints], Floats]) -> Self:
        """`values_at` returns the colours of the given pixels, as (channels, pixels)."""
        nodes, (height, width) = scene.grid.nodes, scene.shape
        samples, detail = _samples(scene), scene.detail
        at_samples, at_nodes = values_at(samples), values_at(nodes)
        shares = _thin(at_nodes, detail.samples // 6), _thin(at_samples, detail.samples * 7 // 120)
        entries, kernel = _quantise(np.hstack(shares), detail.colours)
        found = nearest(entries, at_samples)
        node_entries = (
            found[nodes] if len(samples) == height * width else nearest(entries, at_nodes)
        )
        side = -(-max(height, width) // detail.cells)
        node_cells, cells = cells_of(nodes, scene.shape, side)
        is_open = np.bincount(node_cells) > 0
        return cls(
            kernel,
            cells,
            cells_per_reach=detail.cells / _REACH_UNITS,
            samples=samples,
            sample_bins=cells_of(samples, scene.shape, side)[0] * detail.colours + found,
            open_cells=np.flatnonzero(is_open),
            node_cells=(is_open.cumsum() - 1).take(node_cells),
            node_entries=node_entries,
        )

    def log_odds(
        self, front: Floats | Bools, back: Floats | Bools, reach: float | None = None
    ) -> Floats:
        """Return log p(colour | front) − log p(colour | back) at the nodes, given two weight maps.

        A sample counts by exp(−distance / reach), in cells. Each density is normalised where it
        is read, so merely being closer to one side is no evidence for it.
        """
        sides = [side.take(self.samples) for side in (front, back)]
        if not all(side.any() for side in sides):
            return np.zeros(len(self.node_cells), np.float32)
        if reach is None:
            for_front, for_back = map(self._density, sides)
            return np.log(for_front / for_back).take(self.node_entries)
        for_front, for_back = (
            self._local_density(side, reach * self.cells_per_reach) for side in sides
        )
        return np.log(for_front / for_back)

    def _density(self, weights: Floats | Bools) -> Floats:
        """Return the density of each entry, over the whole scene."""
        counts = np.bincount(self._sample_entries, weights, len(self.kernel)).astype(np.float32)
        density: Floats = self.kernel @ counts / (counts.sum() + 1e-20) + 1e-5
        return density

    def _local_density(self, weights: Floats | Bools, reach: float) -> Floats:
        """Return the density of each node's colour, among the samples near it."""
        rows, columns = self.cells
        counts = np.zeros(rows * columns * len(self.kernel), np.float32)
        np.add.at(counts, self.sample_bins, weights.astype(np.float32, copy=False))
        near = _falloff(rows, reach) @ counts.reshape(rows, -1)
        near = _falloff(columns, reach) @ near.reshape(rows, columns, len(self.kernel))
        near = near.reshape(-1, len(self.kernel)).take(self.open_cells, axis=0)
        totals = (near @ np.ones(len(self.kernel), np.float32) + 1e-20).take(self.node_cells)
        density: Floats = (near @ self.kernel).take(self._node_bins) / totals + 1e-5
        return density

    @cached_property
    def _sample_entries(self) -> Ints:
        return self.sample_bins % len(self.kernel)

    @cached_property
    def _node_bins(self) -> Ints:
        return self.node_cells * len(self.kernel) + self.node_entries


def _samples(scene: Scene) -> Ints:
    """Choose a lattice of pixels or, in a coarse scene where a click is one pixel, all of them."""
    (height, width), surplus = scene.shape, scene.marks.size / scene.detail.samples
    step = 1 if surplus <= 6 else round(surplus**0.5 * 0.8)
    lattice: Ints = np.arange(0, height, step)[:, None] * width + np.arange(0, width, step)
    return lattice.ravel()


def _thin(points: Floats, count: int) -> Floats:
    return points[:, :: points.shape[1] // count + 1]


def _quantise(points: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the entries and their kernel, which is as wide as the error of rounding to them."""
    entries = k_means(points, count, rounds=3)
    errors = ((points - entries.take(nearest(entries, points), axis=1)) ** 2).sum(axis=0)
    bandwidth = np.sqrt(errors.mean()) + 0.3
    distances = sum(np.subtract.outer(channel, channel) ** 2 for channel in entries)
    # With heavy tails, a colour that neither side has goes to the side with the closer ones.
    return entries, (1 + distances / bandwidth**2) ** -2.5


@lru_cache
def _falloff(cells: int, reach: float) -> Floats:
    places = np.arange(cells, dtype=np.float32)
    weights: Floats = np.exp(-np.minimum(np.abs(places[:, None] - places) / reach, 20))
    return weights
