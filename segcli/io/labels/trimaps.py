"""Reading trimaps, in the conventions of the common data sets and tools."""

from pathlib import Path

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bytes
from segcli.errors import InputError, naming
from segcli.io.images.raster import Raster
from segcli.io.labels import levels
from segcli.warnings import some

_OPENCV = {0: BACKGROUND, 1: FOREGROUND, 2: UNKNOWN, 3: UNKNOWN}
_OXFORD_PET = {1: FOREGROUND, 2: BACKGROUND, 3: UNKNOWN}
_SETTLE = "name the values of sure background and foreground with --prompt-values BG,FG"


def read_trimap(path: Path, values: tuple[int, int] | None = None) -> Bytes:
    """`values` are those of sure (background, foreground), where the user has named them."""
    with naming(path):
        raster = levels.read_labels(path)
        return decode_trimap(raster) if values is None else levels.named_marks(raster, values)


def decode_trimap(raster: Raster) -> Bytes:
    grey = _grey(raster)
    found = levels.present(grey)
    levels.refuse_lossy_codes(raster, found[-1])
    if found[-1] <= 3:
        return levels.snap(grey, _code_meanings(grey, found))
    trimap = levels.snap(grey, _grey_meanings(grey, found))
    return levels.despeckle(trimap) if raster.lossy else trimap


def _grey(raster: Raster) -> Bytes:
    values = levels.grey_of(raster)
    if values is None and raster.palette is not None:
        indices = set(levels.present(raster.values))
        # Under a colour palette 0, 1, 2 could be in any order. Only these sets are conventions.
        if indices <= {0, 64, 128, 255} or max(indices) == 3:
            return raster.values
        raise InputError(f"its colours could mean anything; {_SETTLE}")
    if values is None:
        raise InputError("a trimap is black, grey and white; give coloured strokes as --scribbles")
    grey = levels.eight_bits(values)
    return grey if raster.alpha is None else _flatten(grey, levels.eight_bits(raster.alpha))


def _flatten(grey: Bytes, alpha: Bytes) -> Bytes:
    """Transparency stands for the one paint that a layer lacks."""
    if not alpha.any():
        raise InputError("it is transparent throughout, and so marks nothing")
    visible = grey[alpha >= alpha.max() // 2]
    if np.ptp(visible) <= levels.NEAR:
        return alpha
    canvas = UNKNOWN if visible.min() <= levels.NEAR else BACKGROUND
    return np.where(alpha > alpha.max() // 4, grey, np.uint8(canvas))


def _code_meanings(codes: Bytes, found: list[int]) -> dict[int, int]:
    if 0 not in found:
        return _OXFORD_PET
    if found == [0, 1, 2] and _touching(codes, 0, 2) < _touching(codes, 0, 1):
        raise InputError(
            f"it holds 0, 1, 2, but 2 is no band between 0 and 1 as in OpenCV; {_SETTLE}"
        )
    return _OPENCV


def _touching(codes: Bytes, first: int, second: int) -> int:
    a, b = codes == first, codes == second
    directions = ((a, b), (b, a), (a.T, b.T), (b.T, a.T))
    return sum(int(np.count_nonzero(x[1:] & y[:-1])) for x, y in directions)


def _grey_meanings(grey: Bytes, found: list[int]) -> dict[int, int]:
    exact = len(found) <= 3 or set(found) == {0, 64, 128, 255}
    mids = list(filter(levels.is_mid, found)) if exact else levels.plateaus(grey, 0.01)
    if found[-1] <= levels.MAX_CODE or (exact and len(found) == 3 and found[1] <= levels.NEAR):
        raise InputError(f"the values {some(found)} follow no known convention; {_SETTLE}")
    sides = {0: BACKGROUND, 255: FOREGROUND}
    if mids == [64]:
        raise InputError(f"its only grey, 64, is background to GrabCut, not unknown; {_SETTLE}")
    if len(mids) <= 1:
        return sides | {mids[0] if mids else 128: UNKNOWN}
    if len(mids) == 2 and abs(mids[0] - 64) <= 4 and abs(mids[1] - 128) <= 4:
        return sides | {64: BACKGROUND, 128: UNKNOWN}  # These are GrabCut's greys.
    raise InputError(f"it has several greys ({some(mids)}); {_SETTLE}")
