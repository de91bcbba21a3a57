"""The matting Laplacian (Levin, Lischinski and Weiss, 2008), and solving with it."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from segcli.arrays import Bools, Floats
from segcli.imaging.morphology import dilate

_RIDGE = 1e-6
_STEPS = 200


class Laplacian:
    """The cost of an alpha that is not a linear function of colour in each 3×3 window.

    `colours` is (3, height, width), and `known` gives alpha wherever it is not `unknown`.
    """

    def __init__(self, colours: Floats, unknown: Bools, known: Floats) -> None:
        pixels = np.flatnonzero(unknown)
        rows = _matrix(colours, dilate(unknown, 1))[pixels]
        self._matrix, self._pull = rows[:, pixels], -(rows @ (known * ~unknown).ravel())

    def solve(self, target: Floats, weight: Floats) -> Floats:
        """The unknown alphas that minimise this cost plus Σ weight × (alpha − target)²."""
        system = self._matrix + sparse.diags_array(weight)
        jacobi = sparse.diags_array(1 / system.diagonal())
        alpha: Floats
        alpha, _ = cg(
            system, self._pull + weight * target, target, M=jacobi, rtol=1e-5, maxiter=_STEPS
        )
        return alpha.clip(0, 1)


def _matrix(colours: Floats, centres: Bools) -> sparse.csr_array:
    """Each window adds the identity, less the projection on its colours and a constant."""
    numbers = np.pad(np.arange(centres.size, dtype=np.int32).reshape(centres.shape), 1, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(numbers, (3, 3))[centres].reshape(-1, 9)
    basis = [np.full(windows.T.shape, 1 / 3, np.float32)]
    for channel in colours:
        rest = channel.take(windows.T)
        for each in basis:
            rest -= each * (each * rest).sum(axis=0)
        basis.append(rest / np.sqrt((rest * rest).sum(axis=0) + _RIDGE))
    starts = np.arange(0, 4 * windows.size + 1, 9, dtype=np.int32)
    entries = np.array(basis).transpose(2, 0, 1).ravel(), np.tile(windows, 4).ravel(), starts
    projection = sparse.csr_array(entries, (4 * len(windows), centres.size))
    counts = np.bincount(windows.ravel(), minlength=centres.size).astype(np.float32)
    return sparse.diags_array(counts).tocsr() - projection.T.tocsr() @ projection
