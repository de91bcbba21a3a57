"""Holding whole pictures out of training, to validate or to certify a model on them."""

from collections.abc import Sequence, Set

import numpy as np

from segcli.errors import InputError
from segcli.imaging.fingerprint import Fingerprint
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.training.config import Config
from segcli.training.methods import settled
from segcli.warnings import warn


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
    names: Sequence[str],
    catalogue: Catalogue,
    known: Sequence[Fingerprint],
    share: float,
    seed: int,
) -> set[str]:
    """The pictures to validate on, with their copies: of any share at least one, and never all.

    Each has a person's labels, and none is among the `known` ones.
    """
    if not (groups := catalogue.reviewed_groups(names)):
        raise InputError("every mask is an unreviewed prediction; review some to validate on")
    if (most := len(catalogue.groups(names)) - 1) == 0:
        raise InputError("one picture cannot be both learned from and held out; label another")
    count = min(max(round(share * len(groups)), 1), most)
    if not (held := drawn(groups, count, catalogue.among(known), seed)):
        raise InputError(
            "the starting weights were trained on all these pictures, so none is left to validate "
            "on; add new ones, or use --start equal"
        )
    return {name for group in held for name in group}


def unseen_of(names: Sequence[str], catalogue: Catalogue, known: Sequence[Fingerprint]) -> set[str]:
    """The pictures of another data set that are not among the `known` ones."""
    seen = catalogue.among(known)
    if seen.issuperset(names):
        raise InputError(
            "the model or its starting weights learn from every one of these pictures, so they "
            "cannot validate it; give others, or hold out a share such as 0.2"
        )
    for name in sorted(seen):
        warn(name, "left out of the validation, since the model learns from it or a copy")
    return set(names) - seen
