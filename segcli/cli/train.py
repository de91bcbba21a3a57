"""`segcli train`."""

import re
from collections.abc import Callable
from dataclasses import replace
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
from segcli.cli.terminal import Terminal, note, show, show_warnings
from segcli.io.datasets.sources import Sources
from segcli.training.config import BUNDLED_MODELS, CHOICES, DEEP, Config, bundled_for
from segcli.warnings import so_far

if TYPE_CHECKING:
    from segcli.io.datasets.gathering import Dataset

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
    shown = help if default is None else f"{help}  [default: {default}]"
    return click.option(f"--{key.replace('_', '-')}", help=shown, **options)


@click.command()
@click.option(
    "-o", "--output", type=PATH, default="model.json", show_default=True, help="The model file."
)
@click.option("--config", "config_file", type=PATH, help="Settings in TOML; flags override them.")
@_setting(
    "prompt",
    "What to learn beside the look; none is quickest.  "
    "[default: the first kind that DATA has, else simulated trimaps]",
)
@_setting("features", "The cues to weigh. deep learns a far better look, with PyTorch, in minutes.")
@_setting("method", "The learner.")
@_setting(
    "loss",
    "grabcut, pascal, boundary or package.module:function.  "
    "[default: pascal with no prompt, grabcut with one]",
    metavar="LOSS",
)
@_setting("mixed", "How to count the true masks' mixed pixels (128).")
@_setting("iterations", "Steps for each stage.", type=click.IntRange(0, 10**6), metavar="N")
@_setting(
    "steps", "Of the deep network.  [default: 3000]", type=click.IntRange(1, 10**7), metavar="N"
)
@_setting("seed", "One seed, one model.", type=click.IntRange(min=0), metavar="N")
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
@click.option("--quick", is_flag=True, default=None, help="A rougher model, in a few seconds.")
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
    several classes. It may hold prompts: trimaps/, boxes/ or boxes.csv, or scribbles/. Missing
    prompts are simulated. Without DATA, the bundled synthetic sample is used.

    \b
      segcli train labelled --prompt none -o mine.json
      segcli train labelled --prompt none --features deep -o mine.json
      segcli train cells --prompt box --loss pascal --validate 0.2 -o cells.json
    """
    from segcli.batch.config import read_config
    from segcli.batch.holdout import Examples, hold_out, other_folder
    from segcli.batch.journal import Journal, run_digest
    from segcli.batch.losses import load_loss, loss_files
    from segcli.batch.reviewed import keep_instructive, keep_reviewed
    from segcli.io.atomic import write_text
    from segcli.io.datasets.dataset import load_dataset
    from segcli.io.overwriting import check_outputs, write_output
    from segcli.model.files.file import model_files, model_text, start_from
    from segcli.report.curves import curve_image
    from segcli.report.scores import ON_THE_SAMPLE
    from segcli.report.training import Summary, summary_json, summary_text
    from segcli.training.losses import LOSSES
    from segcli.training.methods import settled
    from segcli.training.recipe import Recipe
    from segcli.training.validation import Validator
    from segcli.workers.pool import Workers

    _check_names(output, plot)
    asked = read_config(config_file, flags)
    own = (
        {asked.loss: (named_loss if flags["loss"] else load_loss)(asked.loss)} if asked.loss else {}
    )
    if sources.is_sample:
        note("No DATA given: using the bundled synthetic sample.")
    dataset = load_dataset(
        sources, asked.prompt, need_prompt=False, need_mask=not settled(asked).look
    )
    masks = sum(each.has_mask for each in dataset.examples)
    catalogue = keep_reviewed(dataset) if reviewed_only else keep_instructive(dataset)
    _count_unreviewed(dataset, masks, len(catalogue.predicted))
    config = replace(asked, prompt=dataset.kind or "trimap")
    share, other = validate if isinstance(validate, float) else 0, None
    if isinstance(validate, Path):
        folder = validate.absolute() if scheduler else validate
        other = other_folder(dataset, sources, folder, config.prompt)
    start = start_from(config)
    journal = Journal(output, run_digest(dataset.examples, config, start, share))
    inputs = [*dataset.inputs, *filter(None, [config_file]), *loss_files(own)]
    others = [journal.path, *(path for path in (plot, json) if path and path != STDOUT)]
    replaces_start = _is_start(output, config)
    inputs += Path(config.checkpoint).glob("*") if config.checkpoint else ()
    check_outputs([output, *others], [*inputs, *model_files(bundled_for(config.features), start)])
    if config.start and config.start != "equal":
        spared = others if replaces_start else [output, *others]
        check_outputs(spared, model_files(config.start, start))
    if resume:
        journal.load()
    elif journal.path.exists():
        show_warnings(
            f"{journal.path} holds an interrupted run; without --resume it will be set aside"
        )

    note(f"Labels: {dataset.meaning}.")
    terminal, loss = Terminal(dataset.left_out), own.get(str(asked.loss))
    has_network = bool(start.checkpoints) or config.features == DEEP
    with Workers(jobs, scheduler, inner_threads=has_network) as workers:
        labelled = Examples(dataset.examples, catalogue)
        taught, held = hold_out(labelled, other or share, start, config, workers, terminal)
        recipe = Recipe(config, start, loss, dataset.classes, workers, terminal, journal, catalogue)
        try:
            outcome = recipe.train(taught.examples)
        except KeyboardInterrupt:
            journal.save()
            note("Interrupted. The same command with --resume goes on from here.")
            raise
        (write_text if replaces_start else write_output)(output, model_text(outcome.model))
        journal.discard()
        validator = Validator(outcome, LOSSES | own, dataset.classes, workers, terminal)
        crossed = validator.cross_validate(catalogue)
        rows = validator.validate(held.examples, held.catalogue, asked.prompt)
    warnings = [ON_THE_SAMPLE] * sources.is_sample + so_far()
    summary = Summary(
        outcome, crossed, rows, bool(catalogue.predicted), warnings, terminal.failures
    )
    show(summary_json(summary) if json == STDOUT else summary_text(summary))
    if json and json != STDOUT:
        write_output(json, summary_json(summary))
    if plot:
        write_output(plot, curve_image(outcome, plot.suffix[1:].lower()))
    note(f"Wrote {output}")
    terminal.exit_if_failed()


def _count_unreviewed(dataset: "Dataset", masks: int, kept: int) -> None:
    if count := dataset.unreviewed:
        fate = "--reviewed-only leaves them out" if kept else "left out"
        note(f"Unreviewed predictions: {count} of {masks} masks; {fate}.")


def _check_names(output: Path, plot: Path | None) -> None:
    if str(output) in (*BUNDLED_MODELS, "equal"):
        raise click.BadParameter(f"that name is taken; use {output}.json", param_hint="-o")
    if plot and plot.suffix.lower() not in _PLOT_ENDINGS:
        raise click.BadParameter(f"must end in {', '.join(_PLOT_ENDINGS)}", param_hint="--plot")


def _is_start(output: Path, config: Config) -> bool:
    """`--start m.json -o m.json` asks for the model to be replaced."""
    is_file = config.start not in (None, "equal", *BUNDLED_MODELS)
    return is_file and output.exists() and output.samefile(str(config.start))
