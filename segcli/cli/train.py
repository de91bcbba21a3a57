"""`segcli train`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from segcli.cli.options import PATH, checkpoint_option, data_options, worker_options
from segcli.errors import InputError
from segcli.io.config import CHOICES, Config, read_config
from segcli.io.datasets.sources import Sources

if TYPE_CHECKING:
    from segcli.cli.terminal import Failures
    from segcli.io.datasets.dataset import Dataset
    from segcli.training.examples import Lesson
    from segcli.workers.pool import Workers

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
    from segcli.cli.terminal import Failures, note, progress, show, warn
    from segcli.io.atomic import utf8
    from segcli.io.journal import Journal
    from segcli.io.models.file import model_text, save_model
    from segcli.io.overwriting import write_output
    from segcli.report.training import curve_image, summary_text
    from segcli.training import methods
    from segcli.training import trainer as job
    from segcli.workers.pool import Workers

    _check_names(output, plot)
    config = methods.settled(_config(config_file, flags))
    dataset = _dataset(sources, config.prompt)
    config = replace(config, prompt=dataset.kind or "trimap")
    start = job.start_from(config, checkpoint)
    planned = job.plan(dataset.examples, config)
    journal = Journal(output, job.fingerprint(planned, start))
    inputs = [*dataset.inputs, *filter(None, [config_file])]
    _check_outputs(output, [journal.path, *filter(None, [plot])], inputs, config, start.checkpoint)
    start.prepare()
    if resume:
        journal.load()
    elif journal.path.exists():
        warn(f"{journal.path} holds an interrupted run; without --resume it will be set aside")

    failures = Failures(dataset.left_out)
    with Workers(jobs, scheduler, inner_threads=config.features == "sam") as workers:
        kind, usable = _usable(planned, workers, failures)
        try:
            trained = job.Trainer(config, start, workers, progress, journal).train(kind, usable)
        except KeyboardInterrupt:
            journal.save()
            note("Interrupted. The same command with --resume goes on from here.")
            raise
    if _is_start(output, config):
        save_model(trained.segmenter, output)
    else:
        write_output(output, utf8(model_text(trained.segmenter)))
    journal.discard()
    show(summary_text(trained, config))
    if plot:
        write_output(plot, curve_image(trained.curves, config.loss, plot.suffix[1:].lower()))
    note(f"Wrote {output}")
    failures.exit_if_any()


def _check_names(output: Path, plot: Path | None) -> None:
    if str(output) in (*CHOICES["features"], "equal"):
        raise click.BadParameter(f"that name is taken; use {output}.json", param_hint="-o")
    if plot and plot.suffix.lower() not in _PLOT_ENDINGS:
        raise click.BadParameter(f"must end in {', '.join(_PLOT_ENDINGS)}", param_hint="--plot")


def _is_start(output: Path, config: Config) -> bool:
    """`--start m.json -o m.json` asks for the model to be replaced."""
    is_file = config.start not in (None, "equal", *CHOICES["features"])
    return is_file and output.exists() and output.samefile(str(config.start))


def _check_outputs(
    model: Path, others: list[Path], inputs: list[Path], config: Config, checkpoint: str
) -> None:
    """Now, and not after the work."""
    from segcli.io.atomic import check_writable
    from segcli.io.models.file import model_files
    from segcli.io.overwriting import check_outputs
    from segcli.training.losses import loss_files

    for path in (model, *others):
        check_writable(path)
    inputs = [*inputs, *loss_files([config.loss]), *model_files(config.features, checkpoint)]
    check_outputs([model, *others], inputs)
    if config.start not in (None, "equal"):
        check_outputs(
            others if _is_start(model, config) else [model, *others], model_files(config.start)
        )


def _config(path: Path | None, flags: dict[str, Any]) -> Config:
    from segcli.training.losses import LOSSES, resolve_loss

    if flags["loss"] not in (None, *LOSSES) and ":" not in flags["loss"]:
        choices = f"{', '.join(LOSSES)} or package.module:function"
        raise click.BadParameter(f"{flags['loss']!r} is not {choices}", param_hint="--loss")
    config = read_config(path, flags)
    resolve_loss(config.loss)
    return config


def _dataset(sources: Sources, kind: str | None) -> "Dataset":
    from segcli.cli.terminal import note, warn
    from segcli.io.datasets.dataset import load_dataset

    if sources.is_sample:
        note("No DATA given: using the bundled synthetic sample.")
    dataset = load_dataset(sources, kind, need_prompt=False)
    warn(*dataset.warnings)
    return dataset


def _usable(
    planned: "Sequence[Lesson]", workers: "Workers", failures: "Failures"
) -> "tuple[str, list[Lesson]]":
    """The lessons whose files read well and whose prompts leave something to decide."""
    from segcli.cli.terminal import note, progress, warn
    from segcli.training.examples import check

    by_kind: dict[str, list[Lesson]] = defaultdict(list)
    outcomes = progress(workers.map(check, planned), len(planned), "Reading")
    for lesson, outcome in zip(planned, outcomes, strict=True):
        if isinstance(outcome, str):
            by_kind[outcome].append(lesson)
        elif outcome is None:
            warn(f"{lesson}: left out, since its prompt leaves nothing unknown")
        elif outcome.message not in failures.messages:
            failures.add(outcome.message)
    if not by_kind:
        raise InputError("nothing to learn from: no picture is readable and has unknown pixels")
    kind, usable = max(by_kind.items(), key=lambda entry: len(entry[1]))
    for other in by_kind.keys() - {kind}:
        warn(
            *(f"{lesson}: left out, since it has {other}, not {kind}" for lesson in by_kind[other])
        )
    if simulated := {lesson.example.name for lesson in usable if lesson.simulated}:
        prompt = usable[0].config.prompt
        note(f"Simulating {prompt} prompts from the masks of {len(simulated)} pictures.")
    return kind, usable
