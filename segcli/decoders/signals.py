"""What a prediction shows of its own quality, as a few shares from 0 to 1.

Saved models weigh these by name, so one may be added but must never change its meaning.
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import ClassMap, Floats, Ints, Shape
from segcli.classifiers.classifier import Maps
from segcli.imaging.components import components
from segcli.imaging.excerpts import excerpt
from segcli.imaging.lazy import is_lazy
from segcli.imaging.morphology import dilate
from segcli.imaging.tiles import whole

_PIXELS, _RIM, _MANY = 100_000, 2, 10
_UNSURE = 0.25
"""A pixel is unsure if its label is wrong with a greater probability than this."""


class Signals(NamedTuple):
    shares: Mapping[str, float]
    missed: float | None
    """If nothing was found, how nearly something was. It is 1 if some pixel had even odds."""


def some_rows(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Enough of a map to judge it by. The rows stay whole, so that boundaries can be seen."""
    if is_lazy(values) and math.prod(shape) > _PIXELS:
        sheet = excerpt(values, shape)
    else:
        sheet = values[whole(shape)].reshape(-1, *values.shape[len(shape) - 1 :])
    return sheet[:: math.ceil(math.prod(sheet.shape[:2]) / _PIXELS) | 1]


def signals_of(
    maps: Maps, labels: ClassMap, regions: Ints | ClassMap, confidence: Floats, unstable: float
) -> Signals:
    """The arrays are `some_rows` of those at the working size. `regions` tell objects apart.

    `unstable` is the share of the result that changes under weights drawn from the posterior.
    """
    doubt, is_edge = 1 - confidence, _is_edge(regions)
    by_class = partial(np.bincount, labels.ravel().astype(np.intp), minlength=2)
    areas, doubts = by_class(), by_class(doubt.ravel())
    unsure, edges = by_class((doubt > _UNSURE).ravel()), by_class(is_edge.ravel())
    found, held = areas[1:].sum(), areas > 0
    shares: dict[str, Any]
    if maps.classes:  # The loss weighs all classes alike, however small.
        shares = {"unsure": unsure[held] / areas[held], "edges": edges[held] / areas[held]}
    else:
        shares = {"unsure": unsure.sum() / (found + unsure[0] + 1), "edges": edges[1] / (found + 1)}
    astray = float(doubt.sum(where=~dilate(_is_edge(labels), _RIM)))
    count = (
        components(labels > 0)[0].max()
        if regions is labels
        else np.count_nonzero(np.bincount(regions.ravel())[1:])
    )
    shares |= {
        "doubt_astray": astray / (found + astray + 1),
        "overlap": _overlap(some_rows(maps.values, maps.shape), labels),
        "count": count / (count + _MANY),
        "unstable": unstable,
        "doubt": doubts.sum() / labels.size,
        "doubt_inside": doubts[1:].sum() / (found + 1),
        "doubt_by_edge": doubts.sum() / (doubts.sum() + edges.sum() + 1),
        "contacts": np.count_nonzero(is_edge & ~_is_edge(labels)) / (edges.sum() + 1),
        "area": found / labels.size,
    }
    missed = None if found else min(2 * float(doubt.max()), 1.0)
    return Signals({name: float(np.mean(each)) for name, each in shares.items()}, missed)


def _overlap(values: NDArray[Any], labels: ClassMap) -> float:
    """The share of the picture's variance that its classes do not explain."""
    step = 1 + values.size // _PIXELS
    pixels, own = values[:, ::step].reshape(-1, values.shape[-1]), labels[:, ::step].ravel()
    areas, explained = np.maximum(np.bincount(own), 1), []
    for channel in np.transpose(pixels).astype(float):
        channel -= channel.mean()
        between = np.sum(np.bincount(own, channel) ** 2 / areas)
        explained.append(between / (channel @ channel or 1))
    return 1 - float(np.mean(explained))


def _is_edge(regions: Ints | ClassMap) -> NDArray[np.bool_]:
    """Whether each pixel differs from its left or its right neighbour."""
    differs = np.pad(regions[:, 1:] != regions[:, :-1], ((0, 0), (1, 1)))
    return np.asarray(differs[:, 1:] | differs[:, :-1])
