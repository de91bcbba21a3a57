"""A perceptron's first product at every pixel of a window, without enlarging most of its inputs.

It gives `weights @ responses_at(levels, rows, columns)`, for square blocks of pixels. Enlarging is
linear too, so the order of the two is free. The fine levels are enlarged and then multiplied. The
coarse ones, which hold most of the filters, bend only on a lattice between every fourth row and
column. They are multiplied at its points, and the sums are enlarged. Enlarging every
filter with OpenCV before one product takes about a third longer.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from segcli.arrays import Bools, Floats, Ints
from segcli.imaging.pyramid import enlarged, padded

BLOCK = 16
_RUN, _PIECE = 32, 4
"""The inputs of a run of blocks are gathered at once, to hide the cost of each call. They are
multiplied a piece at a time, so that the sums are still in the cache for the next layer."""
_FINE_LEVELS, _LATTICE = 3, 4
_DOWN, _ACROSS = np.indices((BLOCK, BLOCK)).reshape(2, -1)

Run = tuple[Ints, Ints]
"""The rows and the columns of some blocks, counted in blocks from the first."""


def _shares(stride: int, first: float, count: int) -> Floats:
    """(points, pixels) weights that interpolate a line of points along a block's side."""
    points = first + stride * np.arange(count)
    nearness = 1 - np.abs(np.arange(BLOCK) - points[:, None]) / stride
    return np.asarray(nearness.clip(0), np.float32)


_CELL_SHARES = [_shares(stride, -(stride + 1) / 2, BLOCK // stride + 2) for stride in (2, 4)]
"""These enlarge the second and third levels, from a block's cells and one more on each side."""
_LINE_SHARES = _shares(_LATTICE, -0.5, BLOCK // _LATTICE + 1)
_POINT_SHARES = np.kron(_LINE_SHARES, _LINE_SHARES)


class Blocks:
    """The blocks that cover a window. They lie on one grid for every window of a picture."""

    def __init__(self, rows: range, columns: range) -> None:
        self.tops, self.lefts = (
            np.arange(each[0] // BLOCK * BLOCK, each[-1] + 1, BLOCK) for each in (rows, columns)
        )
        self._wanted = [slice(n[0] % BLOCK, n[0] % BLOCK + len(n)) for n in (rows, columns)]

    def runs(self, needed: Bools) -> Iterator[Run]:
        """Go through those of the blocks that are needed, in reading order."""
        rows, columns = np.nonzero(needed)
        for start in range(0, len(rows), _RUN):
            yield rows[start : start + _RUN], columns[start : start + _RUN]

    def pixels(self, run: Run) -> tuple[Ints, Ints]:
        """The rows and the columns of the blocks' pixels, each as (blocks, pixels)."""
        return self.tops[run[0], None] + _DOWN, self.lefts[run[1], None] + _ACROSS

    def joined(self, values: Floats) -> Floats:
        """Lay out the blocks' (rows, columns, channels, pixels) values as the window's maps."""
        grid = values.reshape(*values.shape[:3], BLOCK, BLOCK)
        maps = grid.transpose(2, 0, 3, 1, 4).reshape(values.shape[2], len(self.tops) * BLOCK, -1)
        return maps[:, *self._wanted]


class FirstLayer:
    """`weights` is (units, inputs), for the filters of all `levels` and then any further inputs.

    The blocks' `tops` and `lefts` are counted from where the levels begin. One product does a
    whole block: its points' sums are put beside the weights, and their shares below the inputs.
    """

    def __init__(self, weights: Floats, levels: list[Floats], tops: Ints, lefts: Ints) -> None:
        *by_level, further = np.split(weights.T, np.cumsum([len(each) for each in levels]))
        by_level, levels = map(list, zip(*map(_in_use, by_level, levels), strict=True))
        self._cells = [_cells(levels[n], 2**n, tops, lefts) for n in range(_FINE_LEVELS)]
        self._points = _points(levels, tops, lefts)
        self._coarse_weights = np.vstack(by_level[_FINE_LEVELS:])

        shared = np.vstack([*by_level[:_FINE_LEVELS], further])
        size = len(shared) + len(_POINT_SHARES)
        self._weights = np.empty((_PIECE, size, len(weights)), np.float32)
        self._inputs = np.empty((_RUN, size, BLOCK**2), np.float32)
        self._weights[:, : len(shared)], self._inputs[:, len(shared) :] = shared, _POINT_SHARES
        squares = self._inputs.reshape(_RUN, -1, BLOCK, BLOCK)[:, : len(shared)]
        ends = np.cumsum([len(each) for each in by_level[:_FINE_LEVELS]])
        self._finest, *self._finer, self._further = np.split(squares, ends, axis=1)

    def sums(self, run: Run, further: Floats) -> Iterator[Floats]:
        """(blocks, units, pixels) for each piece. `further` is (inputs, blocks, pixels)."""
        inputs, points = self._gathered(run, further), self._points[run]
        coarse = points.reshape(len(inputs), len(_POINT_SHARES), len(self._coarse_weights))
        for start in range(0, len(inputs), _PIECE):
            piece, weights = slice(start, start + _PIECE), self._weights[: len(inputs) - start]
            np.matmul(coarse[piece], self._coarse_weights, out=weights[:, -len(_POINT_SHARES) :])
            yield weights.swapaxes(1, 2) @ inputs[piece]

    def _gathered(self, run: Run, further: Floats) -> Floats:
        count = len(run[0])
        self._finest[:count] = self._cells[0][run]
        for cells, shares, out in zip(self._cells[1:], _CELL_SHARES, self._finer, strict=True):
            _enlarge(cells[run], shares, out[:count])
        self._further[:count] = further.reshape(len(further), count, BLOCK, BLOCK).swapaxes(0, 1)
        return self._inputs[:count]


def _in_use(weights: Floats, level: Floats) -> tuple[Floats, Floats]:
    """Drop the filters that have no weight, as those of colour have in a grey set."""
    used = weights.any(axis=1)
    return (weights, level) if used.all() else (weights[used], level[used])


def _cells(level: Floats, stride: int, tops: Ints, lefts: Ints) -> Floats:
    """(rows, columns, filters, side, side): the cells under each block, and those around it."""
    step, rim = BLOCK // stride, int(stride > 1)
    height, width = (
        max(each[-1] // stride + step, side) + 2 * rim
        for each, side in zip((tops, lefts), level.shape[1:], strict=True)
    )
    if (height, width) != level.shape[1:]:
        level = padded(level, rim, height, width)
    squares = sliding_window_view(level, (step + 2 * rim,) * 2, axis=(1, 2))
    return np.moveaxis(squares[:, tops[0] // stride :: step, lefts[0] // stride :: step], 0, 2)


def _points(levels: list[Floats], tops: Ints, lefts: Ints) -> Floats:
    """(rows, columns, side, side, filters): the coarse levels at each block's lattice points."""
    down, across = (
        np.arange(each[0], each[-1] + BLOCK + 1, _LATTICE) - 0.5 for each in (tops, lefts)
    )
    coarse = [enlarged(levels[n], 2**n, down, across) for n in range(_FINE_LEVELS, len(levels))]
    lattice = np.ascontiguousarray(np.moveaxis(np.concatenate(coarse), 0, 2))
    side = len(_LINE_SHARES)
    squares = sliding_window_view(lattice, (side, side), axis=(0, 1))
    return np.moveaxis(squares[:: side - 1, :: side - 1], 2, 4)


def _enlarge(cells: Floats, shares: Floats, out: Floats) -> None:
    """Enlarge (blocks, filters, side, side) cells, across and then down."""
    wide = cells.reshape(-1, len(shares)) @ shares
    np.matmul(shares.T, wide.reshape(*cells.shape[:3], BLOCK), out=out)
