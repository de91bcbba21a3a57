"""What the losses on held-out pictures guarantee about new ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from segcli.cautions import caution, some
from segcli.errors import InputError
from segcli.imaging.fingerprint import Fingerprint, among
from segcli.learning.bound import DELTA, betting_bound, examples_to_halve
from segcli.model.segmenter import Segmenter
from segcli.training.scores import Row

_NOT_LOSSES = ("undecided", "clicks_85", "clicks_90")


class Bound(NamedTuple):
    mean: float
    bound: float
    if_picked: float
    """This one still holds for whichever row turns out best."""
    more_pictures: int
    """To halve the margin between the bound and the mean."""


@dataclass(frozen=True)
class Guarantee:
    """The terms on which some rows are bounded."""

    rows: int = 1
    unscored: int = 0
    """Pictures that failed. They may be the hardest, so each counts as a loss of 1."""
    is_simulated: bool = False
    has_other_tools: bool = False

    def bounds(self, row: Row) -> dict[str, Bound]:
        losses = (measure for measure in row.measures if measure not in _NOT_LOSSES)
        return {each: self._bound(row.values(each) + [1.0] * self.unscored) for each in losses}

    def document(self, row: Row) -> dict[str, Any]:
        """The row's own, with its bounds."""
        bounds = self.bounds(row).items()
        return row.document() | {
            "bounds": {loss: each.bound for loss, each in bounds},
            "bounds_if_picked": {loss: each.if_picked for loss, each in bounds},
            "pictures_to_halve": {loss: each.more_pictures for loss, each in bounds},
        }

    def _bound(self, losses: list[float]) -> Bound:
        bound, if_picked = betting_bound(losses), betting_bound(losses, DELTA / self.rows)
        return Bound(float(np.mean(losses)), bound, if_picked, examples_to_halve(losses))


def check_unseen(
    models: Mapping[str, Segmenter],
    kinds: Collection[str],
    pictures: Sequence[Fingerprint],
    certify: bool,
) -> None:
    """A model's own training pictures flatter it: they get a warning, and no bound."""
    for row, model in models.items():
        fits = [*model.fits.values(), *map(model.fit_for, kinds)]
        seen = among(pictures, (each for fit in fits for each in fit.fingerprints))
        names = some([each.name for each in seen])
        cause = f"trained on {len(seen)} of these {len(pictures)} images ({names})"
        if seen and certify:
            raise InputError(
                f"{row}: {cause}, so their losses bound nothing; certify it on others, "
                "or rename any that only share a name"
            )
        if seen:
            caution(row, f"{cause}, so its scores flatter it; hold images out with --split")
    if certify:
        _caution_copies(pictures)


def _caution_copies(pictures: Sequence[Fingerprint]) -> None:
    """They are not dropped, since some sources do repeat themselves, as with blank tiles."""
    firsts: dict[str, Fingerprint] = {}
    for each in pictures:
        if firsts.setdefault(each.pixels, each) is not each:
            caution(each.name, "repeats another picture; copies make the bounds too low")
