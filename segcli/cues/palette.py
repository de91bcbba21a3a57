"""Kernel densities of colour, near each pixel or over the whole scene.

The scene is reduced once to a histogram over palette entries and cells of the picture. After that
a colour model of any set of pixels is a few small matrix products, so refitting is nearly free.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints
from segcli.cues.scene import Scene
from segcli.imaging.mixture import k_means, nearest

_ENTRIES, _CELLS, _SAMPLES = 96, 32, 12_000


@dataclass(frozen=True, eq=False)
class Palette:
    kernel: Floats
    """(entries, entries): how alike two entries are."""
    cells: tuple[int, int]
    samples: Ints
    """The pixels that are counted."""
    sample_bins: Ints
    node_bins: Ints

    @classmethod
    def of(cls, scene: Scene, values: Floats) -> Self:
        """`values` is (channels, pixels)."""
        nodes, (height, width) = scene.grid.nodes, scene.shape
        samples = _samples(scene)
        training = np.concatenate([_thin(nodes, 2000), _thin(samples, 700)])
        entries, kernel = _quantise(values.take(training, axis=1))
        cell = -(-max(height, width) // _CELLS)
        cells = (-(-height // cell), -(-width // cell))

        def bins(pixels: Ints) -> Ints:
            row, column = np.divmod(pixels.astype(np.int32), np.int32(width))
            entry = nearest(entries, values.take(pixels, axis=1))
            index: Ints = (entry * cells[0] + row // cell) * cells[1] + column // cell
            return index

        sample_bins = bins(samples)
        node_bins = sample_bins[nodes] if len(samples) == height * width else bins(nodes)
        return cls(kernel, cells, samples, sample_bins, node_bins)

    def log_odds(
        self, front: Floats | Bools, back: Floats | Bools, reach: float | None = None
    ) -> Floats:
        """log p(colour | front) − log p(colour | back) at the nodes, from two maps of weights.

        A sample counts by exp(−distance / reach), in cells. Each density is normalised where it
        is read, so merely being closer to one side is no evidence for it.
        """
        sides = [side.take(self.samples) for side in (front, back)]
        if not all(side.any() for side in sides):
            return np.zeros(len(self.node_bins), np.float32)
        odds = np.log(self._density(sides[0], reach) / self._density(sides[1], reach))
        per_entry = self.cells[0] * self.cells[1] if reach is None else 1
        return odds.take(self.node_bins // per_entry)

    def _density(self, weights: Floats | Bools, reach: float | None) -> Floats:
        entries, (rows, columns) = len(self.kernel), self.cells
        counts = np.bincount(self.sample_bins, weights, entries * rows * columns)
        grid: Floats = counts.astype(np.float32).reshape(entries, rows, columns)
        if reach is None:
            grid = grid.sum(axis=(1, 2))
        else:
            grid = _falloff(rows, reach) @ grid @ _falloff(columns, reach)
        grid = grid.reshape(entries, -1)
        density: Floats = self.kernel @ grid / (grid.sum(axis=0) + 1e-20) + 1e-5
        return density


def _samples(scene: Scene) -> Ints:
    """Every pixel of a coarse scene, where a click is one; else a lattice."""
    height, width = scene.shape
    step = 1 if height * width <= 6 * _SAMPLES else round((height * width / _SAMPLES) ** 0.5 * 0.8)
    lattice: Ints = np.arange(0, height, step)[:, None] * width + np.arange(0, width, step)
    return lattice.ravel()


def _thin(pixels: Ints, count: int) -> Ints:
    return pixels[:: len(pixels) // count + 1]


def _quantise(points: Floats) -> tuple[Floats, Floats]:
    """The entries and their kernel, as wide as the error of rounding to them."""
    entries = k_means(points, _ENTRIES, rounds=3)
    errors = ((points - entries[:, nearest(entries, points)]) ** 2).sum(axis=0)
    bandwidth = np.sqrt(errors.mean()) + 0.3
    distances = ((entries[:, :, None] - entries[:, None]) ** 2).sum(axis=0)
    # Heavy tails: a colour that neither side has still goes to the side with the closer ones.
    return entries, (1 + distances / bandwidth**2) ** -2.5


def _falloff(cells: int, reach: float) -> Floats:
    places = np.arange(cells, dtype=np.float32)
    weights: Floats = np.exp(-np.minimum(np.abs(places[:, None] - places) / reach, 20))
    return weights
