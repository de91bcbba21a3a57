"""The public data sets, as the benchmarks read them. docs/benchmarks.md says where to get them."""

import tempfile
from dataclasses import replace
from pathlib import Path

import click

from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.training.cases import Case
from segcli.training.config import Config

data_option = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default="../shared",
    show_default=True,
    help="The folder that holds grabcut/, matting/ and sets/.",
)

LOCAL = "--features", "local"
"""For the benchmarks of the filters alone."""

# A task's folder, kind of prompt, and folder of prompts where it is not the usual one.
TASKS = {
    "lasso": ("grabcut", "trimap", None),
    "lopsided": ("grabcut", "trimap", None),
    "matting": ("matting", "trimap", None),
    "box": ("grabcut", "box", None),
    "scribbles": ("grabcut", "scribbles", None),
    "scribbles-dense": ("grabcut", "scribbles", "scribbles-dense"),
}


def examples(data, task, split):
    folder, kind, strokes = TASKS[task]
    sources = Sources(data / folder, scribbles=strokes and data / folder / strokes, split=split)
    return load(sources, Needs.under(kind, sources, may_simulate=False)).examples


def prompted(data, task, split, config=None):
    """One a picture. `lopsided` simulates its trimaps, and `box` leaves out the one with no box."""
    config = config or Config()
    simulated = "trimap" if task == "lopsided" else None
    chosen = [each for each in examples(data, task, split) if (task, each.name) != ("box", "cross")]
    return [Case(each, config, simulated) for each in chosen]


def simulated(data, folder, split, config, count):
    """`count` simulated prompts of the config's kind for each picture."""
    pictures = load(Sources(data / folder, split=split), Needs("object", ["trimap"])).examples
    bare = [replace(each, trimap=None) for each in pictures]
    return [Case(each, config, config.prompt, n + 1) for each in bare for n in range(count)]


def table(header, rows):
    """In Markdown, ready for the docs."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def command(help, *functions):
    """It prints the table of each part that is named, or of all. Each gets an empty folder."""
    by_name = {each.__name__: each for each in functions}

    @click.command(help=help)
    @data_option
    @click.argument("parts", nargs=-1, type=click.Choice(by_name))
    def main(data, parts):
        for name in parts or by_name:
            with tempfile.TemporaryDirectory() as work:
                print(by_name[name](data.absolute(), Path(work)), end="\n\n", flush=True)

    return main
