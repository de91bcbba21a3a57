"""Boxes and clicks as they are typed. These are click callbacks, run before the command."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from segcli.errors import InputError

if TYPE_CHECKING:
    from segcli.prompts.boxes import Box
    from segcli.prompts.prompt import Click

_NUMBER = r"\s*[-+]?(?:\d{1,9}(?:\.\d*)?|\.\d+)\s*"


def parse_boxes(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> "tuple[Box, ...] | Path":
    """Either coordinates, any number of times, or one path."""
    if all(map(_means_coordinates, texts)):
        return tuple(map(_box, texts))
    if len(texts) > 1:
        raise click.BadParameter("give either coordinates or one PATH")
    return Path(texts[0])


def parse_clicks(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> "tuple[Click, ...]":
    return tuple(map(_click, texts))


def _means_coordinates(text: str) -> bool:
    """Also true of mistyped ones, which deserve a better answer than "no such file"."""
    looks_so = re.fullmatch(r"[-+.,;\d\s]*|[^/\\.]*,[^/\\.]*", text) is not None
    return looks_so and not (text and Path(text).exists())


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
