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
from segcli.io.layout.sources import Sources
from segcli.training.config import CHOICES
from segcli.warnings import so_far

if TYPE_CHECKING:
    from segcli.batch.evaluation import Evaluation


@click.command("eval")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="paper, local, sam or a file; repeat it to compare.  [default: local]",
)
@click.option(
    "--predictions",
    multiple=True,
    metavar="DIR",
    help="Another tool's masks, which may number their objects; repeatable.",
)
@click.option(
    "--prompt",
    type=click.Choice(CHOICES["prompt"]),
    help="The kind to score under; it is simulated if DATA has none.  "
    "[default: DATA's first kind; none if DATA has none, or the models learned only without]",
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
    metavar="LOSS",
    help="package.module:function adds a column for your own loss; repeatable. objects or count "
    "scores objects even if the labels do not tell them apart.",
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
    sources: Sources,
    models: Sequence[str],
    predictions: Sequence[str],
    losses: Sequence[str],
    **given: Any,
) -> None:
    """Score models, or other tools' masks, against true masks.

    DATA holds images/ and masks/. If it also holds prompts (trimaps/, boxes/ or boxes.csv, or
    scribbles/) that a model was trained for, they are used. Without DATA, the bundled synthetic
    sample is used. If the labels tell objects apart, their accuracy and count come first.

    \b
      segcli eval held-out --model mine.json --certify
      segcli eval photos --split even --model local --model mine.json --html report.html
    """
    from segcli.batch.evaluate import EvalOptions, EvalRun
    from segcli.metrics.losses import PIXEL_LOSSES
    from segcli.report.scores import ON_THE_SAMPLE

    reports = {kind: path for kind in ("json", "csv", "html") if (path := given.pop(kind))}
    if list(reports.values()).count(STDOUT) > 1:
        raise click.UsageError("only one of --json, --csv and --html can be -")
    models = models or ([] if predictions else ["local"])
    if given["output"] and not models:
        raise click.UsageError("-o writes a model's masks, so it needs --model")
    columns = {name: named_loss(name) for name in [*PIXEL_LOSSES, *losses]}
    if sources.is_sample:
        note("No DATA given: using the bundled synthetic sample.")
    options = EvalOptions(models, predictions, columns, **given)
    job = EvalRun.of(sources, options, [path for path in reports.values() if path != STDOUT], note)

    with job.workers() as workers:
        job = job.prepared(workers)
        note(f"Labels: {job.dataset.meaning}.")
        terminal = Terminal(job.dataset.left_out)
        evaluation = job.score(workers, terminal, illustrate="html" in reports)
    if evaluation.rows:
        evaluation.failures = terminal.failures
        evaluation.warnings = [ON_THE_SAMPLE] * sources.is_sample + evaluation.warnings + so_far()
        _report(evaluation, reports)
    terminal.exit_if_failed()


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
