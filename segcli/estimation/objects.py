"""The objects of a picture or of a batch, reduced to what is estimated about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Ints


def diameters(sizes: Floats | Ints, axes: int) -> Floats:
    """Those of discs with these areas or, with three axes, of balls with these volumes."""
    return np.asarray((2 * axes * sizes / np.pi) ** (1 / axes))


@dataclass(frozen=True, eq=False)
class Objects:
    sizes: Floats
    """Their areas or volumes."""
    labels: NDArray[Any]
    shares: Floats
    """How much of each one counts here. One that lies in two tiles is shared between them."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        fields = ([e.sizes for e in parts], [e.labels for e in parts], [e.shares for e in parts])
        return cls(*(np.concatenate([[], *each]) for each in fields))

    @property
    def count(self) -> float:
        return float(self.shares.sum())

    @property
    def size(self) -> float:
        return float(self.shares @ self.sizes)

    def up_to(self, size: float) -> float:
        """How many are no larger than this."""
        return float(self.shares @ (self.sizes <= size))

    def of_class(self, label: str) -> Self:
        own = self.labels == label
        return type(self)(self.sizes[own], self.labels[own], self.shares[own])

    def scaled(self, factor: Floats) -> Self:
        return replace(self, sizes=self.sizes * factor)


class Pair(NamedTuple):
    """One picture or tile that was checked."""

    predicted: Objects
    true: Objects

    def changed(self, change: Callable[[Objects], Objects]) -> "Pair":
        return Pair(*map(change, self))
