"""A network whose answer may be joined to that of perceptrons, which go wrong in other places."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from segcli.arrays import Floats
from segcli.classifiers.auto_context import AutoContext
from segcli.classifiers.perceptrons import Perceptrons
from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.errors import InputError
from segcli.imaging.filters import softmax
from segcli.plan.prepared import PreparedImage

_FLOOR = np.float32(1e-4)
"""Neither of two classifiers can veto the other by being surer than this."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Blend(PixelClassifier):
    local: AutoContext | None = None
    perceptrons: Perceptrons | None = None
    """Among objects the first is used, and otherwise the second."""
    local_share: Annotated[float, Meta(ge=0, le=1)] | None = None
    """Their weight in a geometric mean of the two classifiers' probabilities."""

    @property
    def other(self) -> PixelClassifier | None:
        return (self.local or self.perceptrons) if self.local_share else None

    def probabilities(self, image: PreparedImage, rows: range, columns: range) -> Floats:
        own = self._by_network(image, rows, columns)
        if not self.other:
            return own
        return blended(own, self.other.probabilities(image, rows, columns), self.local_share)

    @abstractmethod
    def _by_network(self, image: PreparedImage, rows: range, columns: range) -> Floats: ...

    def _check(self, *arrays: Floats) -> None:
        super()._check(*arrays)
        if self.other and self.other.outputs != self.outputs:
            raise InputError("its two classifiers do not fit together")


def blended(own: Floats, local: Floats, share: float | None) -> Floats:
    """The weighted geometric mean of two sets of (outputs, ...) probabilities."""
    share = share or 0
    return softmax((1 - share) * np.log(own + _FLOOR) + share * np.log(local + _FLOOR), axis=0)
