"""`segcli eval`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segcli.cli.options import PATH, checkpoint_option, data_options, worker_options
from segcli.errors import InputError
from segcli.io.datasets.sources import PROMPT_KINDS, Sources

if TYPE_CHECKING:
    from segcli.io.datasets.dataset import Dataset
    from segcli.io.datasets.example import Example
    from segcli.model.segmenter import Segmenter
    from segcli.training.scores import Evaluation

_STDOUT = Path("-")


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
    "--prompt", type=click.Choice(PROMPT_KINDS), help="[default: the first kind that DATA has]"
)
@data_options
@click.option(
    "--mixed",
    type=click.Choice(["ignore", "background", "foreground"]),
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
      segcli eval photos --split even --model local --model mine.json --html report.html
    """
    from segcli.batch import evaluate as job
    from segcli.cli.terminal import Failures, prepare, progress, warn
    from segcli.io.atomic import check_writable
    from segcli.io.models.file import load_model, model_files
    from segcli.io.overwriting import check_output_folders, check_outputs
    from segcli.training.losses import loss_files
    from segcli.workers.pool import Workers

    reports = {kind: given[kind] for kind in ("json", "csv", "html") if given[kind]}
    if list(reports.values()).count(_STDOUT) > 1:
        raise click.UsageError("only one of --json, --csv and --html can be -")
    models = models or ([] if predictions else ["local"])
    if given["output"] and not models:
        raise click.UsageError("-o writes a model's masks, so it needs --model")
    losses = _losses(given["losses"])
    names = job.row_names([*models, *predictions])
    loaded = (load_model(model, checkpoint=given["checkpoint"]) for model in models)
    segmenters = dict(zip(names, loaded, strict=False))
    others = [Path(each).absolute() if given["scheduler"] else Path(each) for each in predictions]
    dataset = _dataset(sources, given["prompt"], bool(models))
    folders = job.mask_folders(given["output"], list(segmenters))
    tasks = job.plan(dataset, dict(zip(names[len(models) :], others, strict=True)), folders)
    check_output_folders(folders.values(), [*dataset.folders, *others])
    masks = [path for task in tasks for path in task.targets.values()]
    files = [path for path in reports.values() if path != _STDOUT]
    for model, segmenter in zip(models, segmenters.values(), strict=True):
        dataset.inputs += model_files(model, segmenter.checkpoint)
    check_outputs([*masks, *files], [*dataset.inputs, *loss_files(losses)])
    for path in files:
        check_writable(path)  # now, and not after the work
    examples = [task.example for task in tasks]
    for row, segmenter in segmenters.items():
        prepare(row, segmenter, examples)

    warn(*dataset.warnings, *_overlaps(segmenters, examples))
    failures = Failures(dataset.left_out)
    mixed, brier = given["mixed"], given["brier"]
    scorer = job.Scorer(segmenters, dataset.kind, mixed, losses, brier, "html" in reports)
    network = any(segmenter.features == "sam" for segmenter in segmenters.values())
    with Workers(given["jobs"], given["scheduler"], inner_threads=network) as workers:
        outcomes = progress(job.score(scorer, tasks, workers), len(tasks), "Scoring")
        evaluation = job.collect(failures.sift(outcomes), _prompt_name(dataset), mixed)
    evaluation.failures = failures.messages
    if evaluation.rows:
        _report(evaluation, reports, classes_named=bool(sources.foreground))
    failures.exit_if_any()


def _losses(extra: Sequence[str]) -> list[str]:
    from segcli.training.losses import LOSSES, resolve_loss

    for name in extra:
        try:
            resolve_loss(name)
        except InputError as error:
            if ":" in name:
                raise
            raise click.BadParameter(str(error), param_hint="--loss") from error
    return list(dict.fromkeys([*LOSSES, *extra]))


def _dataset(sources: Sources, kind: str | None, has_models: bool) -> "Dataset":
    """Where the folder has no such prompts, models get simulated ones.

    Other tools' masks can be scored without any: then every pixel is unknown.
    """
    from segcli.cli.terminal import note
    from segcli.io.datasets.dataset import first_kind, lacks_prompts, load_dataset

    if sources.is_sample:
        note("No DATA given: using the bundled synthetic sample.")
    located = sources.located()
    wanted = kind or first_kind(located) or "trimap"
    if not (has_models and lacks_prompts(located, wanted)):
        return load_dataset(sources, kind, need_prompt=bool(kind or first_kind(located)))
    note(f"Found no {wanted} prompts: simulating them from the masks.")
    dataset = load_dataset(sources, wanted, need_prompt=False)
    dataset.examples = [replace(example, simulated=wanted) for example in dataset.examples]
    return dataset


def _prompt_name(dataset: "Dataset") -> str:
    extras = ("scribbles", "prior")
    used = [part for part in extras if any(getattr(each, part) for each in dataset.examples)]
    name = " + ".join(dict.fromkeys([dataset.kind or "none", *used]))
    return f"simulated {name}" if dataset.examples[0].simulated else name


def _overlaps(segmenters: "Mapping[str, Segmenter]", examples: "Sequence[Example]") -> list[str]:
    names = [example.name for example in examples]
    seen = {
        row: [each.name for each in examples if each.name in segmenter.fit(each.hint).seen]
        for row, segmenter in segmenters.items()
    }
    return [
        f"{row} was trained on {len(both)} of these {len(names)} images (such as {both[0]}), "
        "so its scores flatter it; hold images out with --split"
        for row, both in seen.items()
        if both
    ]


def _report(evaluation: "Evaluation", reports: Mapping[str, Path], classes_named: bool) -> None:
    from segcli.cli.terminal import show, warn
    from segcli.io.atomic import utf8
    from segcli.io.overwriting import write_output
    from segcli.report.page import page_html
    from segcli.report.scores import csv_text, json_text, table_text

    if (odd := evaluation.mostly_mixed) and not classes_named:
        warn(
            f"over a third of the object is 128, read as 'mixed', in {len(odd)} of the masks (such "
            f"as {odd[0]}); if 128 is a class, name the foreground's values with --foreground"
        )
    if _STDOUT not in reports.values():
        show(table_text(evaluation))
    render = {"json": json_text, "csv": csv_text, "html": page_html}
    for kind, path in reports.items():
        if path == _STDOUT:
            show(render[kind](evaluation))
        else:
            # Without the byte-order mark, Excel misreads names in other scripts.
            text = render[kind](evaluation)
            write_output(path, utf8("\ufeff" * (kind == "csv" and not text.isascii()) + text))
