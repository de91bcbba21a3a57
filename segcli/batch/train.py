"""The job of `segcli train`: from a data folder to a model file and its scores."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from segcli.batch.guesses import with_guesses
from segcli.batch.holding import hold, memory_for
from segcli.batch.journal import Journal, run_digest
from segcli.batch.losses import loss_files
from segcli.batch.reviewed import keep_instructive, keep_reviewed
from segcli.errors import naming
from segcli.io.atomic import write_text
from segcli.io.datasets.loader import Dataset, Needs, default_prompt, load
from segcli.io.layout.sources import Sources
from segcli.io.overwriting import check_outputs, write_output
from segcli.metrics.losses import PIXEL_LOSSES, Loss, takes_objects
from segcli.model.loading import model_files, model_text
from segcli.model.model import Model
from segcli.model.names import BUNDLED_MODELS, DEEP, bundled_for
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.training.config import Config
from segcli.training.holdout import Examples, behind_start, split
from segcli.training.methods import settled, usual_prompt
from segcli.training.recipe import Outcome, Recipe
from segcli.training.scores import Row
from segcli.training.start import start_from
from segcli.training.validation import Validator
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers


class Results(NamedTuple):
    outcome: Outcome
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
    catalogue: Catalogue
    held_out: tuple[Dataset, Catalogue] | float
    """Another folder to validate on, or a share of this one, which may be 0."""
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
        is_counted = asked.separate or any(map(takes_objects, losses.values()))
        sources = replace(sources, are_numbered=is_counted)
        kind = asked.prompt or default_prompt(sources) or usual_prompt(asked)
        config, teaches_classifier = replace(asked, prompt=kind), bool(settled(asked).look)
        needs = Needs.under(kind, sources, may_simulate=True, teaches_classifier=teaches_classifier)
        dataset = load(sources, needs)
        catalogue = _teachers(dataset, reviewed_only, note)
        if kind == NONE and not asked.prompt:
            note("Found no prompts: learning to do without. To learn one too, add --prompt.")
        held_out = (
            _other_folder(dataset, sources, validate, kind)
            if isinstance(validate, Path)
            else validate
        )
        start, share = start_from(config), 0 if isinstance(validate, Path) else validate
        journal = Journal(output, run_digest(dataset.examples, config, start, share))
        return cls(
            config, asked.prompt, losses, start, dataset, catalogue, held_out, output, journal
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
        has_network = self.start.runs_pytorch or self.config.features == DEEP
        with Workers(jobs, scheduler, inner_threads=has_network) as workers:
            return self._run(workers, monitor, memory_for(scheduler))

    def _run(self, workers: Workers, monitor: Monitor, memory: int) -> Results:
        config, classes, catalogue = self.config, self.dataset.classes, self.catalogue
        taught, held = self._split(workers, monitor, memory)
        loss = next(iter(self.losses.values()), None)
        losses, has_objects = {**PIXEL_LOSSES, **self.losses}, self.dataset.has_objects
        shared = workers, monitor, self.journal, catalogue
        recipe = Recipe(config, self.start, loss, classes, *shared, self.losses, has_objects)
        try:
            outcome = recipe.train(taught.examples)
        except KeyboardInterrupt:
            self.journal.save()
            monitor.note("Interrupted. The same command with --resume goes on from here.")
            raise
        write = write_text if self._replaces_start() else write_output
        write(self.output, model_text(outcome.model))
        self.journal.discard()
        validator = Validator(outcome, losses, classes, workers, monitor, has_objects)
        if isinstance(self.held_out, tuple):
            validator = replace(validator, has_objects=self.held_out[0].has_objects)
        rows = validator.validate(held.examples, held.catalogue, self.asked_prompt)
        return Results(outcome, rows, bool(catalogue.predicted))

    def _split(self, workers: Workers, monitor: Monitor, memory: int) -> tuple[Examples, Examples]:
        """Read the examples, and give those to learn from and those to validate on."""
        own, other = self.dataset.examples, self.held_out
        others = other[0].examples if isinstance(other, tuple) else []
        both = hold(own + others, workers, monitor, memory)
        labelled = Examples(both[: len(own)], self.catalogue)
        held = Examples(both[len(own) :], other[1]) if isinstance(other, tuple) else other
        for each in (each for each in (labelled, held) if held and isinstance(each, Examples)):
            each.catalogue.read(each.examples, workers, monitor)
        known = behind_start(self.start, self.config) if held else []
        return split(labelled, held, known, self.config.seed)

    def _replaces_start(self) -> bool:
        """`--start m.json -o m.json` asks for the model to be replaced."""
        is_file = self.config.start not in (None, "equal", *BUNDLED_MODELS)
        return is_file and self.output.exists() and self.output.samefile(str(self.config.start))


def _other_folder(
    dataset: Dataset, sources: Sources, folder: Path, kind: str
) -> tuple[Dataset, Catalogue]:
    """Load its reviewed pictures. Its files and failures join those of the training `dataset`."""
    there, names = sources.elsewhere(folder), dataset.classes.names
    there = replace(there, are_numbered=there.are_numbered or dataset.legend.form == "numbers")
    needs = Needs.under(kind, there, may_simulate=True, model_classes=names)
    other = load(there, needs)
    with naming(folder):
        catalogue = keep_reviewed(other)
    # Its masks are read as the training set's are, unless it names classes of its own.
    legend = dataset.legend if names and not other.classes.names else other.legend
    other.read_by(replace(legend, is_for_one_object=dataset.legend.is_for_one_object))
    other.classes.check_model("the model", names)
    dataset.inputs += other.inputs
    dataset.left_out += other.left_out
    return other, catalogue


def _teachers(dataset: Dataset, reviewed_only: bool, note: Callable[[str], None]) -> Catalogue:
    masks, before = sum(each.has_mask for each in dataset.examples), len(dataset.examples)
    catalogue = keep_reviewed(dataset) if reviewed_only else keep_instructive(dataset)
    if unreviewed := before - len(dataset.examples) + len(catalogue.predicted):
        fate = "--reviewed-only leaves them out" if catalogue.predicted else "left out"
        note(f"Unreviewed predictions: {unreviewed} of {masks} masks; {fate}.")
    dataset.examples, guessed = with_guesses(dataset.examples)
    if guessed:
        note("Guesses fill in round the editor's strokes, so those pictures are not scored.")
    return replace(catalogue, predicted=catalogue.predicted | guessed)
