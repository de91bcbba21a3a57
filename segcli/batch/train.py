"""The job of `segcli train`: from a data folder to a model file and its scores."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from segcli.batch.holding import hold, memory_for
from segcli.batch.holdout import Examples, hold_out, other_folder
from segcli.batch.journal import Journal, run_digest
from segcli.batch.losses import loss_files
from segcli.batch.reviewed import keep_instructive, keep_reviewed
from segcli.io.atomic import write_text
from segcli.io.datasets.loader import Dataset, Needs, default_prompt, load
from segcli.io.datasets.sources import Sources
from segcli.io.overwriting import check_outputs, write_output
from segcli.model.files.file import model_files, model_text, start_from
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.training.config import BUNDLED_MODELS, DEEP, Config, bundled_for
from segcli.training.losses import LOSSES, Loss
from segcli.training.methods import settled
from segcli.training.recipe import Outcome, Recipe
from segcli.training.scores import Row
from segcli.training.validation import Validator
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers


class Results(NamedTuple):
    outcome: Outcome
    cross_validation: Row | None
    validation: list[Row]
    has_predictions: bool
    """Whether unreviewed predictions taught the model."""


@dataclass(frozen=True)
class TrainingRun:
    """A run whose files have been found, and which has neither decoded nor written anything yet."""

    config: Config
    """Its kind of prompt is settled."""
    asked_prompt: str | None
    losses: Mapping[str, Loss]
    """The loss that the config names, if it names one."""
    start: Model
    dataset: Dataset
    labelled: Examples
    held_out: Examples | float
    """Another folder's examples to validate on, or a share of these, which may be 0."""
    output: Path
    journal: Journal

    @classmethod
    def of(
        cls,
        sources: Sources,
        asked: Config,
        losses: Mapping[str, Loss],
        output: Path,
        validate: Path | float,
        reviewed_only: bool,
        note: Callable[[str], None],
    ) -> Self:
        kind = prompt_to_learn(sources, asked)
        config, accepts_strokes = replace(asked, prompt=kind), bool(settled(asked).look)
        needs = Needs.under(kind, sources, may_simulate=True, accepts_strokes=accepts_strokes)
        dataset = load(sources, needs)
        labelled = _teachers(dataset, reviewed_only, note)
        if kind == NONE and not asked.prompt:
            note("Found no prompts: learning to do without. To learn one too, add --prompt.")
        held_out = (
            other_folder(dataset, sources, validate, kind)
            if isinstance(validate, Path)
            else validate
        )
        start, share = start_from(config), 0 if isinstance(validate, Path) else validate
        journal = Journal(output, run_digest(dataset.examples, config, start, share))
        return cls(
            config, asked.prompt, losses, start, dataset, labelled, held_out, output, journal
        )

    def check_outputs(self, reports: Collection[Path], config_file: Path | None) -> None:
        """Refuse any output that is an input. Only the model may replace its own `--start`."""
        config, others = self.config, [self.journal.path, *reports]
        inputs = [*self.dataset.inputs, *filter(None, [config_file]), *loss_files(self.losses)]
        inputs += Path(config.checkpoint).glob("*") if config.checkpoint else ()
        inputs += model_files(bundled_for(config.features), self.start)
        check_outputs([self.output, *others], inputs)
        if config.start and config.start != "equal":
            outputs = others if self._replaces_start() else [self.output, *others]
            check_outputs(outputs, model_files(config.start, self.start))

    def run(self, monitor: Monitor, jobs: int | None, scheduler: str | None) -> Results:
        """Learn the model, write it, and then score it."""
        has_network = bool(self.start.checkpoints) or self.config.features == DEEP
        with Workers(jobs, scheduler, inner_threads=has_network) as workers:
            return self._run(workers, monitor, memory_for(scheduler))

    def _run(self, workers: Workers, monitor: Monitor, memory: int) -> Results:
        config, classes, catalogue = self.config, self.dataset.classes, self.labelled.catalogue
        labelled, held_out = self._in_memory(workers, monitor, memory)
        taught, held = hold_out(labelled, held_out, self.start, config, workers, monitor)
        loss = next(iter(self.losses.values()), None)
        recipe = Recipe(
            config, self.start, loss, classes, workers, monitor, self.journal, catalogue
        )
        try:
            outcome = recipe.train(taught.examples)
        except KeyboardInterrupt:
            self.journal.save()
            monitor.note("Interrupted. The same command with --resume goes on from here.")
            raise
        write = write_text if self._replaces_start() else write_output
        write(self.output, model_text(outcome.model))
        self.journal.discard()
        validator = Validator(outcome, {**LOSSES, **self.losses}, classes, workers, monitor)
        crossed = validator.cross_validate(catalogue)
        rows = validator.validate(held.examples, held.catalogue, self.asked_prompt)
        return Results(outcome, crossed, rows, bool(catalogue.predicted))

    def _in_memory(
        self, workers: Workers, monitor: Monitor, memory: int
    ) -> tuple[Examples, Examples | float]:
        own, other = self.labelled, self.held_out
        if not isinstance(other, Examples):
            return replace(own, examples=hold(own.examples, workers, monitor, memory)), other
        both, count = hold(own.examples + other.examples, workers, monitor, memory), len(own.names)
        return replace(own, examples=both[:count]), replace(other, examples=both[count:])

    def _replaces_start(self) -> bool:
        """`--start m.json -o m.json` asks for the model to be replaced."""
        is_file = self.config.start not in (None, "equal", *BUNDLED_MODELS)
        return is_file and self.output.exists() and self.output.samefile(str(self.config.start))


def prompt_to_learn(sources: Sources, config: Config) -> str:
    """Where no prompt is named or found, simulate trimaps only for settings that need a prompt."""
    if kind := config.prompt or default_prompt(sources):
        return kind
    is_for_prompts = config.features == "sam" or config.extra_cues or config.simulations
    return "trimap" if is_for_prompts or not settled(config).look else NONE


def _teachers(dataset: Dataset, reviewed_only: bool, note: Callable[[str], None]) -> Examples:
    masks, before = sum(each.has_mask for each in dataset.examples), len(dataset.examples)
    catalogue = keep_reviewed(dataset) if reviewed_only else keep_instructive(dataset)
    if unreviewed := before - len(dataset.examples) + len(catalogue.predicted):
        fate = "--reviewed-only leaves them out" if catalogue.predicted else "left out"
        note(f"Unreviewed predictions: {unreviewed} of {masks} masks; {fate}.")
    return Examples(dataset.examples, catalogue)
