"""`segcli train`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from segcli.cli.options import (
    PATH,
    STDOUT,
    Numbers,
    checkpoint_option,
    data_options,
    named_loss,
    worker_options,
)
from segcli.cli.terminal import Terminal, note, show, show_warnings
from segcli.io.layout.sources import Sources
from segcli.model.names import BUNDLED_MODELS
from segcli.training.config import CHOICES, Config
from segcli.warnings import so_far

_PLOT_ENDINGS = (".png", ".svg", ".pdf")


class _FolderOrShare(click.ParamType):  # type: ignore[type-arg]
    name = "folder or share"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> Path | float:
        if Path(value).is_dir() or not re.fullmatch(r"-?\d*\.?\d+%?", value):
            return Path(value)
        share = float(value.rstrip("%")) / (100 if value.endswith("%") else 1)
        if not 0 < share < 1:
            self.fail(f"{value} is no folder, and a share lies between 0 and 1", param, ctx)
        return share


def _setting(key: str, help: str, **options: Any) -> Callable[[Any], Any]:
    """A flag that overrides a key of the config, so it has no default of its own."""
    if key in CHOICES:
        options["type"] = click.Choice(CHOICES[key])
    default = getattr(Config, key)
    shown = help if default in (None, ()) else f"{help}  [default: {default}]"
    return click.option(f"--{key.replace('_', '-')}", help=shown, **options)


@click.command()
@click.option(
    "-o", "--output", type=PATH, default="model.json", show_default=True, help="The model file."
)
@click.option("--config", "config_file", type=PATH, help="Settings in TOML; flags override them.")
@_setting(
    "prompt",
    "A kind of prompt to learn too; it is simulated where DATA has none.  "
    "[default: the first kind that DATA has, else none; trimap for paper and sam]",
)
@_setting(
    "features",
    "What the look learns from. local is filters, and pretrained adds a backbone of 88 MB; auto "
    "keeps that only where it helps. deep trains a network, with PyTorch, in minutes.",
)
@_setting("method", "The learner.")
@_setting(
    "loss",
    "objects, count, pascal, grabcut, boundary or package.module:function.  "
    "[default: objects if it separates them, else pascal with no prompt and grabcut with one]",
    metavar="LOSS",
)
@click.option(
    "--separate/--no-separate",
    default=None,
    help="Learn to separate objects that touch.  "
    "[default: if the labels tell objects apart, and some touch]",
)
@_setting(
    "channels",
    "Learn from these channels alone, from 1.  [default: all]",
    type=Numbers(),
    metavar="N,N,...",
)
@_setting("mixed", "How to count the true masks' mixed pixels (128).")
@_setting("iterations", "Steps for each stage.", type=click.IntRange(0, 10**6), metavar="N")
@_setting(
    "steps",
    "Steps for the deep network.  [default: 3000]",
    type=click.IntRange(1, 10**7),
    metavar="N",
)
@_setting("seed", "The same seed gives the same model.", type=click.IntRange(min=0), metavar="N")
@_setting(
    "start",
    "The weights to begin with.  [default: equal for paper, else the bundled model]",
    metavar="equal|MODEL",
)
@_setting(
    "kl_weight",
    "How hard the weights are held to the prior.  [default: 1e-5; with --certify, 1 / the pictures "
    "that the bound rests on]",
    type=click.FloatRange(0, 10**6),
    metavar="X",
)
@click.option(
    "--certify",
    is_flag=True,
    default=None,
    help="Bound the loss on new pictures, by hiding half of these from the look and the prior.",
)
@click.option(
    "--quick", is_flag=True, default=None, help="Learn a rougher model, in a few seconds."
)
@data_options
@click.option(
    "--reviewed-only",
    is_flag=True,
    help="Also leave out the unreviewed masks that predict cut from a prompt.",
)
@click.option(
    "--validate",
    type=_FolderOrShare(),
    metavar="DATA|SHARE",
    help="Score the model on another data folder, or on a share such as 0.2 that is held out.",
)
@click.option("--json", type=PATH, metavar="FILE", help="Write the results; - prints them alone.")
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the learning curve: PNG, SVG or PDF.")
@click.option("--resume", is_flag=True, help="Go on from where an interrupted run stopped.")
@checkpoint_option
@worker_options
def train(
    sources: Sources,
    output: Path,
    config_file: Path | None,
    reviewed_only: bool,
    validate: Path | float | None,
    json: Path | None,
    plot: Path | None,
    resume: bool,
    jobs: int | None,
    scheduler: str | None,
    **flags: Any,
) -> None:
    """Learn what the object looks like, and how to cut it out, from labelled pictures.

    DATA holds images/ and masks/, or scribbles/ in place of masks; and classes.txt if there are
    several classes. The model then needs no prompt. If DATA also holds prompts (trimaps/, boxes/ or
    boxes.csv, or scribbles/ beside masks), or --prompt names a kind, it learns to use those too.
    Without DATA, the bundled synthetic sample is used.

    \b
      segcli train labelled -o mine.json
      segcli train labelled --features deep -o mine.json
      segcli train cells --prompt box --loss pascal --validate 0.2 -o cells.json
    """
    from segcli.batch.config import read_config
    from segcli.batch.losses import load_loss
    from segcli.batch.train import TrainingRun
    from segcli.io.overwriting import write_output
    from segcli.report.curves import curve_image
    from segcli.report.scores import ON_THE_SAMPLE
    from segcli.report.training import Summary, summary_json, summary_text

    _check_names(output, plot)
    config = read_config(config_file, flags)
    find_loss = named_loss if flags["loss"] else load_loss
    losses = {config.loss: find_loss(config.loss)} if config.loss else {}
    if sources.is_sample:
        note("No DATA given: using the bundled synthetic sample.")
    validate = validate.absolute() if scheduler and isinstance(validate, Path) else validate
    job = TrainingRun.of(sources, config, losses, output, validate or 0, reviewed_only, note)
    job.check_outputs([path for path in (plot, json) if path and path != STDOUT], config_file)
    if resume:
        job.journal.load()
    elif job.journal.path.exists():
        show_warnings(
            f"{job.journal.path} holds an interrupted run; without --resume it will be set aside"
        )

    note(f"Labels: {job.dataset.meaning}.")
    terminal = Terminal(job.dataset.left_out)
    results = job.run(terminal, jobs, scheduler)
    summary = Summary(*results, [ON_THE_SAMPLE] * sources.is_sample + so_far(), terminal.failures)
    show(summary_json(summary) if json == STDOUT else summary_text(summary))
    if json and json != STDOUT:
        write_output(json, summary_json(summary))
    if plot:
        write_output(plot, curve_image(results.outcome, plot.suffix[1:].lower()))
    note(f"Wrote {output}")
    terminal.exit_if_failed()


def _check_names(output: Path, plot: Path | None) -> None:
    if str(output) in (*BUNDLED_MODELS, "equal"):
        raise click.BadParameter(f"that name is taken; use {output}.json", param_hint="-o")
    if plot and plot.suffix.lower() not in _PLOT_ENDINGS:
        raise click.BadParameter(f"must end in {', '.join(_PLOT_ENDINGS)}", param_hint="--plot")
