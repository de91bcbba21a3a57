"""`segcli eval`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segcli.cli.options import (
    PATH,
    STDOUT,
    checkpoint_option,
    data_options,
    named_loss,
    worker_options,
)
from segcli.cli.terminal import Terminal, note, show
from segcli.io.datasets.sources import Sources
from segcli.prompts.kinds import NONE
from segcli.training.config import CHOICES
from segcli.warnings import so_far, warn

if TYPE_CHECKING:
    from segcli.batch.evaluate import Evaluation
    from segcli.io.datasets.gathering import Dataset
    from segcli.model.model import Model


@click.command("eval")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="paper, local, sam or a file; repeat it to compare.  [default: local]",
)
@click.option(
    "--predictions", multiple=True, metavar="DIR", help="Another tool's masks; repeatable."
)
@click.option(
    "--prompt", type=click.Choice(CHOICES["prompt"]), help="[default: the first kind that DATA has]"
)
@data_options
@click.option(
    "--mixed",
    type=click.Choice(CHOICES["mixed"]),
    default="ignore",
    show_default=True,
    help="How to count the true masks' mixed pixels (128).",
)
@click.option(
    "--loss",
    "losses",
    multiple=True,
    metavar="MODULE:FUNCTION",
    help="A loss of your own, as one more column; repeatable.",
)
@click.option("--brier", is_flag=True, help="Add the Brier score of the confidence maps.")
@click.option("--certify", is_flag=True, help="Bound each mean loss on new pictures, at 95%.")
@click.option("-o", "--output", type=PATH, metavar="DIR", help="Write the models' masks here.")
@click.option("--json", type=PATH, metavar="FILE", help="Write all scores; - prints them alone.")
@click.option("--csv", type=PATH, metavar="FILE", help="Write a line for each model and picture.")
@click.option("--html", type=PATH, metavar="FILE", help="Write a page with a worst-first gallery.")
@checkpoint_option
@worker_options
def evaluate(
    sources: Sources, models: Sequence[str], predictions: Sequence[str], **given: Any
) -> None:
    """Score models, or other tools' masks, against true masks.

    DATA holds images/, masks/ and prompts: trimaps/, boxes/ or boxes.csv, or scribbles/. Without
    it, the bundled synthetic sample is used.

    \b
      segcli eval held-out --model mine.json --prompt none --certify
      segcli eval photos --split even --model local --model mine.json --html report.html
    """
    from segcli.batch import evaluate as job
    from segcli.batch.losses import loss_files
    from segcli.batch.reviewed import keep_reviewed
    from segcli.batch.writing import class_lists, write_class_lists
    from segcli.io.overwriting import check_output_folders, check_outputs
    from segcli.model.files.file import load_model, model_files
    from segcli.training.guarantee import Guarantee
    from segcli.training.losses import LOSSES
    from segcli.training.scoring import Scorer
    from segcli.training.tally import Tally
    from segcli.workers.pool import Workers

    reports = {kind: given[kind] for kind in ("json", "csv", "html") if given[kind]}
    if list(reports.values()).count(STDOUT) > 1:
        raise click.UsageError("only one of --json, --csv and --html can be -")
    models = models or ([] if predictions else ["local"])
    if given["output"] and not models:
        raise click.UsageError("-o writes a model's masks, so it needs --model")
    losses = {name: named_loss(name) for name in [*LOSSES, *given["losses"]]}
    names = job.row_names([*models, *predictions])
    loaded = (load_model(model, checkpoint=given["checkpoint"]) for model in models)
    segmenters = dict(zip(names, loaded, strict=False))
    others = [Path(each).absolute() if given["scheduler"] else Path(each) for each in predictions]
    dataset, simulated = _dataset(sources, given["prompt"], [*segmenters.values()])
    tally = Tally(keep_reviewed(dataset), given["certify"])
    classes = _classes(dataset, segmenters, given["prompt"])
    folders = job.mask_folders(given["output"], list(segmenters))
    by_row = dict(zip(names[len(models) :], others, strict=True))
    tasks = job.plan(dataset, by_row, folders, bool(classes))
    check_output_folders(folders.values(), [*dataset.folders, *others])
    masks = [path for task in tasks for path in task.targets.values()]
    lists = class_lists(masks, classes, folders.values())
    files = [path for path in reports.values() if path != STDOUT]
    for model, segmenter in zip(models, segmenters.values(), strict=True):
        dataset.inputs += model_files(model, segmenter)
    check_outputs(files, [*dataset.inputs, *loss_files(losses)], *masks, *lists)

    scorer = Scorer(segmenters, losses, simulated, given["mixed"], given["brier"], classes)
    network = any(segmenter.checkpoints for segmenter in segmenters.values())
    with Workers(given["jobs"], given["scheduler"], inner_threads=network) as workers:
        job.prepare(scorer, dataset, tasks, workers, tally)
        write_class_lists(lists, classes)
        note(f"Labels: {dataset.meaning}.")
        terminal = Terminal(dataset.left_out)
        outcomes = job.score(scorer, tasks, workers, illustrate="html" in reports)
        results = terminal.results(outcomes, len(tasks), "Scoring")
        evaluation = job.collect(results, _prompt_name(dataset, simulated), scorer, tally)
    evaluation.failures = terminal.failures
    if evaluation.rows and given["certify"]:
        unscored = tally.unscored([each.name for each in dataset.examples])
        evaluation.guarantee = Guarantee(len(names), unscored, bool(simulated), bool(predictions))
    if evaluation.rows:
        dataset.classes.report_absent(evaluation.rows[0].confusion.sum(axis=1))
        if not (sources.foreground or sources.classes):
            _warn_of_mostly_mixed(evaluation.mostly_mixed)
        evaluation.warnings = [*_caveats(sources, dataset, simulated, classes), *so_far()]
        _report(evaluation, reports)
    terminal.exit_if_failed()


def _dataset(
    sources: Sources, kind: str | None, models: "Sequence[Model]"
) -> "tuple[Dataset, str | None]":
    """With the kind of prompt to simulate: clicks always, and others if the folder has none.

    Other tools' masks can be scored without any: then every pixel is unknown.
    """
    from segcli.io.datasets.dataset import first_kind, lacks_prompts, load_dataset

    if sources.is_sample:
        note("No DATA given: using the bundled synthetic sample.")
    located = sources.located()
    wanted = kind or first_kind(located) or "trimap"
    if not (models and lacks_prompts(located, wanted)):
        expected = models[0].classes if models and kind == NONE else None
        need_prompt = bool(kind or first_kind(located))
        dataset = load_dataset(sources, kind, need_prompt=need_prompt, expected=expected)
        return dataset, "clicks" if dataset.kind == "clicks" else None
    note(f"Found no {wanted} prompts: simulating them from the masks.")
    return load_dataset(sources, wanted, need_prompt=False), wanted


def _classes(
    dataset: "Dataset", models: "Mapping[str, Model]", prompt: str | None
) -> tuple[str, ...]:
    """Those to score. A prompt asks for one object, so under it there are none."""
    looks = {name: model.classes for name, model in models.items() if NONE in model.fits}
    if prompt == NONE:
        for name, own in looks.items():
            dataset.classes.check_model(name, own)
        return dataset.classes.names
    if prompt is None and looks:
        note(f"To score {next(iter(looks))} with no prompt, add --prompt none.")
    elif prompt is None and dataset.classes.names:
        note("Every class but the first is taken as the object. To score each, add --prompt none.")
    return ()


def _prompt_name(dataset: "Dataset", simulated: str | None) -> str:
    extras = ("scribbles", "prior")
    used = [part for part in extras if any(getattr(each, part) for each in dataset.examples)]
    name = " + ".join(dict.fromkeys([dataset.kind or "none", *used]))
    return name if simulated in (None, "clicks") else f"simulated {name}"


def _warn_of_mostly_mixed(names: Sequence[str]) -> None:
    for name in names:
        warn(
            name,
            "over a third of the object is 128, read as 'mixed'; "
            "if 128 is a class, name the foreground's values with --foreground",
        )


def _caveats(
    sources: Sources, dataset: "Dataset", simulated: str | None, classes: Sequence[str]
) -> list[str]:
    """What the terminal says in passing, and a reader of a report must know as well."""
    from segcli.report.scores import ON_THE_SAMPLE

    caveats = [ON_THE_SAMPLE] if sources.is_sample else []
    if simulated:
        caveats.append("The prompts were simulated from the true masks; people's may differ.")
    if dataset.classes.names and not classes:
        caveats.append("Every class but the first is taken as the object.")
    return caveats


def _report(evaluation: "Evaluation", reports: Mapping[str, Path]) -> None:
    from segcli.io.overwriting import write_output
    from segcli.report.page import page_html
    from segcli.report.scores import csv_text, json_text, table_text
    from segcli.report.spreadsheet import for_excel

    if STDOUT not in reports.values():
        show(table_text(evaluation))
    render = {"json": json_text, "csv": csv_text, "html": page_html}
    for kind, path in reports.items():
        if path == STDOUT:
            show(render[kind](evaluation))
        else:
            text = render[kind](evaluation)
            write_output(path, for_excel(text) if kind == "csv" else text)
