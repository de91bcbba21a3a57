"""What the losses on held-out pictures guarantee about new ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from segcli.learning.bound import DELTA, betting_bound, examples_to_halve
from segcli.training.scores import CLICKS, Row

_NOT_LOSSES = ("undecided", *CLICKS)


class Bound(NamedTuple):
    mean: float
    bound: float
    if_picked: float
    """A wider bound, which still holds for whichever row turns out best."""
    more_pictures: int
    """How many more would halve the margin between the bound and the mean."""


@dataclass(frozen=True)
class Guarantee:
    """The terms on which some rows are bounded."""

    rows: int = 1
    unscored: int = 0
    """How many pictures failed. They may be the hardest, so each counts as a loss of 1."""
    is_simulated: bool = False
    has_other_tools: bool = False

    def bounds(self, row: Row) -> dict[str, Bound]:
        losses = (measure for measure in row.measures if measure not in _NOT_LOSSES)
        return {each: self._bound(row.values(each) + [1.0] * self.unscored) for each in losses}

    def document(self, row: Row) -> dict[str, Any]:
        """The row as plain data, with its bounds."""
        bounds = self.bounds(row).items()
        return row.document() | {
            "bounds": {loss: each.bound for loss, each in bounds},
            "bounds_if_picked": {loss: each.if_picked for loss, each in bounds},
            "pictures_to_halve": {loss: each.more_pictures for loss, each in bounds},
        }

    def _bound(self, losses: list[float]) -> Bound:
        bound, if_picked = betting_bound(losses), betting_bound(losses, DELTA / self.rows)
        return Bound(float(np.mean(losses)), bound, if_picked, examples_to_halve(losses))
