"""The matting Laplacian (Levin, Lischinski and Weiss, 2008), and solving with it."""

import numpy as np
from scipy import sparse

from segcli.arrays import Bools, Floats, Ints, Picture
from segcli.imaging.morphology import dilate

_RIDGE = 1e-7
_STEPS = 200
_TOLERANCE = 3e-5
_SNAP = 0.02
"""A quadratic cost never quite reaches 0 or 1, so alpha is stretched by this at both ends."""


def planes(picture: Picture) -> Floats:
    """Return the colours as (3, height, width), from 0 to 1."""
    return np.ascontiguousarray(np.moveaxis(picture, 2, 0)) / np.float32(255)


class Laplacian:
    """This penalises an alpha that is not a linear function of colour in each 3×3 window.

    `colours` is (3, height, width), and `known` gives alpha wherever it is not `unknown`.
    """

    def __init__(self, colours: Floats, unknown: Bools, known: Floats) -> None:
        pixels = np.flatnonzero(unknown)
        rows = _matrix(colours, dilate(unknown, 1))[pixels]
        self._matrix, self._pull = rows[:, pixels], -(rows @ (known * ~unknown).ravel())

    def solve(self, target: Floats, weight: Floats) -> Floats:
        """Return the unknown alphas that minimise this cost plus Σ weight × (alpha − target)²."""
        system = self._matrix + sparse.diags_array(weight)
        alpha = _conjugate_gradients(system, self._pull + weight * target, target)
        return ((alpha - _SNAP) / (1 - 2 * _SNAP)).clip(0, 1)


def _conjugate_gradients(system: sparse.csr_array, right: Floats, start: Floats) -> Floats:
    """SciPy's `cg` would sum with BLAS, whose rounding depends on the number of threads."""
    solution, residual, diagonal = start.copy(), right - system @ start, system.diagonal()
    direction, previous = np.zeros_like(start), 1.0
    for _ in range(_STEPS):
        change = residual / diagonal
        if (change * change).mean() < _TOLERANCE**2:
            break
        size = (residual * change).sum()
        direction = change + size / previous * direction
        response = system @ direction
        step, previous = size / (direction * response).sum(), size
        solution += step * direction
        residual -= step * response
    return solution


def _matrix(colours: Floats, centres: Bools) -> sparse.csr_array:
    """Each window adds the identity, less the projection on its colours and a constant."""
    numbers = np.pad(np.arange(centres.size, dtype=np.int32).reshape(centres.shape), 1, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(numbers, (3, 3))[centres].reshape(-1, 9)
    starts = np.arange(0, 4 * windows.size + 1, 9, dtype=np.int32)
    entries = _bases(colours, windows).ravel(), np.tile(windows, 4).ravel(), starts
    projection = sparse.csr_array(entries, (4 * len(windows), centres.size))
    counts = np.bincount(windows.ravel(), minlength=centres.size).astype(np.float32)
    return sparse.diags_array(counts).tocsr() - projection.T.tocsr() @ projection


def _bases(colours: Floats, windows: Ints) -> Floats:
    """Return (windows, 4, 9) by Gram-Schmidt, which unlike an inverse suits single precision."""
    bases = np.zeros((4, 9 + 3, len(windows)), np.float32)  # The last three rows hold the ridge.
    bases[0, :9] = 1 / 3
    for n, channel in enumerate(colours, 1):
        vector = bases[n]
        vector[:9], vector[8 + n] = channel.take(windows.T), _RIDGE**0.5
        vector[:9] -= vector[4].copy()  # Flat colour must leave no rounding error.
        for earlier in bases[:n]:
            vector -= earlier * (earlier * vector).sum(axis=0)
        vector /= np.sqrt((vector * vector).sum(axis=0))
    return bases[:, :9].transpose(2, 0, 1)
