"""Masks that a model made and nobody has reviewed, where true masks are expected."""

from segcli.cautions import caution
from segcli.errors import InputError
from segcli.io.datasets.gathering import Dataset


def find_predictions(dataset: Dataset, leave_out: bool) -> None:
    found = {each.name: each.mask for each in dataset.examples if each.is_predicted}
    dataset.unreviewed = len(found)
    if leave_out:
        dataset.examples = [each for each in dataset.examples if each.name not in found]
        if not dataset.examples:
            raise InputError("no picture is usable: every mask is an unreviewed prediction")
    for mask in () if leave_out else found.values():
        caution(mask, "taken as the truth, but an unreviewed prediction")
