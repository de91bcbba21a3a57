"""Setting aside the pictures that `train --validate` scores the model on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from segcli.batch.reviewed import keep_reviewed
from segcli.errors import naming
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import Dataset, Needs, load
from segcli.io.datasets.sources import Sources
from segcli.model.model import Model
from segcli.training.catalogue import Catalogue
from segcli.training.config import Config
from segcli.training.validation import behind_start, split, unseen_of
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers


@dataclass(frozen=True)
class Examples:
    examples: list[FileExample]
    catalogue: Catalogue

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.examples]

    def only(self, names: set[str]) -> Self:
        return replace(self, examples=[each for each in self.examples if each.name in names])


def other_folder(dataset: Dataset, sources: Sources, folder: Path, kind: str) -> Examples:
    """Load its reviewed pictures. Its files and failures join those of the training `dataset`."""
    there, names = sources.elsewhere(folder), dataset.classes.names
    other = load(there, Needs.under(kind, there, may_simulate=True, model_classes=names))
    with naming(folder):
        catalogue = keep_reviewed(other)
    if names and not other.classes.names:  # its masks are read by the training set's list
        other.read_by(dataset.legend)
    other.classes.check_model("the model", names)
    dataset.inputs += other.inputs
    dataset.left_out += other.left_out
    return Examples(other.examples, catalogue)


def hold_out(
    labelled: Examples,
    held: Examples | float,
    start: Model,
    config: Config,
    workers: Workers,
    monitor: Monitor,
) -> tuple[Examples, Examples]:
    """Give the examples to learn from, and those to validate on: another folder's, or a share."""
    if not held:
        return labelled, labelled.only(set())
    labelled.catalogue.read(labelled.examples, workers, monitor)
    known = behind_start(start, config)
    with naming("--validate"):
        if isinstance(held, Examples):
            held.catalogue.read(held.examples, workers, monitor)
            known += labelled.catalogue.fingerprints(labelled.names)
            return labelled, held.only(unseen_of(held.names, held.catalogue, known))
        names = split(labelled.names, labelled.catalogue, known, held, config.seed)
    rest = set(labelled.names) - names
    return labelled.only(rest), labelled.only(names - labelled.catalogue.predicted)
