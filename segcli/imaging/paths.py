"""Cheapest paths along a grid's edges, from each of its pixels to the closest of some sources.

SciPy's Dijkstra gives the same distances, but takes longer to import than a picture takes to cut.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from segcli.arrays import Bools, Floats, Ints
from segcli.imaging.grid import Grid

FAR = 1e3
"""Where distances end."""
_CROWD = 700
"""When more pixels than this have news, the further half wait: theirs is soon outdated."""


@dataclass(frozen=True, eq=False)
class Roads:
    """Pixels are positions in the grid's `pixels`."""

    neighbours: Ints
    """(pixels, 8)."""
    costs: Floats
    """Of the step to each; infinite where there is no edge."""

    @classmethod
    def of(cls, grid: Grid, costs: Floats) -> Self:
        shape, (first, second) = (len(grid.pixels), 8), grid.ends
        roads = cls(np.zeros(shape, np.intp), np.full(shape, np.inf))
        direction = grid.angles // 45 + 1
        for here, there, way in ((first, second, direction), (second, first, direction + 4)):
            places = 8 * here + way
            roads.neighbours.ravel()[places], roads.costs.ravel()[places] = there, costs
        return roads

    def distances(self, sources: Bools, limit: float = FAR) -> Floats:
        """Bellman and Ford's: each pixel that has come closer tells its neighbours, all at once."""
        distance, told = np.where(sources, 0.0, limit), np.full(len(sources), limit, float)
        while len(telling := (distance < told).nonzero()[0]):
            news = distance.take(telling)
            if len(telling) > _CROWD:
                nearer = (news <= max(news.mean(), news.min())).nonzero()[0]
                telling, news = telling.take(nearer), news.take(nearer)
            told[telling] = news
            offers = self.costs.take(telling, axis=0)
            offers += news[:, None]
            np.minimum.at(distance, self.neighbours.take(telling, axis=0).ravel(), offers.ravel())
        return distance

    def next_steps(self, distance: Floats) -> Ints:
        """For each pixel, the next one on its way; at a source, or out of reach, itself."""
        own, closer = np.arange(len(distance)), distance.take(self.neighbours)
        # Of two equal ways Dijkstra takes that through the closer pixel, and saved models do too.
        np.putmask(closer, closer + self.costs > distance[:, None], np.inf)
        best = 8 * own + closer.argmin(axis=1)
        return np.where(closer.take(best) < distance, self.neighbours.take(best), own)
