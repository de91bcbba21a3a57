"""`segcli infer`: MAP, its relaxation, or marginals, for a network in a UAI file."""

import json
import math
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from segcli.cli.options import PATH
from segcli.cli.terminal import show_warnings

Answer = dict[str, Any]
_TASKS_OF_OPTION = {
    "gap": ["mar"],
    "max_calls": ["mar"],
    "exact": ["mar"],
    "exact_marginals": ["mar"],
    "time_limit": ["map", "mar"],
}
_FRANK_WOLFE_OPTIONS = ["gap", "max_calls", "exact", "time_limit"]
_MAP_SECONDS = 60
_INTERRUPTED = 130  # A shell knows Ctrl-C by this status.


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
@click.option(
    "--exact",
    is_flag=True,
    help="mar: use exact MAP as the oracle; tighter, slower, still approximate.",
)
@click.option(
    "--exact-marginals",
    is_flag=True,
    help="mar: the true marginals and log Z, if the network is narrow enough.",
)
@click.option(
    "--time-limit",
    type=float,
    callback=_positive,
    metavar="SECONDS",
    help=f"map, mar: then settle for the best answer so far.  [default: {_MAP_SECONDS} for map]",
)
def infer(
    model: Path,
    task: str,
    evidence: Path | None,
    json_path: Path | None,
    gap: float | None,
    max_calls: int,
    exact: bool,
    exact_marginals: bool,
    time_limit: float | None,
) -> None:
    """Find the best labels or the marginals of a Markov network."""
    _refuse_unused_options(task, exact_marginals)
    from segcli.batch import infer as job
    from segcli.io.overwriting import check_outputs, write_output
    from segcli.report import inference as report
    from segcli.workers.anytime import answers_within

    json_file = None if json_path == Path("-") else json_path
    if json_file:
        check_outputs([json_file], [model, *filter(None, [evidence])])
    with job.opened(model, evidence) as network:
        solvers = {
            "map": partial(job.best_labels, network, time_limit or _MAP_SECONDS),
            "lp": partial(job.label_sets, network),
            "mar": partial(job.marginals, network, gap, max_calls, exact),
        }
        if exact_marginals:
            solvers["mar"] = partial(job.exact_marginals, network)
        # For map, HiGHS keeps the limit itself, so that it can hand over its best labels.
        seconds = time_limit if time_limit and task == "mar" else math.inf
        answer, interrupted = _last(answers_within(seconds, solvers[task]))
    _warn_if_unfinished(answer, interrupted, max_calls)

    as_text = {"map": report.labels, "lp": report.label_sets, "mar": report.marginals}[task]
    as_json = json.dumps(answer, allow_nan=False)
    if json_file:
        write_output(json_file, as_json + "\n")
    click.echo(as_json if json_path and not json_file else as_text(answer))
    if interrupted:
        raise click.exceptions.Exit(_INTERRUPTED)


def _refuse_unused_options(task: str, exact_marginals: bool) -> None:
    for name, tasks in _TASKS_OF_OPTION.items():
        if task not in tasks and (option := _typed(name)):
            raise click.UsageError(f"{option} goes with --task {' or '.join(tasks)}")
    for name in _FRANK_WOLFE_OPTIONS:
        if exact_marginals and (option := _typed(name)):
            raise click.UsageError(f"{option} steers Frank-Wolfe, which --exact-marginals replaces")


def _typed(name: str) -> str | None:
    """Return the option as it is spelled, if it is on the command line."""
    source = click.get_current_context().get_parameter_source(name)
    return "--" + name.replace("_", "-") if source is ParameterSource.COMMANDLINE else None


def _last(answers: Generator[Answer, None, None]) -> tuple[Answer, bool]:
    """Return the last answer, and whether Ctrl-C made it the last."""
    answer: Answer = {}
    try:
        with closing(answers), _progress() as show:
            for answer in answers:
                show(answer)
    except KeyboardInterrupt:
        if not answer:
            raise
        return answer, True
    return answer, False


def _warn_if_unfinished(answer: Answer, interrupted: bool, max_calls: int) -> None:
    from segcli.report.inference import gap

    limit = "--max-calls" if answer.get("oracle_calls") == max_calls else "--time-limit"
    remedy = "it was interrupted" if interrupted else f"raise {limit} to go on"
    if not answer.get("optimal", True):
        show_warnings(f"better labels may exist; {remedy}")
    if not answer.get("converged", True):
        show_warnings(f"the gap is still {gap(answer)}, though the bound holds; {remedy}")


@contextmanager
def _progress() -> Iterator[Callable[[Answer], None]]:
    """Show a line that follows the gap, where standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda answer: None
        return
    from rich.console import Console

    from segcli.report.inference import progress

    with Console(stderr=True).status("Solving") as status:
        yield lambda answer: status.update(progress(answer) if "gap" in answer else "Solving")
