"""The default look, which keeps the pretrained backbone where it helps, beside `local`.

python -m benchmarks.pretrained [--data DIR] [sets|forced|few]...

Commands are timed whole, on all cores. Each set begins with an empty cache of features. Memory is
the peak sum over a command and its workers, read from /proc, so this runs on Linux only.
"""

import os

import click

from benchmarks import datasets, scientific
from benchmarks.batch import measure
from benchmarks.deep import some_of
from benchmarks.look import SETS, evaluate, loss
from segcli import load_model

OBJECTS = ("nuclei", "fibroblasts", "tissue", "people")
EVERY = (*SETS, *scientific.SETS, *OBJECTS)


def score(folder, model):
    """The measure that the set has in the other benchmarks."""
    if folder.name in scientific.SETS:
        return f"{scientific.pooled_loss(load_model(model), folder / 'test'):.1f}"
    (row,) = evaluate(folder / "test", "--prompt", "none", "--model", model)
    if found := row.get("objects"):
        return f"{100 * found['accuracy']:.1f} ({100 * found['count_error']:.1f})"
    return loss(row)


def one_set(folder, work, *options):
    model, images = work / f"{folder.name}.json", folder / "test/images"
    os.environ["SEGCLI_CACHE"] = str(work / f"cache-{folder.name}")
    seconds, memory = measure("train", folder / "train", "-o", model, *options)
    masking, peak = measure("predict", images, "--model", model, "-o", work / folder.name)
    row = [folder.name, f"`{load_model(model).features}`", score(folder, model)]
    row += [f"{seconds:.0f}", f"{memory:,.0f}", f"{masking / len([*images.iterdir()]):.2f}"]
    click.echo([*row, peak], err=True)
    return [*row, f"{peak:,.0f}"]


def sets(data, work):
    header = ["Set", "Features", "Score", "`train`, s", "Peak MB", "`predict`, s a picture"]
    rows = (one_set(data / "sets" / name, work) for name in EVERY)
    return datasets.table([*header, "Peak MB"], rows)


def forced(data, work):
    """Some sets on which `auto` does without the backbone."""
    names, flags = ("membranes", "water", "hippocampus"), ("--features", "pretrained")
    rows = (one_set(data / "sets" / name, work, *flags)[:3] for name in names)
    return datasets.table(["Set", "Features", "Score"], rows)


def few(data, work):
    """Training on five pictures."""
    for name in SETS:
        some_of(data / "sets" / name, 5, work / name)
    rows = (one_set(work / name, work / name)[:3] for name in SETS)
    return datasets.table(["Set", "Features", "Score"], rows)


main = datasets.command(__doc__, sets, forced, few)

if __name__ == "__main__":
    main()
