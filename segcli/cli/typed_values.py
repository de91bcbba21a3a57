"""Boxes, clicks and colours as they are typed. These are callbacks, run before the command."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from segcli.errors import InputError

if TYPE_CHECKING:
    from segcli.prompts.boxes import Box
    from segcli.prompts.prompt import Click

_NUMBER = r"\s*[-+]?(?:\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_LONGEST = 4096  # A path on Linux has at most this many characters.


def parse_boxes(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> "tuple[Box, ...] | Path":
    """Accept coordinates, any number of times, or one path."""
    _check_lengths(*texts)
    if all(map(_means_coordinates, texts)):
        return tuple(map(_box, texts))
    if len(texts) > 1:
        raise click.BadParameter("give either coordinates or one PATH")
    return Path(texts[0])


def parse_clicks(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> "tuple[Click, ...]":
    _check_lengths(*texts)
    return tuple(map(_click, texts))


def parse_colour(
    ctx: click.Context, param: click.Parameter, text: str | None
) -> tuple[int, ...] | None:
    if text is None:
        return None
    _check_lengths(text)
    from PIL.ImageColor import getrgb

    spellings = {r"\d+(, ?\d+){2}": f"rgb({text})", "[0-9a-fA-F]{6}": f"#{text}"}
    with suppress(ValueError):
        colour = getrgb(next((v for k, v in spellings.items() if re.fullmatch(k, text)), text))
        if max(colour) <= 255 and colour[3:] in ((), (255,)):
            return colour[:3]
    raise click.BadParameter(f"{text!r} is no opaque colour, such as white, '#f5f5f5' or 0,64,128")


def _check_lengths(*texts: str) -> None:
    if any(len(text) > _LONGEST for text in texts):
        raise click.BadParameter(f"it is longer than {_LONGEST:,} characters")


def _means_coordinates(text: str) -> bool:
    """Mistyped coordinates count too, since they deserve a better answer than "no such file"."""
    looks_so = re.fullmatch(r"[-+.,;\d\s]*|[^/\\.,]*,[^/\\.]*", text) is not None
    return looks_so and not os.path.exists(text)  # noqa: PTH110 (a Path raises for a long name)


def _box(text: str) -> "Box":
    from segcli.prompts.boxes import box_of

    if not re.fullmatch(",".join([_NUMBER] * 4), text):
        raise click.BadParameter(f"{text!r} is not four numbers X0,Y0,X1,Y1")
    try:
        return box_of([float(part) for part in text.split(",")])
    except InputError as error:
        raise click.BadParameter(str(error)) from error


def _click(text: str) -> "Click":
    from segcli.prompts.prompt import Click

    match = re.fullmatch(rf"({_NUMBER}),({_NUMBER})(?:,\s*([fb]g)\s*)?", text.lower())
    if match is None:
        raise click.BadParameter(f"{text!r} is not X,Y or X,Y,bg")
    return Click(int(float(match[1]) // 1), int(float(match[2]) // 1), match[3] != "bg")
