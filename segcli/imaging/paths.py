"""Shortest paths along a grid's edges, from each of its pixels to the closest of some sources.

SciPy has these too, but its import would add half to the time of one picture from a cold start.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints
from segcli.imaging.grid import Grid

FAR = 1e3
"""No distance is reported as greater than this."""
_LARGE_FRONT = 700
"""If more pixels than this have changed, the further ones wait, as they will soon change again."""


@dataclass(frozen=True, eq=False)
class PathGraph:
    """Both arrays are (pixels, 8), in the order of `Grid.pixels`. A missing edge costs infinity."""

    neighbours: Ints
    costs: Floats

    @classmethod
    def of(cls, grid: Grid, costs: Floats) -> Self:
        shape, (first, second) = (len(grid.pixels), 8), grid.ends
        graph = cls(np.zeros(shape, np.intp), np.full(shape, np.inf))
        direction = grid.angles // 45 + 1
        for here, there, way in ((first, second, direction), (second, first, direction + 4)):
            places = 8 * here + way
            graph.neighbours.ravel()[places], graph.costs.ravel()[places] = there, costs
        return graph

    def distances(self, sources: Bools, limit: float = FAR) -> Floats:
        """Run Bellman-Ford, relaxing at once the edges of all the pixels that have come closer."""
        distance, relaxed_at = np.where(sources, 0.0, limit), np.full(len(sources), limit, float)
        while len(front := (distance < relaxed_at).nonzero()[0]):
            reached = distance.take(front)
            if len(front) > _LARGE_FRONT:
                nearer = (reached <= max(reached.mean(), reached.min())).nonzero()[0]
                front, reached = front.take(nearer), reached.take(nearer)
            relaxed_at[front] = reached
            offers = self.costs.take(front, axis=0)
            offers += reached[:, None]
            np.minimum.at(distance, self.neighbours.take(front, axis=0).ravel(), offers.ravel())
        return distance

    def next_steps(self, distance: Floats) -> Ints:
        """Return the next pixel on each one's path. A source or an unreached pixel gets itself."""
        own, closer = np.arange(len(distance)), distance.take(self.neighbours)
        # Saved models rely on Dijkstra's tie-break: of two equal paths, take the closer pixel's.
        np.putmask(closer, closer + self.costs > distance[:, None], np.inf)
        best = 8 * own + closer.argmin(axis=1)
        return np.where(closer.take(best) < distance, self.neighbours.take(best), own)
