"""What a prediction shows of its own quality, as a few shares from 0 to 1.

Saved models weigh these by name, so one may be added but must never change its meaning.
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import ClassMap, Floats, Ints
from segcli.imaging.excerpts import as_sheet, excerpt
from segcli.imaging.lazy import is_lazy

_PIXELS = 100_000
_UNSURE = 0.25
"""A pixel is unsure if its label is wrong with a greater probability than this."""


class Signals(NamedTuple):
    shares: Mapping[str, float]
    missed: float | None
    """If nothing was found, how nearly something was. It is 1 if some pixel had even odds."""


def some_rows(values: NDArray[Any]) -> NDArray[Any]:
    """Enough of a map to judge it by. The rows stay whole, so that boundaries can be seen."""
    sheet = excerpt(values, values.shape) if is_lazy(values) else as_sheet(values)
    return sheet[:: math.ceil(sheet.size / _PIXELS) | 1]


def signals_of(
    labels: ClassMap,
    regions: Ints | ClassMap,
    confidence: Floats,
    unstable: float,
    has_classes: bool,
) -> Signals:
    """The maps are `some_rows` of those at the working size. `regions` tell objects apart.

    `unstable` is the share of the result that changes under weights drawn from the posterior.
    """
    doubt, is_edge = 1 - confidence, _is_edge(regions)
    by_class = partial(np.bincount, labels.ravel().astype(np.intp), minlength=2)
    areas, doubts = by_class(), by_class(doubt.ravel())
    unsure, edges = by_class((doubt > _UNSURE).ravel()), by_class(is_edge.ravel())
    found, held = areas[1:].sum(), areas > 0
    shares: dict[str, Any]
    if has_classes:  # The loss weighs all classes alike, however small.
        shares = {"unsure": unsure[held] / areas[held], "edges": edges[held] / areas[held]}
    else:
        shares = {"unsure": unsure.sum() / (found + unsure[0] + 1), "edges": edges[1] / (found + 1)}
    shares |= {
        "unstable": unstable,
        "doubt": doubts.sum() / labels.size,
        "doubt_inside": doubts[1:].sum() / (found + 1),
        "doubt_by_edge": doubts.sum() / (doubts.sum() + edges.sum() + 1),
        "contacts": np.count_nonzero(is_edge & ~_is_edge(labels)) / (edges.sum() + 1),
        "area": found / labels.size,
    }
    missed = None if found else min(2 * float(doubt.max()), 1.0)
    return Signals({name: float(np.mean(each)) for name, each in shares.items()}, missed)


def _is_edge(regions: Ints | ClassMap) -> NDArray[np.bool_]:
    """Whether each pixel differs from its left or its right neighbour."""
    differs = np.pad(regions[:, 1:] != regions[:, :-1], ((0, 0), (1, 1)))
    return np.asarray(differs[:, 1:] | differs[:, :-1])
