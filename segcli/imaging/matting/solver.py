"""Solving for alpha in a trimap's unknown band, on a picture that is small enough to take whole."""

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Picture
from segcli.imaging.components import components_holding
from segcli.imaging.matting.evidence import overlap, posterior
from segcli.imaging.matting.laplacian import Laplacian, planes
from segcli.imaging.matting.samples import local_moments
from segcli.imaging.morphology import dilate

_GAMMA = 1.5
"""A lens blends light, which calls for 2.2, but then dark colours are hard to tell apart."""
_EVIDENCE = 2e-4
"""Colour's evidence has this weight against the Laplacian, for each unit of its precision."""
_REACH = 50
"""Hair is looked for up to this many pixels beyond the mask."""
_PURE = 0.05
_FAINT = 0.1


def solve_trimap(picture: Picture, trimap: Bytes, mask: Bools, confidence: Floats) -> Floats:
    """Where a person drew the band, colour is trusted over the mask, but not far outside it.

    No pixel inside the mask is fixed, since the cut often misses the gaps between leaves or hairs.
    """
    is_far = distance_transform_edt(~mask) > _REACH
    trimap = np.where(is_far & (trimap == UNKNOWN), np.uint8(BACKGROUND), trimap)
    return _solve(planes(picture) ** np.float32(_GAMMA), trimap, mask, confidence, hold=0.003)


def solve_outline(picture: Picture, trimap: Bytes, mask: Bools, confidence: Floats) -> Floats:
    """Where the band is a guess, the mask stands unless colour clearly says otherwise.

    Colours are taken as they are, so that half alpha lies where the eye puts the edge.
    """
    alpha = _solve(planes(picture), trimap, mask, confidence, hold=1)
    # Hair grows from the object. What floats free of it is haze, as is a dent deep inside it.
    alpha[~components_holding(mask | (alpha > _FAINT), mask)] = 0
    alpha[~components_holding(~mask | (alpha < 1 - _FAINT), ~mask)] = 1
    return alpha


def _solve(colours: Floats, trimap: Bytes, mask: Bools, confidence: Floats, hold: float) -> Floats:
    """`hold` is the weight of the antialiased mask where the two sides look alike."""
    unknown = trimap == UNKNOWN
    alpha = np.where(unknown, np.float32(0.5), trimap == FOREGROUND)
    if not unknown.any():
        return alpha
    laplacian = Laplacian(colours, unknown, alpha)
    edge = gaussian_filter(mask.astype(np.float32), 0.6)[unknown]
    for _ in range(2):  # The second round also samples the pure pixels that the first has found.
        front = local_moments(colours, _samples(alpha > 1 - _PURE, unknown), unknown)
        back = local_moments(colours, _samples(alpha < _PURE, unknown), unknown)
        mean, variance = posterior(colours[:, unknown], front, back, confidence[unknown])
        seen, held = _EVIDENCE / (variance + 0.003), hold * (0.01 + overlap(front, back))
        alpha[unknown] = laplacian.solve((seen * mean + held * edge) / (seen + held), seen + held)
    return alpha


def _samples(pure: Bools, unknown: Bools) -> Bools:
    """Leave out the unknown pixels next to a blend, which are likely to be faint blends too."""
    return pure & ~(unknown & dilate(~pure, 1))
