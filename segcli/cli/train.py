"""`segcli train`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from segcli.cli.options import PATH, checkpoint_option, data_options, named_loss, worker_options
from segcli.cli.terminal import Terminal, note, show, warn
from segcli.io.datasets.sources import Sources
from segcli.training.config import CHOICES, Config

_PLOT_ENDINGS = (".png", ".svg", ".pdf")


def _setting(key: str, help: str, **options: Any) -> Callable[[Any], Any]:
    """A flag that overrides a key of the config, so it has no default of its own."""
    if key in CHOICES:
        options["type"] = click.Choice(CHOICES[key])
    default = getattr(Config, key)
    shown = help if default is None else f"{help}  [default: {default}]"
    return click.option(f"--{key}", help=shown, **options)


@click.command()
@click.option(
    "-o", "--output", type=PATH, default="model.json", show_default=True, help="The model file."
)
@click.option("--config", "config_file", type=PATH, help="Settings in TOML; flags override them.")
@_setting("prompt", "[default: the first kind that DATA has, else simulated trimaps]")
@_setting("features", "The cues to weigh.")
@_setting("method", "The learner.")
@_setting("loss", "grabcut, pascal, boundary or package.module:function.", metavar="LOSS")
@_setting("mixed", "How to count the true masks' mixed pixels (128).")
@_setting("iterations", "Steps for each stage.", type=click.IntRange(0, 10**6), metavar="N")
@_setting("seed", "One seed, one model.", type=click.IntRange(min=0), metavar="N")
@_setting(
    "start",
    "The weights to begin with.  [default: equal for paper, else the bundled model]",
    metavar="equal|MODEL",
)
@data_options
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the learning curve: PNG, SVG or PDF.")
@click.option("--resume", is_flag=True, help="Go on from where an interrupted run stopped.")
@checkpoint_option
@worker_options
def train(
    sources: Sources,
    output: Path,
    config_file: Path | None,
    plot: Path | None,
    resume: bool,
    checkpoint: str | None,
    jobs: int | None,
    scheduler: str | None,
    **flags: Any,
) -> None:
    """Learn a model from pictures and their true masks.

    DATA holds images/ and masks/, and may hold prompts: trimaps/, boxes/ or boxes.csv, or
    scribbles/. Missing prompts are simulated from the masks. Without DATA, the bundled synthetic
    sample is used.

    \b
      segcli train cells --prompt box --loss pascal -o cells.json
    """
    from segcli.io.config import read_config
    from segcli.io.datasets.dataset import load_dataset
    from segcli.io.journal import Journal, fingerprint
    from segcli.io.losses import load_loss, loss_files
    from segcli.io.models.file import model_files, model_text, start_from
    from segcli.io.overwriting import check_outputs, write_output
    from segcli.report.training import curve_image, summary_text
    from segcli.training.methods import settled
    from segcli.training.trainer import Trainer
    from segcli.workers.pool import Workers

    _check_names(output, plot)
    config = settled(read_config(config_file, flags))
    loss = (named_loss if flags["loss"] else load_loss)(config.loss)
    if sources.is_sample:
        note("No DATA given: using the bundled synthetic sample.")
    dataset = load_dataset(sources, config.prompt, need_prompt=False)
    config = replace(config, prompt=dataset.kind or "trimap")
    start = start_from(config, checkpoint)
    journal = Journal(output, fingerprint(dataset.examples, config, start))
    inputs = [*dataset.inputs, *filter(None, [config_file]), *loss_files([config.loss])]
    others, replaces_start = [journal.path, *filter(None, [plot])], _is_start(output, config)
    check_outputs([output, *others], [*inputs, *model_files(config.features, start)])
    if config.start and config.start != "equal":
        spared = others if replaces_start else [output, *others]
        check_outputs(spared, model_files(config.start, start))
    if resume:
        journal.load()
    elif journal.path.exists():
        warn(f"{journal.path} holds an interrupted run; without --resume it will be set aside")

    terminal = Terminal(dataset.left_out)
    try:
        with Workers(jobs, scheduler, inner_threads=bool(start.checkpoints)) as workers:
            trainer = Trainer(config, start, loss, workers, terminal, [*journal.steps], journal.add)
            trained = trainer.train(dataset.examples)
    except KeyboardInterrupt:
        journal.save()
        note("Interrupted. The same command with --resume goes on from here.")
        raise
    model = start.with_fit(trained.kind, trained.fit)
    if replaces_start:
        model.save(output)
    else:
        write_output(output, model_text(model))
    journal.discard()
    show(summary_text(trained, config))
    if plot:
        write_output(plot, curve_image(trained.curves, config.loss, plot.suffix[1:].lower()))
    note(f"Wrote {output}")
    terminal.exit_if_failed()


def _check_names(output: Path, plot: Path | None) -> None:
    if str(output) in (*CHOICES["features"], "equal"):
        raise click.BadParameter(f"that name is taken; use {output}.json", param_hint="-o")
    if plot and plot.suffix.lower() not in _PLOT_ENDINGS:
        raise click.BadParameter(f"must end in {', '.join(_PLOT_ENDINGS)}", param_hint="--plot")


def _is_start(output: Path, config: Config) -> bool:
    """`--start m.json -o m.json` asks for the model to be replaced."""
    is_file = config.start not in (None, "equal", *CHOICES["features"])
    return is_file and output.exists() and output.samefile(str(config.start))
