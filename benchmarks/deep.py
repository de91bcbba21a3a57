"""The deep look: its loss, time and memory, and its loss after a few pictures beside the others'.

python -m benchmarks.deep [--data DIR] [--plot FILE]

Commands are timed whole, on all cores, and begin with an empty cache. It takes about an hour.
"""

import os
import shutil
import tempfile
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks import datasets
from benchmarks.batch import measure
from benchmarks.look import SETS, evaluate, forest_command, loss, without_cut
from benchmarks.timing import python

COUNTS, BATCH = (1, 5, 20), 50
COLOURS = {"Random forest": "#777777", "local": "#0072b2", "deep": "#d55e00"}


def some_of(source, count, target):
    """A set with at most `count` of its training pictures, evenly spaced. Gives their number."""
    for part in ("images", "masks"):
        files = sorted((source / "train" / part).iterdir())
        count = min(count, len(files))
        (target / "train" / part).mkdir(parents=True)
        for number in range(count):
            shutil.copy(
                files[(2 * number + 1) * len(files) // (2 * count)], target / "train" / part
            )
    for file in source.glob("train/classes.txt"):
        shutil.copy(file, target / "train")
    (target / "test").symlink_to(source.absolute() / "test")
    return count


def seconds_a_picture(model, images, work):
    """In a batch of one length for all sets. Each is shifted, so that none is in the cache."""
    files = sorted(images.iterdir())
    (work / "batch").mkdir()
    for number in range(BATCH):
        picture = np.asarray(Image.open(files[number % len(files)]).convert("RGB"))
        Image.fromarray(np.roll(picture, number + 1, 1)).save(work / "batch" / f"{number}.png")
    return measure("predict", work / "batch", "--model", model, "-o", work / "timed")[0] / BATCH


def trial(work):
    """Each tool's loss on the set in `work`, and the deep look's column of the table."""
    os.environ["SEGCLI_CACHE"] = str(work / "cache")
    local, deep, alone = (work / f"{name}.json" for name in ("local", "deep", "alone"))
    train, images = ("train", work / "train", "--prompt", "none", "-o"), work / "test/images"
    seconds, memory = measure(*train, deep, "--features", "deep")
    measure("predict", images, "--model", deep, "-o", work / "masks")
    measure(*train, local, *datasets.LOCAL)
    python(*forest_command(work, work))
    without_cut(deep, alone)
    flags = ["--model", alone, "--model", local]
    flags += ["--predictions", work / "masks", "--predictions", work / "forest"]
    uncut, shallow, cut, forest = map(loss, evaluate(work / "test", "--prompt", "none", *flags))
    return dict(zip(COLOURS, map(float, (forest, shallow, cut)), strict=True)), {
        "The look alone": uncut,
        "With its cut": cut,
        "`train`, s": f"{seconds:.0f}",
        "`train`, peak MB": f"{memory:.0f}",
        "Model, MB": f"{deep.stat().st_size / 1e6:.2f}",
    }


def draw(losses, path):
    """`losses` is by set, then by the number of pictures, then by tool."""
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, (name, own) in zip(figure.subplots(1, len(losses)), losses.items(), strict=True):
        for tool, colour in COLOURS.items():
            axes.plot([*own], [each[tool] for each in own.values()], "o-", color=colour, label=tool)
        axes.set(title=name, xlabel="labelled pictures", xscale="log", ylim=(0, None))
        axes.set_xticks([*own], map(str, own))
        axes.minorticks_off()
        axes.grid(axis="y", color="#e5e5e5")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("loss: 1 − IoU (%)")
    figure.legend(axes.lines, COLOURS, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def run(data, work, plot):
    losses, columns = {name: {} for name in SETS}, {}
    for wanted in COUNTS[::-1]:
        for name in SETS:
            folder = work / f"{name}-{wanted}"
            count = some_of(data / "sets" / name, wanted, folder)
            losses[name][count], column = trial(folder)
            if name not in columns:
                seconds = seconds_a_picture(folder / "deep.json", folder / "test/images", folder)
                columns[name] = column | {"`predict`, s a picture": f"{seconds:.2f}"}
            shutil.rmtree(folder / "cache")
            click.echo(f"{name}, {count}: {losses[name][count]}, {column}", err=True)
    rows = ([title, *(each[title] for each in columns.values())] for title in columns[name])
    print(datasets.table(["", *SETS], rows))
    draw(losses, plot)


@click.command(help=__doc__)
@datasets.data_option
@click.option("--plot", type=Path, default="docs/images/few-pictures.png", show_default=True)
def main(data, plot):
    with tempfile.TemporaryDirectory() as work:
        run(data, Path(work), plot)


if __name__ == "__main__":
    main()
