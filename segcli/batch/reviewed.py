"""Masks that a model made and nobody has reviewed, where true masks are expected."""

from collections.abc import Collection

from segcli.errors import InputError
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import Dataset
from segcli.io.edits import Save, history_of
from segcli.io.overwriting import editors_folder
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.warnings import warn


def keep_reviewed(dataset: Dataset) -> Catalogue:
    """Take every prediction out of the data set."""
    _leave_out(dataset, [each for each in dataset.examples if each.is_predicted])
    return _catalogue(dataset, ())


def keep_instructive(dataset: Dataset) -> Catalogue:
    """Take out the predictions that would only teach a model the last one's mistakes.

    Those are the ones made with no prompt. A set that has nothing else keeps them, since the
    user then means to teach one model by another.
    """
    prompts = {each.name: origin.prompt for each in dataset.examples if (origin := each.origin)}
    unprompted = [e for e in dataset.examples if NONE in prompts.get(e.name, "").split(", ")]
    if len(unprompted) < len(dataset.examples):
        _leave_out(dataset, unprompted)
    kept = [each for each in dataset.examples if each.name in prompts]
    for each in kept:
        warn(each, "its mask is an unreviewed prediction, so it teaches but is not scored")
    return _catalogue(dataset, [each.name for each in kept])


def _leave_out(dataset: Dataset, predictions: Collection[FileExample]) -> None:
    if len(predictions) == len(dataset.examples):
        raise InputError(
            "every mask is an unreviewed prediction, which is no truth; "
            "review some in segcli edit, or give a person's masks"
        )
    dataset.skip(predictions, "left out, since its mask is an unreviewed prediction")


def was_saved_in_editor(example: FileExample) -> bool:
    return _save_of(example) is not None


def was_saved_in_part(example: FileExample) -> bool:
    """Such a mask teaches, but its totals would leave out most of the picture."""
    return bool((save := _save_of(example)) and save.partial)


def _save_of(example: FileExample) -> Save | None:
    root = example.mask and editors_folder(example.mask)
    history = root and history_of(root, example.picture_name)
    return history.saved if history else None


def _catalogue(dataset: Dataset, predicted: Collection[str]) -> Catalogue:
    accepted = (each.name for each in dataset.examples if was_saved_in_editor(each))
    return Catalogue(frozenset(predicted), frozenset(accepted))
