"""`segcli infer`: MAP, its relaxation, or marginals, for a network in a UAI file."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from segcli.cli.options import PATH

if TYPE_CHECKING:
    from segcli.inference.frank_wolfe import Estimate

_TASK_OF_OPTION = {"gap": "mar", "max_calls": "mar", "exact": "mar", "time_limit": "map"}


def _positive(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and (math.isnan(value) or value <= 0):
        raise click.BadParameter("must be more than 0")
    return value


@click.command()
@click.argument("model", type=PATH, metavar="MODEL.uai")
@click.option(
    "--task",
    type=click.Choice(["map", "lp", "mar"]),
    required=True,
    help="map: the best labels. lp: the relaxation's label sets. mar: marginals and log Z.",
)
@click.option("--evidence", type=PATH, metavar="FILE", help="Observed labels, in UAI format.")
@click.option("--json", "json_path", type=PATH, metavar="FILE", help="Write JSON; - prints it.")
@click.option(
    "--gap",
    type=float,
    callback=_positive,
    help="mar: stop at this duality gap.  [default: 0.2, less for a small network]",
)
@click.option(
    "--max-calls",
    type=click.IntRange(min=1),
    default=20_000,
    show_default=True,
    metavar="N",
    help="mar: stop after this many oracle calls.",
)
@click.option("--exact", is_flag=True, help="mar: use exact MAP as the oracle; tighter, slower.")
@click.option(
    "--time-limit",
    type=float,
    callback=_positive,
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="map: then the integer program settles for the best labels so far.",
)
def infer(
    model: Path,
    task: str,
    evidence: Path | None,
    json_path: Path | None,
    gap: float | None,
    max_calls: int,
    exact: bool,
    time_limit: float,
) -> None:
    """Find the best labels or the marginals of a Markov network."""
    _refuse_options_of_other_tasks(task)
    from segcli.cli.terminal import warn
    from segcli.files.atomic import write_text
    from segcli.jobs import infer as job
    from segcli.report import inference as report

    with job.opened(model, evidence) as network:
        if task == "map":
            answer, as_text = job.best_labels(network, time_limit), report.labels
        elif task == "lp":
            answer, as_text = job.label_sets(network), report.label_sets
        else:
            with _progress() as show:
                answer = job.marginals(network, gap, max_calls, exact=exact, watch=show)
            as_text = report.marginals
    if not answer.get("optimal", True):
        warn("better labels may exist; raise --time-limit to search on")
    if not answer.get("converged", True):
        warn(f"the gap is still {answer['gap']:.3g}; the bound holds, and --max-calls can lower it")

    as_json = json.dumps(answer, allow_nan=False)
    if json_path == Path("-"):
        click.echo(as_json)
        return
    if json_path:
        write_text(json_path, as_json + "\n")
    click.echo(as_text(answer))


def _refuse_options_of_other_tasks(task: str) -> None:
    source = click.get_current_context().get_parameter_source
    for name, its_task in _TASK_OF_OPTION.items():
        if its_task != task and source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} goes with --task {its_task}")


@contextmanager
def _progress() -> Iterator[Callable[["Estimate"], None]]:
    """A line that follows the gap, where standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda estimate: None
        return
    from rich.console import Console

    with Console(stderr=True).status("Starting") as status:
        yield lambda now: status.update(f"{now.oracle_calls} oracle calls, gap {now.gap:.3g}")
