"""Options that several commands share."""

import functools
import pkgutil
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from segcli.errors import InputError
from segcli.io.layout.sources import Sources

Command = Callable[..., None]
PATH = click.Path(path_type=Path, readable=False)
"""It is not checked, since a missing file is a failed input (status 1), not wrong usage (2)."""
STDOUT = Path("-")


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Whole numbers between commas."""

    name = "numbers"

    def __init__(self, count: int | None = None) -> None:
        self.count = count

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[int, ...]:
        parts = [part.strip() for part in str(value).split(",")]
        if not all(part.isdecimal() for part in parts):
            self.fail(f"{value!r} is not whole numbers between commas", param, ctx)
        if self.count and not len(parts) == len(set(map(int, parts))) == self.count:
            self.fail(f"{value!r} is not {self.count} different numbers", param, ctx)
        return tuple(map(int, parts))


def _stack(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda f, wrap: wrap(f), decorators[::-1], command)


def _folder(*names: str, help: str) -> Callable[[Command], Command]:
    return click.option(*names, type=PATH, metavar="DIR", help=help)


prompt_values_option = click.option(
    "--prompt-values",
    type=Numbers(2),
    metavar="BG,FG",
    help="The values of sure background and foreground in unusual trimaps or scribbles.",
)

prior_channel_option = click.option(
    "--prior-channel",
    type=click.IntRange(min=1),
    metavar="N",
    help="The object's channel, from 1, in priors that have several.",
)

recursive_option = click.option(
    "--recursive", is_flag=True, help="Also take the pictures in folders below, such as train/."
)


def _parsed(parser: str) -> Callable[[click.Context, click.Parameter, str | None], Any]:
    """A callback that imports its parser only if the option is given."""

    def parse(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else pkgutil.resolve_name(parser)(text)
        except InputError as error:
            raise click.BadParameter(str(error)) from error

    return parse


picture_options = _stack(
    click.option(
        "--axes",
        callback=_parsed("segcli.io.images.source:checked_axes"),
        metavar="AXES",
        help="What a file's axes are, where it does not say: ZYX, CYX, TYX, TZCYX and so on.",
    ),
    click.option(
        "--pixel-size",
        callback=_parsed("segcli.imaging.geometry:PixelSize.parse"),
        metavar="SIZE",
        help="Such as 0.65um or 10m, or Z,Y,X as 2,0.5,0.5um. It overrules the files.",
    ),
)

table_options = _stack(
    click.option(
        "--objects", type=PATH, metavar="FILE", help="Write each object's measures as CSV."
    ),
    click.option(
        "--pictures", type=PATH, metavar="FILE", help="Write each picture's count and area as CSV."
    ),
)

model_option = click.option(
    "--model",
    default="local",
    show_default=True,
    metavar="MODEL",
    help="paper, local, sam or a file.",
)

checkpoint_option = click.option(
    "--checkpoint",
    metavar="NAME|DIR",
    help="For pretrained, deep or sam: another checkpoint, as a hub name or a local folder.",
)

worker_options = _stack(
    click.option(
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Worker processes.  [default: all cores; 1 for sam or deep]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
)
"""These pass `jobs` and `scheduler`, which are the arguments of `Workers`."""

_label_options = _stack(
    click.argument("data", type=PATH, required=False),
    _folder("--images", help="Pictures, if not in DATA/images."),
    click.option(
        "--masks",
        type=PATH,
        help="True masks, if not in DATA/masks: pictures, or any format that export writes.",
    ),
    click.option("--boxes", type=PATH, help="Boxes: a CSV table, COCO JSON, or a folder of files."),
    recursive_option,
    picture_options,
    click.option(
        "--split",
        default="all",
        show_default=True,
        metavar="all|odd|even|FILE",
        help="Which pictures. FILE lists names, one a line.",
    ),
    click.option(
        "--classes",
        metavar="FILE|NAME,NAME,...",
        help="The masks' classes, from 0, if not in DATA/classes.txt. "
        "NAME=128 or NAME=#ff0000 names a value.",
    ),
    click.option(
        "--foreground",
        type=Numbers(),
        metavar="V[,V...]",
        help="The values or palette indices that are foreground in the true masks.",
    ),
)

_partial_options = _stack(
    click.option(
        "--partial",
        is_flag=True,
        help="Only some objects are labelled: the rest of each picture is void, not background.",
    ),
    click.option(
        "--empty-slices",
        type=click.Choice(["background", "void"]),
        help="What a stack's slices without labels are, where that is in doubt.",
    ),
)

_prompt_options = _stack(
    _folder("--trimaps", help="Trimaps, if not in DATA/trimaps."),
    _folder("--scribbles", help="Strokes, if not in DATA/scribbles. Named here, they join boxes."),
    _folder("--prior", "priors", help="Another model's probability maps, if not in DATA/priors."),
    prompt_values_option,
    prior_channel_option,
)


def data_options(command: Command) -> Command:
    """Add `label_options`, those for partial labels, and those that name prompts."""
    return label_options(_partial_options(_prompt_options(command)))


def label_options(command: Command) -> Command:
    """Add DATA and the options that name its parts, which reach the command as one `sources`."""

    @functools.wraps(command)
    def with_sources(**options: Any) -> None:
        given = {field.name: options.pop(field.name, None) for field in fields(Sources)}
        sources = Sources(**{key: value for key, value in given.items() if value is not None})
        if sources.is_sample and sources.masks:
            raise click.UsageError("--masks needs the pictures too: give DATA or --images")
        if sources.classes and sources.foreground:
            raise click.UsageError("give --classes or --foreground, not both")
        command(sources=sources.absolute() if options.get("scheduler") else sources, **options)

    return _label_options(with_sources)


def named_loss(name: str) -> Callable[..., float]:
    """Load a `--loss`. A meaningless name is wrong usage, and a broken module is bad input."""
    from segcli.batch.losses import load_loss

    try:
        return load_loss(name)
    except InputError as error:
        if ":" in name:
            raise
        raise click.BadParameter(str(error), param_hint="--loss") from error
