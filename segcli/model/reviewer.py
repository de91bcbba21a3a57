"""Foreseeing a prediction's loss, from how such predictions fared in cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from segcli.arrays import Floats
from segcli.decoders.signals import Signals
from segcli.errors import InputError
from segcli.imaging.filters import sigmoid
from segcli.model.novelty import Novelty

_PRIOR = {"unsure": 0.2, "unstable": 0.2, "doubt_inside": 0.2, "novelty": 0.2}
_PRIOR |= dict.fromkeys(["edges", "doubt", "doubt_by_edge", "contacts", "area"], 0.0)
"""The weights before any evidence, if the signals and the loss have a standard deviation of 1."""
_PRIOR_PICTURES = 8
"""Those weights count for as much as this many pictures."""
_USUAL_DEVIATION, _USUAL_LOSS = 0.3, 0.3
"""They stand in where there are too few pictures to show how the log-odds vary."""
_MOST_DEVIATIONS = 4

_Number = Annotated[float, Meta(gt=-1e6, lt=1e6)]


@dataclass(frozen=True)
class Term:
    """The log-odds of one signal, standardised, add so much to the log-odds of the loss."""

    mean: _Number
    deviation: Annotated[float, Meta(gt=0, lt=1e6)]
    weight: _Number


@dataclass(frozen=True, eq=False)
class Reviewer:
    """A ridge regression of the loss on a prediction's signals and its picture's novelty."""

    novelty: Novelty
    usual: _Number
    terms: dict[str, Term]

    def __post_init__(self) -> None:
        for name in sorted(self.terms.keys() - _PRIOR.keys()):
            raise InputError(f"there is no signal {name!r}")

    @classmethod
    def of(cls, novelty: Novelty, results: Sequence[tuple[Signals, float, float]]) -> Self:
        """Each result has an out-of-fold prediction's signals, its novelty and its true loss."""
        rows = [
            [*_inputs(signals, distance).values(), _log_odds(loss, 0.03)]
            for signals, distance, loss in results
            if signals.missed is None
        ]
        values = np.array(rows or [[_log_odds(_USUAL_LOSS)] * (len(_PRIOR) + 1)])
        means = values.mean(axis=0)
        deviations = np.sqrt(values.var(axis=0) + (_USUAL_DEVIATION / len(values)) ** 2)
        inputs, losses = np.hsplit((values - means) / deviations, [len(_PRIOR)])
        prior = np.array([*_PRIOR.values()])
        gram = inputs.T @ inputs + _PRIOR_PICTURES * np.eye(len(prior))
        weights = prior + np.linalg.solve(gram, inputs.T @ (losses[:, 0] - inputs @ prior))
        columns = np.transpose([means[:-1], deviations[:-1], weights * deviations[-1]]).round(5)
        terms = {name: Term(*each) for name, each in zip(_PRIOR, columns.tolist(), strict=True)}
        return cls(novelty, round(float(means[-1]), 5), terms)

    def expected_loss(self, signals: Signals, distance: float) -> float:
        """An empty mask is wholly right or wholly wrong, so it has a rule of its own."""
        if signals.missed is not None:
            return signals.missed
        inputs, total = _inputs(signals, distance), self.usual
        for name, term in self.terms.items():
            score = (inputs[name] - term.mean) / term.deviation
            # Far from what it has seen, only the signals whose sense is known may count for more.
            most = np.inf if _PRIOR[name] and term.weight > 0 else _MOST_DEVIATIONS
            total += term.weight * min(max(score, -_MOST_DEVIATIONS), most)
        return float(sigmoid(np.array(total)))


def _inputs(signals: Signals, distance: float) -> Mapping[str, float]:
    shares = {**signals.shares, "novelty": distance / (1 + distance)}
    return {name: _log_odds(shares[name]) for name in _PRIOR}


def _log_odds(share: float | Floats, margin: float = 0.01) -> float:
    share = margin + (1 - 2 * margin) * share
    return float(np.log(share / (1 - share)))
