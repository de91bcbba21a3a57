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

_PRIOR = {"unsure": 0.15, "unstable": 0.15, "doubt_inside": 0.14, "doubt_astray": 0.12}
_PRIOR |= {"doubt_by_edge": 0.11, "novelty": 0.09, "overlap": 0.07, "doubt": 0.07}
_PRIOR |= {"contacts": 0.04, "edges": 0.03, "count": 0.03, "area": 0.0}
"""The weights before any evidence, if the signals and the loss have a standard deviation of 1.

They follow each signal's mean correlation with the loss, on the training parts of nine data sets.
"""
_PRIOR_PICTURES = 10
"""Those weights count for as much as this many pictures."""
_USUAL_DEVIATION, _USUAL_LOSS = 0.3, 0.3
"""Log-odds that vary by less than this are mostly noise. Both stand in if pictures are lacking."""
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
    if_empty: Annotated[float, Meta(ge=0, le=1)]
    """How often an empty mask was wrong."""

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
        least = _USUAL_DEVIATION * np.append(np.ones(len(_PRIOR)), 1 / len(values))
        deviations = np.hypot(values.std(axis=0), least)
        inputs, losses = np.hsplit((values - means) / deviations, [len(_PRIOR)])
        prior = np.array([*_PRIOR.values()])
        gram = inputs.T @ inputs + _PRIOR_PICTURES * np.eye(len(prior))
        weights = prior + np.linalg.solve(gram, inputs.T @ (losses[:, 0] - inputs @ prior))
        columns = np.transpose([means[:-1], deviations[:-1], weights * deviations[-1]]).round(5)
        terms = {name: Term(*each) for name, each in zip(_PRIOR, columns.tolist(), strict=True)}
        if_empty = np.mean([1, *(loss for own, _, loss in results if own.missed is not None)])
        return cls(novelty, round(float(means[-1]), 5), terms, round(float(if_empty), 5))

    def expected_loss(self, signals: Signals, distance: float) -> float:
        """An empty mask is wholly right or wholly wrong, so it has a rule of its own."""
        if signals.missed is not None:
            return self.if_empty * signals.missed
        inputs, total = _inputs(signals, distance), self.usual
        for name, term in self.terms.items():
            score = (inputs[name] - term.mean) / term.deviation
            total += term.weight * min(max(score, -_MOST_DEVIATIONS), _MOST_DEVIATIONS)
        return float(sigmoid(np.array(total)))


def _inputs(signals: Signals, distance: float) -> Mapping[str, float]:
    shares = {**signals.shares, "novelty": distance / (1 + distance)}
    return {name: _log_odds(shares[name]) for name in _PRIOR}


def _log_odds(share: float | Floats, margin: float = 0.01) -> float:
    share = margin + (1 - 2 * margin) * np.clip(share, 0, 1)
    return float(np.log(share / (1 - share)))
