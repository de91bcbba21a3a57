"""The job of `segcli predict`: from loaded pictures to their files, with every output checked."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from segcli.batch.predict import Prediction, Predictor, predict
from segcli.batch.targets import Targets, Task, tasks_for
from segcli.batch.writing import class_lists, write_class_lists
from segcli.errors import InputError
from segcli.io.datasets.loader import Dataset
from segcli.io.overwriting import check_output_folders, check_outputs
from segcli.model.files.file import model_files
from segcli.prompts.kinds import NONE, kind_of
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers


@dataclass(frozen=True)
class PredictRun:
    """A run that is known to be possible."""

    predictor: Predictor
    tasks: list[Task]

    @classmethod
    def prepared(
        cls, predictor: Predictor, dataset: Dataset, targets: Targets, reports: Collection[Path]
    ) -> Self:
        """Check the outputs and the model, and only then write the lists of classes."""
        model, name, is_batch = predictor.model, predictor.name, not dataset.pictures.is_single
        if is_batch:
            check_output_folders(targets.by_role.values(), dataset.folders)
        tasks = tasks_for(dataset.examples, targets, is_batch)
        paths = [path for task in tasks for path in task.targets.paths]
        unprompted = [t.targets.mask for t in tasks if t.targets.mask and not t.example.hints]
        roots = [targets.mask] if targets.mask and is_batch else []
        lists = class_lists(unprompted, model.classes, roots)
        check_outputs(reports, [*dataset.inputs, *model_files(name, model)], *paths, *lists)
        kinds = {_kind(task) for task in tasks}
        if targets.samples and not all(model.fit_for(kind).is_random for kind in kinds):
            raise InputError(f"{name}: has no posterior to draw --samples from; use pac-bayes")
        model.prepare(kinds)
        # Only the masks that it writes are worth a warning about untrained prompts.
        model.prepare({_kind(task) for task in tasks if not task.kept}, name)
        write_class_lists(lists, model.classes)
        return cls(predictor, tasks)

    @property
    def uses_prompts(self) -> bool:
        return any(task.example.hints for task in self.tasks if not task.kept)

    def run(
        self, monitor: Monitor, jobs: int | None, scheduler: str | None, resume: bool
    ) -> list[Prediction]:
        """Write each picture's files, and give the predictions in the order of their names."""
        has_network = bool(self.predictor.model.checkpoints)
        with Workers(jobs, scheduler, inner_threads=has_network) as workers:
            outcomes = predict(self.predictor, self.tasks, workers, resume=resume)
            done = monitor.results(outcomes, len(self.tasks), "Predicting")
            return sorted(done, key=lambda prediction: prediction.name)


def _kind(task: Task) -> str:
    return kind_of(task.example.hints) or NONE
