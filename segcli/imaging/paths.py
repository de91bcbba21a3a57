"""Cheapest paths along a grid's edges, from every pixel to the closest of some sources."""

import numpy as np

from segcli.arrays import Bools, Floats, Ints
from segcli.imaging.grid import Grid

FAR = 1e3
"""Where distances end."""


def cheapest_paths(grid: Grid, costs: Floats, sources: Bools) -> tuple[Floats, Ints]:
    """By Dijkstra's algorithm: each pixel's distance, and the next pixel on its way or itself."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    graph = csr_array((costs, tuple(grid.pairs.astype(np.int32))), shape=(sources.size,) * 2)
    distance, towards, _ = dijkstra(
        graph, False, np.flatnonzero(sources), return_predecessors=True, min_only=True
    )
    return distance, np.where(towards < 0, np.arange(sources.size), towards)


def swept_paths(grid: Grid, costs: Floats, sources: Bools, sweeps: int) -> tuple[Floats, Ints]:
    """The same, among paths that run along a row and then a column, at most `sweeps` times.

    It takes a fraction of the time, and does not wait for SciPy to be imported.
    """
    from_left, from_above = (_arriving(grid, costs, angle, sources) for angle in (0, 90))
    across, down = from_left.cumsum(axis=1), from_above.cumsum(axis=0)
    distance = np.where(sources, 0, FAR)
    for _ in range(sweeps):
        distance = _along_rows(_along_rows(distance, across).T, down.T).T
    return distance.ravel(), _downhill(distance, from_left, from_above)


def _arriving(grid: Grid, costs: Floats, angle: int, like: Bools) -> Floats:
    """A map of what it costs to reach each pixel by an edge at this angle."""
    chosen, arriving = grid.angles == angle, np.full(like.shape, FAR)
    arriving.put(grid.pairs[1][chosen], costs[chosen])
    return arriving


def _along_rows(distance: Floats, travelled: Floats) -> Floats:
    """The cost between two pixels is a difference of `travelled`, so a running minimum serves."""
    rightwards = np.minimum.accumulate(distance - travelled, axis=1) + travelled
    leftwards = np.minimum.accumulate((distance + travelled)[:, ::-1], axis=1)[:, ::-1] - travelled
    shortest: Floats = np.minimum(rightwards, leftwards)
    return shortest


def _downhill(distance: Floats, from_left: Floats, from_above: Floats) -> Ints:
    """Each pixel's cheapest step to a neighbour that is closer; where there is none, itself."""
    width, own = distance.shape[1], distance.ravel()
    best, steps = own + 1e-6, np.zeros(own.size, np.intp)
    for shift, arriving in ((1, from_left.ravel()), (width, from_above.ravel())):
        later, earlier = np.s_[shift:], np.s_[:-shift]
        for here, there, step in ((later, earlier, -shift), (earlier, later, shift)):
            through = own[there] + arriving[later]
            np.putmask(steps[here], through < best[here], step)
            np.minimum(best[here], through, out=best[here])
    return steps + np.arange(own.size)
