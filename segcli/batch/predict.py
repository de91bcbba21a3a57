"""The job of `segcli predict`: from loaded pictures to their files, with every output checked."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from segcli.batch.predictor import Prediction, Predictor
from segcli.batch.targets import MAPS, Targets, Task, tasks_for
from segcli.batch.writing import class_lists, write_class_lists, write_files
from segcli.errors import InputError
from segcli.io.atomic import remove_drafts
from segcli.io.datasets.loader import Dataset
from segcli.io.origin import read_origin
from segcli.io.overwriting import check_output_folders, check_outputs, is_editors
from segcli.model.loading import model_files
from segcli.prompts.kinds import NONE, kind_of
from segcli.workers.monitor import Failure, Monitor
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
        has_network = self.predictor.model.runs_pytorch
        with Workers(jobs, scheduler, inner_threads=has_network) as workers:
            outcomes = predict(self.predictor, self.tasks, workers, resume=resume)
            done = monitor.results(outcomes, len(self.tasks), "Predicting")
            return sorted(done, key=lambda prediction: prediction.name)


def predict(
    predictor: Predictor, tasks: Sequence[Task], workers: Workers, *, resume: bool = False
) -> Iterator[Prediction | Failure]:
    """Yield each task's outcome once its files are written. Those that are skipped come first.

    This process writes all but the largest files, so a worker that dies leaves nothing behind.
    """
    remove_drafts(path for task in tasks for path in task.targets.paths)
    waiting = []
    for task in tasks:
        is_idle = task.kept and task.targets.paths == [task.targets.mask]
        if (resume or is_idle) and (earlier := predictor.recall(task)):
            yield replace(earlier, kept=task.kept)
        else:
            waiting.append(task)
    for task, outcome in zip(waiting, workers.map(predictor, waiting), strict=True):
        if isinstance(outcome, Failure):
            yield outcome
        else:  # The editor may have saved a mask in the meantime.
            kept = task.kept or bool(task.targets.mask and is_editors(task.targets.mask))
            failure = write_files({path: e for path, e in outcome.files.items() if e is not None})
            if not failure:
                _remove_outdated(task, outcome)
            yield failure or replace(outcome, files={}, kept=kept)


def _remove_outdated(task: Task, outcome: Prediction) -> None:
    """A TIFF replaces an earlier run's PNG of the same map, and the reverse."""
    written = (task.with_tiff() if task.tiff in outcome.files else task).targets.by_role
    for role in MAPS if task.is_named_by_us else ["instances"]:
        if not ((path := written.get(role)) and path in outcome.files):
            continue
        for other in {path.with_suffix(".png"), path.with_suffix(".tif")} - {path}:
            old = read_origin(other)
            if old and old.output.startswith(role) and old.shares_picture(outcome.origin):
                other.unlink()


def _kind(task: Task) -> str:
    return kind_of(task.example.hints) or NONE
