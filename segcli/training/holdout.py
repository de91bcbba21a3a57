"""Holding whole pictures out of training, to validate or to certify a model on them."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from segcli.errors import InputError, naming
from segcli.imaging.fingerprint import Fingerprint
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.training.config import Config
from segcli.training.examples import Example
from segcli.training.methods import settled
from segcli.warnings import warn


@dataclass(frozen=True)
class Examples:
    """The examples of one data set, with what is known of their copies and their masks."""

    examples: Sequence[Example]
    catalogue: Catalogue

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.examples]

    def only(self, names: Set[str]) -> Self:
        return replace(self, examples=[each for each in self.examples if each.name in names])


def drawn(groups: Sequence[list[str]], count: int, seen: Set[str], seed: int) -> list[list[str]]:
    """Up to `count` random groups, none of which holds a picture that was `seen`.

    A group is a picture with its copies, which must all be on one side of a split.
    """
    order = np.argsort(np.random.default_rng([seed, 4]).permutation(len(groups)))
    return [groups[n] for n in order if seen.isdisjoint(groups[n])][:count]


def behind_start(start: Model, config: Config) -> list[Fingerprint]:
    """The pictures that taught the weights which a run goes on from. A classifier starts afresh."""
    goes_on = config.prompt != NONE and settled(config).start != "equal"
    return start.fit_for(str(config.prompt)).fingerprints if goes_on else []


def split(
    labelled: Examples, held: Examples | float, known: Sequence[Fingerprint], seed: int
) -> tuple[Examples, Examples]:
    """The examples to learn from, and those to validate on: another folder's, or a share.

    Each of the latter has a person's labels, and is no copy of the former or of a `known` picture.
    """
    with naming("--validate"):
        if isinstance(held, Examples):
            return labelled, _unseen(
                held, [*known, *labelled.catalogue.fingerprints(labelled.names)]
            )
        names = _share(labelled, held, known, seed) if held else set()
    rest = set(labelled.names) - names
    return labelled.only(rest), labelled.only(names - labelled.catalogue.predicted)


def _share(labelled: Examples, share: float, known: Sequence[Fingerprint], seed: int) -> set[str]:
    """Any share is at least one picture with its copies, and never all."""
    catalogue = labelled.catalogue
    if not (groups := catalogue.reviewed_groups(labelled.names)):
        raise InputError("every mask is an unreviewed prediction; review some to validate on")
    if (most := len(catalogue.groups(labelled.names)) - 1) == 0:
        raise InputError("one picture cannot be both learned from and held out; label another")
    count = min(max(round(share * len(groups)), 1), most)
    if not (held := drawn(groups, count, catalogue.among(known), seed)):
        raise InputError(
            "the starting weights were trained on all these pictures, so none is left to validate "
            "on; add new ones, or use --start equal"
        )
    return {name for group in held for name in group}


def _unseen(other: Examples, known: Sequence[Fingerprint]) -> Examples:
    seen = other.catalogue.among(known)
    if seen.issuperset(other.names):
        raise InputError(
            "the model or its starting weights learn from every one of these pictures, so they "
            "cannot validate it; give others, or hold out a share such as 0.2"
        )
    for name in sorted(seen):
        warn(name, "left out of the validation, since the model learns from it or a copy")
    return other.only(set(other.names) - seen)
