"""Masks that a model made and nobody has reviewed, where true masks are expected."""

from collections.abc import Collection

from segcli.errors import InputError
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.gathering import Dataset
from segcli.io.datasets.sources import EDITS
from segcli.io.origin import Origin
from segcli.io.overwriting import editors_folder
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.warnings import warn


def keep_reviewed(dataset: Dataset) -> Catalogue:
    """Take every prediction out of the data set."""
    _leave_out(dataset, _predictions(dataset))
    return _catalogue(dataset, ())


def keep_instructive(dataset: Dataset) -> Catalogue:
    """Take out the predictions that would only teach a model the last one's mistakes.

    Those are the ones made with no prompt. A set that has nothing else keeps them, since the
    user then means to teach one model by another.
    """
    found = _predictions(dataset)
    unprompted = {name for name, origin in found.items() if NONE in origin.prompt.split(", ")}
    if len(unprompted) < len(dataset.examples):
        _leave_out(dataset, unprompted)
    kept = [each for each in dataset.examples if each.name in found]
    for each in kept:
        warn(each, "its mask is an unreviewed prediction, so it teaches but is not scored")
    return _catalogue(dataset, [each.name for each in kept])


def _predictions(dataset: Dataset) -> dict[str, Origin]:
    """By the picture's name."""
    found = {each.name: origin for each in dataset.examples if (origin := each.origin)}
    dataset.unreviewed = len(found)
    return found


def _leave_out(dataset: Dataset, names: Collection[str]) -> None:
    if len(names) == len(dataset.examples):
        raise InputError(
            "every mask is an unreviewed prediction, which is no truth; "
            "review some in segcli edit, or give a person's masks"
        )
    for each in dataset.examples:
        if each.name in names:
            warn(each, "left out, since its mask is an unreviewed prediction")
    dataset.examples = [each for each in dataset.examples if each.name not in names]


def _was_saved_in_editor(example: FileExample) -> bool:
    root = example.mask and editors_folder(example.mask)
    return bool(root and (root / EDITS / f"{example.name}.json").is_file())


def _catalogue(dataset: Dataset, predicted: Collection[str]) -> Catalogue:
    accepted = (each.name for each in dataset.examples if _was_saved_in_editor(each))
    return Catalogue(frozenset(predicted), frozenset(accepted))
