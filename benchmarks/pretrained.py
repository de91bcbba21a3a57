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


def table(rows):
    header = ["Set", "Features", "Score", "`train`, s", "Peak MB", "`predict`, s a picture"]
    return datasets.table([*header, "Peak MB"], rows)


def sets(data, work):
    return table(one_set(data / "sets" / name, work) for name in EVERY)


def forced(data, work):
    """Some sets on which `auto` does without the backbone."""
    names = "membranes", "water", "hippocampus", "nuclei"
    return table(one_set(data / "sets" / name, work, "--features", "pretrained") for name in names)


def few(data, work):
    """Training on five pictures, and on one."""
    rows = []
    for name in SETS:
        rows.append([name])
        for count in (1, 5):
            folder = work / str(count) / name
            some_of(data / "sets" / name, count, folder)
            _, features, found, *_ = one_set(folder, folder)
            rows[-1].append(f"{found}, {features}")
    return datasets.table(["Set", "One picture", "Five"], rows)


main = datasets.command(__doc__, sets, forced, few)

if __name__ == "__main__":
    main()
