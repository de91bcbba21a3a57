"""From a folder of pictures and masks to their measurement."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from segcli.batch.measuring.checks import Checks, checks_for
from segcli.batch.measuring.masks import class_names, load_masks
from segcli.batch.measuring.measurement import Measurement, Sampling
from segcli.batch.measuring.picture import Task, measure_picture
from segcli.io.datasets.loader import EXPORTING, Dataset
from segcli.io.layout.sources import Sources
from segcli.io.overwriting import check_outputs
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_SHOWN = 4


@dataclass(frozen=True)
class MeasureRun:
    """A run whose files have been found and checked, and which has written nothing yet."""

    dataset: Dataset
    checks: Checks

    @classmethod
    def of(cls, sources: Sources, checked: Path | None, reports: Collection[Path]) -> Self:
        dataset = load_masks(sources, EXPORTING)
        checks = checks_for(dataset, sources, checked)
        check_outputs(reports, [*dataset.inputs, *checks.inputs])
        return cls(dataset, checks)

    def measure(self, workers: Workers, monitor: Monitor, illustrate: bool) -> Measurement | None:
        """There is none if every picture failed."""
        classes, checks, tasks = class_names(self.dataset), self.checks, self._tasks(illustrate)
        outcomes = workers.map(partial(measure_picture, classes), tasks)
        if not (measured := [*monitor.results(outcomes, len(tasks), "Measuring")]):
            return None
        units = sum(checks.units(each.name) for each in measured)
        drawn: Sampling = "tiles" if units > len(measured) else "pictures" if checks.draw else None
        return Measurement(measured, classes[1:], checks.reviewed, units, drawn)

    def _tasks(self, illustrate: bool) -> list[Task]:
        """The page shows a few checks, or else a few pictures, whether they look good or not."""
        examples, by_picture = self.dataset.examples, defaultdict(list)
        for check in self.checks.found:
            by_picture[check.unit.picture].append(check)
        names = [e.unit.name for e in self.checks.found if e.is_sample] or [*by_picture]
        names = names or [each.name for each in examples]
        shown = {names[n * len(names) // _SHOWN] for n in range(_SHOWN * illustrate)}
        return [Task(each, by_picture[each.name], shown) for each in examples]
