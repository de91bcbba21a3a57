"""The job of `segcli eval`: from a data folder, models and other tools' masks to rows of scores."""

import heapq
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from segcli.batch.evaluation import Evaluation
from segcli.batch.holding import hold, memory_for
from segcli.batch.losses import loss_files
from segcli.batch.reviewed import keep_reviewed
from segcli.batch.scoring import Task, score_picture, tasks_for
from segcli.batch.thumbnails import Thumbnails
from segcli.batch.writing import class_lists, write_class_lists, write_files
from segcli.io.datasets.loader import Dataset, Needs, default_prompt, load
from segcli.io.layout.sources import Sources
from segcli.io.overwriting import check_output_folders, check_outputs
from segcli.metrics.losses import Loss, takes_objects
from segcli.model.loading import load_model, model_files
from segcli.model.model import Model
from segcli.prompts.kinds import NONE, kind_of
from segcli.training.guarantee import Guarantee
from segcli.training.scoring import Scorer, finds_objects
from segcli.training.tally import Tally
from segcli.warnings import warn
from segcli.workers.monitor import Failure, Monitor
from segcli.workers.pool import Workers

GALLERY_SIZE = 100
_MOSTLY_MIXED = (
    "over a third of the object is 128, read as 'mixed'; "
    "if 128 is a class, name the foreground's values with --foreground"
)


@dataclass(frozen=True)
class EvalOptions:
    models: Sequence[str]
    predictions: Sequence[str]
    """Folders of other tools' masks."""
    losses: Mapping[str, Loss]
    prompt: str | None = None
    mixed: str = "ignore"
    brier: bool = False
    certify: bool = False
    output: Path | None = None
    checkpoint: str | None = None
    jobs: int | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class EvalRun:
    """A run whose files have been found and checked, and which has written nothing yet."""

    options: EvalOptions
    dataset: Dataset
    kind: str
    scorer: Scorer
    tally: Tally
    tasks: list[Task]
    class_lists: list[Path]
    warns_of_mixed: bool
    """Whether the user has left open what a mask's 128 means."""

    @classmethod
    def of(
        cls,
        sources: Sources,
        options: EvalOptions,
        reports: Collection[Path],
        note: Callable[[str], None],
    ) -> Self:
        rows = _row_names([*options.models, *options.predictions])
        loaded = (load_model(each, checkpoint=options.checkpoint) for each in options.models)
        models = dict(zip(rows, loaded, strict=False))
        others = [Path(e).absolute() if options.scheduler else Path(e) for e in options.predictions]
        is_counted = any(map(takes_objects, options.losses.values()))
        sources = replace(sources, are_numbered=is_counted or any(map(_counts, models.values())))
        kind = options.prompt or _usual_prompt(sources, models.values())
        dataset, simulated = _load(sources, kind, [*models.values()], note)
        tally = Tally(keep_reviewed(dataset), options.certify)
        classes = _classes_to_score(dataset, kind, options)
        for row, model in models.items():
            if kind == NONE and NONE in model.fits:
                dataset.classes.check_model(row, model.classes)
        if not options.prompt and (advice := _advice(kind, dataset, models)):
            note(advice)

        folders = _mask_folders(options.output, [*models])
        theirs = dict(zip(rows[len(models) :], others, strict=True))
        objects = dataset.has_objects and (not models or finds_objects(kind, bool(simulated)))
        scorer = Scorer(
            models, options.losses, simulated, options.mixed, options.brier, classes, objects
        )
        tasks = tasks_for(dataset, theirs, folders, scorer)
        check_output_folders(folders.values(), [*dataset.folders, *others])
        masks = [path for task in tasks for path in task.targets.values()]
        lists = class_lists(masks, classes, folders.values())
        inputs = [*dataset.inputs, *loss_files(options.losses)]
        for name, model in zip(options.models, models.values(), strict=True):
            inputs += model_files(name, model)
        check_outputs(reports, inputs, *masks, *lists)
        warns_of_mixed = not (sources.foreground or sources.classes)
        return cls(options, dataset, kind, scorer, tally, tasks, lists, warns_of_mixed)

    def workers(self) -> Workers:
        has_network = any(model.runs_pytorch for model in self.scorer.models.values())
        return Workers(self.options.jobs, self.options.scheduler, inner_threads=has_network)

    def prepared(self, workers: Workers) -> Self:
        """Decode the pictures, and fail now if the models cannot be scored on them."""
        held = hold(self.dataset.examples, workers, Monitor(), memory_for(self.options.scheduler))
        dataset, by_name = replace(self.dataset, examples=held), {each.name: each for each in held}
        tasks = [replace(task, example=by_name[task.example.name]) for task in self.tasks]
        simulated, models = self.scorer.simulated or "", self.scorer.models
        kinds = {kind_of([*task.example.hints, simulated]) or NONE for task in tasks}
        for row, model in models.items():
            model.prepare(kinds, row)
        self.tally.catalogue.read(held, workers, Monitor())
        self.tally.exclude_training(models, kinds, [task.example.name for task in tasks])
        write_class_lists(self.class_lists, self.scorer.classes)
        return replace(self, dataset=dataset, tasks=tasks)

    def score(self, workers: Workers, monitor: Monitor, illustrate: bool) -> Evaluation:
        """Score every picture, and write the models' masks if that was asked for."""
        evaluation = Evaluation(self._prompt_name(), self.scorer.mixed, self.scorer.has_objects)
        scored = workers.map(partial(score_picture, self.scorer, illustrate), self.tasks)
        written = (e if isinstance(e, Failure) else write_files(e.files) or e for e in scored)
        worst: list[tuple[float, str, Thumbnails]] = []  # Only these thumbnails are kept.
        for each in monitor.results(written, len(self.tasks), "Scoring"):
            if not self.tally.add(each.name, each.results):
                continue
            if each.mostly_mixed and self.warns_of_mixed:
                warn(each.name, _MOSTLY_MIXED)
            if each.thumbnails:
                loss = next(iter(each.results.values())).scores[evaluation.headline]
                push = heapq.heappush if len(worst) < GALLERY_SIZE else heapq.heappushpop
                push(worst, (loss, each.name, each.thumbnails))
        if rows := self.tally.rows(self.scorer.classes, self.scorer.models):
            ranked = (each for each in sorted(worst, reverse=True) if each[1] in rows[0].results)
            evaluation.rows, evaluation.gallery = rows, {name: small for _, name, small in ranked}
            self._qualify(evaluation)
        return evaluation

    def _prompt_name(self) -> str:
        examples, extras = self.dataset.examples, ("scribbles", "prior")
        used = [kind for kind in extras if any(getattr(each, kind) for each in examples)]
        name = " + ".join(dict.fromkeys([self.kind, *used]))
        return name if self.scorer.simulated in (None, "clicks") else f"simulated {name}"

    def _qualify(self, evaluation: Evaluation) -> None:
        """Add what a reader of the scores must know of them."""
        options, simulated = self.options, bool(self.scorer.simulated)
        if options.certify:
            rows = len(options.models) + len(options.predictions)
            unscored = self.tally.unscored([each.name for each in self.dataset.examples])
            evaluation.guarantee = Guarantee(rows, unscored, simulated, bool(options.predictions))
        self.dataset.classes.report_absent(evaluation.rows[0].confusion.sum(axis=1))
        if simulated:
            caveat = "The prompts were simulated from the true masks; people's may differ."
            evaluation.warnings.append(caveat)
        if self.dataset.classes.names and self.kind != NONE:
            evaluation.warnings.append("Every class but the first is taken as the object.")


def _counts(model: Model) -> bool:
    """Whether it separates objects of one class, so that a mask's few values must be numbers."""
    return NONE in model.fits and model.fits[NONE].decoder.separates and len(model.classes) < 3


def _row_names(sources: Sequence[str]) -> list[str]:
    """The shortest of stem, path and numbered path that tells each model or folder apart."""
    paths = [Path(source).absolute() for source in sources]
    stems = [path.stem if path.suffix == ".json" else path.name for path in paths]
    names = [s if stems.count(s) == 1 else whole for s, whole in zip(stems, sources, strict=True)]
    counts = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, counts, strict=True)]


def _mask_folders(output: Path | None, rows: Sequence[str]) -> dict[str, Path]:
    """One model's masks go into `output`; several models get a folder each inside it."""
    if output is None or len(rows) == 1:
        return dict.fromkeys(rows, output) if output else {}
    return {row: output / re.sub(r"[/\\:]+", "-", row).strip(".-") for row in rows}


def _usual_prompt(sources: Sources, models: Collection[Model]) -> str:
    """The data's own kind of prompt, or else none if every model can do without one.

    A kind that no model was trained for would only score the bundled weights under their names.
    """
    found = default_prompt(sources)
    if not all(NONE in model.fits for model in models):
        return found or "trimap"
    is_wanted = sources.prompts or not models or any(found in model.fits for model in models)
    return found if found and is_wanted else NONE


def _load(
    sources: Sources, kind: str, models: Sequence[Model], note: Callable[[str], None]
) -> tuple[Dataset, str | None]:
    """Also give the kind of prompt to simulate: clicks always, and others if no file has them."""
    lacks_files = kind in ("trimap", "box", "scribbles") and kind not in sources.located().prompts
    if is_simulated := bool(models) and lacks_files:
        note(f"Found no {kind} prompts: simulating them from the masks.")
    classes = models[0].classes if models and kind == NONE else None
    needs = Needs.under(kind, sources, may_simulate=is_simulated, model_classes=classes)
    return load(sources, needs), kind if is_simulated or kind == "clicks" else None


def _classes_to_score(dataset: Dataset, kind: str, options: EvalOptions) -> tuple[str, ...]:
    """A prompt asks for one object, so under it there are no classes.

    Other tools' masks of a single class are scored as that object too, unless "none" is asked for:
    a mean with the background's score would flatter a blank mask.
    """
    is_one_object = dataset.classes.count == 2 and not (options.models or options.prompt)
    return dataset.classes.names if kind == NONE and not is_one_object else ()


def _advice(kind: str, dataset: Dataset, models: Mapping[str, Model]) -> str | None:
    """Say what else could be scored, where the user has not chosen the prompt."""
    able = [row for row, model in models.items() if NONE in model.fits]
    if kind == NONE:
        return "Scoring with no prompt. To use or simulate one, add --prompt." if able else None
    if able:
        others = "" if len(able) == len(models) else ", and leave out the models that need one"
        return f"To score {able[0]} with no prompt, add --prompt none{others}."
    if dataset.classes.names:
        return "Every class but the first is taken as the object. To score each, add --prompt none."
    return None
