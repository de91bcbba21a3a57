"""The command `segcli export`."""

from pathlib import Path

import click

from segcli.cli.options import PATH, label_options, worker_options
from segcli.cli.terminal import Terminal, note
from segcli.io.formats.registry import FORMATS
from segcli.io.layout.sources import Sources


@click.command()
@click.option("--to", type=click.Choice(sorted(FORMATS)), required=True, help="The format.")
@click.option("-o", "--output", type=PATH, required=True, help="A folder; for COCO, also a file.")
@click.option("--polygons", is_flag=True, help="For COCO: polygons, not run lengths.")
@click.option(
    "--mixed",
    type=click.Choice(["ignore", "background"]),
    default="ignore",
    show_default=True,
    help="Keep void and mixed pixels apart, or write them as background.",
)
@label_options
@worker_options
def export(
    sources: Sources,
    to: str,
    output: Path,
    polygons: bool,
    mixed: str,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Write a data folder's masks in another tool's format.

    DATA holds images/ and masks/, and classes.txt if there are several classes. A predicted mask
    keeps the objects that the model or its boxes told apart. In a plain mask, each connected
    component is an object.

    \b
      segcli export labelled --to coco -o labelled.json
      segcli export --images images --masks masks --recursive --to yolo -o segmentation
    """
    from segcli.batch import export as job
    from segcli.io.datasets.loader import EXPORTING, load
    from segcli.workers.pool import Workers

    if sources.is_sample:
        raise click.UsageError("say what to export: DATA, or --images and --masks")
    dataset = load(sources, EXPORTING)
    place = output.absolute() if scheduler else output
    has_predictions = any(each.is_predicted for each in dataset.examples)
    format = FORMATS[to](place, job.classes_of(dataset), polygons, has_predictions)
    tasks = job.plan(dataset, format)

    note(f"Labels: {dataset.meaning}.")
    terminal = Terminal(dataset.left_out)
    with Workers(jobs, scheduler) as workers:
        outcomes = job.export(format, tasks, workers, keeps_void=mixed == "ignore")
        job.finish(format, terminal.results(outcomes, len(tasks), "Exporting"))
    failed = len(terminal.failures)
    written = len(tasks) + len(dataset.left_out) - failed
    note(f"Pictures in {output}: {written} exported{f', {failed} failed' if failed else ''}.")
    terminal.exit_if_failed()
