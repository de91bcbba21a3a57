"""`segcli measure`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segcli.cli.options import PATH, STDOUT, label_options, table_options, worker_options
from segcli.cli.terminal import Terminal, note, show
from segcli.io.layout.sources import Sources
from segcli.warnings import so_far

if TYPE_CHECKING:
    from segcli.batch.measuring.measurement import Measurement


@click.command()
@label_options
@click.option(
    "--checked",
    type=PATH,
    metavar="DIR",
    help="True masks of a random sample of the pictures.  [default: those of DATA's audit]",
)
@table_options
@click.option("--json", type=PATH, metavar="FILE", help="Write the totals; - prints them alone.")
@click.option("--html", type=PATH, metavar="FILE", help="Write one page to hand on.")
@worker_options
def measure(
    sources: Sources, checked: Path | None, jobs: int | None, scheduler: str | None, **given: Any
) -> None:
    """Count and measure the objects in masks, and correct the totals by a checked sample.

    DATA holds the pictures and masks/, which segcli or any other tool may have made. Masks are
    biased, so check a random sample with `segcli edit DATA --audit 30`. Each total and percentile
    then gets a corrected estimate and a 95% interval.

    \b
      segcli measure plates --objects cells.csv --html report.html
      segcli measure --images wells --masks cellpose --checked by-hand --pixel-size 0.65um
    """
    from segcli.batch.measuring.job import MeasureRun
    from segcli.workers.pool import Workers

    if sources.is_sample:
        raise click.UsageError("say what to measure: DATA, or --images and --masks")
    if sources.data and sources.data.is_file():
        sources = replace(sources, data=None, images=sources.data)
    reports = {kind: path for kind, path in given.items() if path}
    if any(path == STDOUT for kind, path in reports.items() if kind != "json"):
        raise click.UsageError("only --json can be -")
    checked = checked.absolute() if checked and scheduler else checked
    job = MeasureRun.of(sources, checked, [path for path in reports.values() if path != STDOUT])
    note(f"Labels: {job.dataset.meaning}.")
    terminal = Terminal(job.dataset.left_out)
    with Workers(jobs, scheduler) as workers:
        measurement = job.measure(workers, terminal, illustrate="html" in reports)
    if measurement:
        _report(measurement, reports, terminal.failures, sources.data)
    terminal.exit_if_failed()


def _report(
    measurement: "Measurement", reports: Mapping[str, Path], failures: list[str], data: Path | None
) -> None:
    from segcli.io.overwriting import write_output
    from segcli.report.measure_page import measurement_html
    from segcli.report.objects import objects_file, rows_file
    from segcli.report.quantities import Findings

    findings = Findings(measurement, data, so_far(), failures)
    show(findings.json() if STDOUT in reports.values() else findings.text())
    render: dict[str, Callable[[], Any]] = {
        "objects": lambda: objects_file({each.name: each.tables for each in measurement.measured}),
        "pictures": lambda: rows_file(measurement.pictures),
        "json": findings.json,
        "html": lambda: measurement_html(findings),
    }
    for kind, path in reports.items():
        if path != STDOUT:
            write_output(path, render[kind]())
