"""Objects that are kept as one map of their numbers, which may be larger than memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Bools, ClassMap, Floats, Ints, Shape, Window
from segcli.imaging.components import numbered_components
from segcli.imaging.covers import Sparse
from segcli.imaging.instances import UNNAMED, Instance, number_map, separated
from segcli.imaging.lazy import blocks, is_lazy, mapped, zeros
from segcli.imaging.runs import Extents, Runs, sparse_covers
from segcli.imaging.tiles import corner_of, widened, within


@dataclass(frozen=True, eq=False)
class Numbered(Sequence[Instance]):
    """Object n of the map is item n − 1. Each is cut out of the map when it is asked for."""

    numbers: Ints
    areas: Ints
    firsts: Ints
    bounds: Ints
    """These three are the objects' `Extents`."""
    labels: NDArray[Any]
    scores: Floats
    """An object with no score has NaN."""

    @classmethod
    def of(cls, numbers: Ints, labels: Sequence[str], scores: Any = np.nan) -> Self:
        known = np.broadcast_to(np.array(scores, float), len(labels))
        return cls(numbers, *Extents.of(numbers, len(labels)), np.array(labels, object), known)

    def __len__(self) -> int:
        return len(self.areas)

    def __getitem__(self, index: Any) -> Any:
        window, score = self.window(index), float(self.scores[index])
        number, nothing = index % len(self) + 1, np.zeros([0] * len(window), bool)
        return Instance.at(
            (self.sparse.get(number) or self.numbers[window] == number)
            if self.areas[index]
            else nothing,
            corner_of(window),
            label=self.labels[index],
            score=None if np.isnan(score) else score,
        )

    @cached_property
    def sparse(self) -> dict[int, Sparse]:
        """By number, the pixels of the objects that fill little of their bounds."""
        return sparse_covers(self.numbers, self.areas, self.bounds)

    def window(self, index: int) -> Window:
        return tuple(map(slice, *self.bounds[..., index].tolist()))

    def only(self, indices: Ints) -> Self:
        """These objects alone, numbered in this order."""
        table = np.zeros(len(self) + 1, np.int32)
        table[indices + 1] = np.arange(1, len(indices) + 1)
        fields: tuple[Any, ...] = self.areas, self.firsts, self.bounds, self.labels, self.scores
        numbers = mapped(table.take, np.int32, self.numbers)
        return type(self)(numbers, *(each[..., indices] for each in fields))

    def in_reading_order(self) -> Self:
        """Empty ones are dropped."""
        return self.only(np.argsort(self.firsts, kind="stable")[: np.count_nonzero(self.areas)])

    def cut_to(self, kept: Bools) -> "Numbered":
        numbers = mapped(np.multiply, np.int32, self.numbers, kept)
        cut = Numbered.of(numbers, [*self.labels], self.scores)
        return cut.only(np.flatnonzero(cut.areas))

    def means(self, values: NDArray[Any]) -> Floats:
        """(objects, ...): the mean of each one's values, which may have channels."""
        sums = np.zeros((len(self) + 1, *values.shape[self.numbers.ndim :]))
        for runs in Runs.of(self.numbers):
            np.add.at(sums, runs.numbers, runs.sums(values[runs.window]))
        return np.asarray((sums[1:].T / np.maximum(self.areas, 1)).T)


def connected(class_map: ClassMap, classes: Sequence[str], at_corners: bool = True) -> Numbered:
    """The connected components of each class but the first, in the order of `numbered_components`.

    Each block is numbered with a rim of one pixel, in which it meets the blocks before it.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    shape = class_map.shape
    pieces, kinds, count = zeros(shape, np.int32, is_lazy(class_map)), [np.zeros(1, np.uint8)], 0
    links = [np.zeros((2, 1), int)]
    for window in blocks(shape):
        around = widened(window, 1, shape)
        block = np.ascontiguousarray(class_map[around])
        own = numbered_components(block, at_corners)
        if more := int(own.max()):
            kinds.append(np.zeros(more, np.uint8))
            kinds[-1][own[own > 0] - 1] = block[own > 0]
            np.add(own, count, out=own, where=own > 0)
            earlier, count = pieces[around], count + more
            links.append(np.unique([own[earlier > 0], earlier[earlier > 0]], axis=1))
            pieces[window] = own[within(window, around)]
    first, second = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), (count + 1,) * 2)
    total, wholes = connected_components(graph, directed=False)
    kind = np.zeros(total, np.uint8)
    kind[wholes] = np.concatenate(kinds)
    labels = [classes[each] if classes else UNNAMED for each in kind[1:].tolist()]
    found = Numbered.of(mapped(wholes.take, np.int32, pieces), labels)
    order = np.lexsort([found.firsts, kind[1:]])
    return found.only(order[found.areas[order] > 0])  # A piece may lie in a rim alone.


def numbered(objects: Sequence[Instance], shape: Shape) -> Numbered:
    """The same objects in the same order, with no pixel in two of them."""
    if isinstance(objects, Numbered):
        return objects
    numbers = number_map(separated(objects, shape), shape)
    return Numbered.of(numbers, [each.label for each in objects], [each.score for each in objects])
