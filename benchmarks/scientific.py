"""Channels, stacks and pictures that are larger than memory.

python -m benchmarks.scientific [--data DIR] [local|deep|raster|volume]...

`deep` needs the deep extra. `raster` writes made-up pictures of 3 GB, and takes half an hour.
"""

from itertools import product

import click
import numpy as np
import tifffile
from PIL import Image
from scipy.spatial import KDTree

from benchmarks import datasets
from benchmarks.timing import segcli
from segcli import load_model
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources

SETS = ("water", "hippocampus")
UTM = [
    (33550, "d", 3, (10, 10, 0)),
    (33922, "d", 6, (0, 0, 0, 400_000, 5_000_000, 0)),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),
]
"""The GeoTIFF tags of a map with pixels of 10 m."""


def pooled_loss(model, folder):
    """1 − IoU over all pixels, as a mean over the classes but the first."""
    count = model.classifier.count
    confusion = np.zeros(count**2)
    for each in load(Sources(folder), Needs("classes")).examples:
        found = model.segment(view := each.view()).labels
        pairs = each.class_map(view.shape).astype(int) * count + found
        confusion += np.bincount(pairs.ravel(), minlength=count**2)[: count**2]
    confusion = confusion.reshape(count, count)
    ious = confusion.diagonal() / (confusion.sum(0) + confusion.sum(1) - confusion.diagonal())
    return 100 * (1 - ious[1:].mean())


def scores(folders, work, features):
    rows = []
    for folder in folders:
        path = work / f"{folder.name}.json"
        cost = segcli("train", folder / "train", "--features", features, "-o", path)
        model = load_model(path)
        plan, loss = model.classifier.plan, pooled_loss(model, folder / "test")
        chosen = ["own levels" if plan.least_clarity else "one scale"]
        chosen += ["3-D"] * bool(plan.thickness) + ["places"] * bool(plan.frame)
        rows.append([folder.name, f"{loss:.1f}", f"{cost.seconds:.0f}", ", ".join(chosen)])
    return datasets.table([features, "1 − IoU", "`train`, s", "Chosen"], rows)


def folders(data, work):
    """The two sets, and the membranes as the stacks that they were cut from."""
    source, stacks = data / "sets/membranes", work / "membranes"
    sizes = {"PhysicalSizeX": 0.004, "PhysicalSizeY": 0.004, "PhysicalSizeZ": 0.05}
    for part in product(("train", "test"), ("images", "masks")):
        files = sorted(source.joinpath(*part).iterdir(), key=lambda e: (len(e.name), e.name))
        slices = np.array([Image.open(each).convert("L") for each in files])
        stacks.joinpath(*part).mkdir(parents=True)
        tifffile.imwrite(
            stacks.joinpath(*part, "a.ome.tif"), slices, metadata={"axes": "ZYX"} | sizes
        )
    return [*(data / "sets" / name for name in SETS), stacks]


def local(data, work):
    return scores(folders(data, work), work, "local")


def deep(data, work):
    return scores(folders(data, work), work, "deep")


def pattern(side, axes, seed):
    """Numbered balls that may touch and that wrap round the edges, and a picture of them."""
    rng, radius = np.random.default_rng(seed), {2: 20, 3: 8}[axes]
    centres = rng.uniform(0, side, (side**axes // (4 * radius) ** axes * (axes - 1), axes))
    close = KDTree(centres, boxsize=side).query_pairs(1.5 * radius, output_type="ndarray")
    tree = KDTree(np.delete(centres, close[:, 1], axis=0), boxsize=side)
    distances, nearest = tree.query(np.moveaxis(np.indices((side,) * axes), 0, -1))
    numbers = np.where(distances < radius, nearest + 1, 0).astype(np.uint16)
    levels = (
        np.where(numbers, 900 - 240 * distances / radius, 300)[..., None]
        * [1, 0.5, 2, 1][: 10 - 3 * axes]
    )
    return rng.normal(levels, 40).astype(np.uint16), numbers


def write_picture(path, values, side):
    """Repeat a pattern to this size, one tile or slice at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    period, options = len(values), {"dtype": values.dtype, "photometric": "minisblack"}
    if values.ndim == 3:
        pieces = (values for _ in range((-(-side // period)) ** 2))
        options |= {"shape": (side, side, 4), "tile": (period,) * 2, "planarconfig": "contig"}
        options |= {"extratags": UTM, "bigtiff": True}
    else:
        run = np.arange(side) % period
        pieces = (values[z % period, ..., 0][np.ix_(run, run)] for z in range(side))
        sizes = {f"PhysicalSize{axis}": 0.5 for axis in "XYZ"}
        options |= {"shape": (side,) * 3, "metadata": {"axes": "ZYX"} | sizes, "ome": True}
    tifffile.imwrite(path, pieces, compression="zstd", **options)


def costs(work, axes, period, sides):
    """Time and memory for a tenth of the size, and for all of it. Each run has one core."""
    (work / "masks").mkdir()
    for seed in range(4):
        values, numbers = pattern(period, axes, seed)
        write_picture(work / f"images/{seed}.tif", values, period)
        tifffile.imwrite(work / f"masks/{seed}.tif", numbers)
    for side in sides:
        write_picture(work / f"new/{side}.tif", pattern(period, axes, 9)[0], side)
    rows = []
    for kind in "--separate", "--no-separate":
        segcli(
            "train",
            work,
            kind,
            *datasets.LOCAL,
            "--jobs",
            1,
            "-o",
            model := work / f"model{kind}.json",
        )
        zoom = f"{load_model(model).classifier.plan.zoom:.0%}"
        for side in sides:
            out = work / f"{side}{kind}"
            outputs = "-o", out, "--objects", out / "objects.csv"
            cost = segcli("predict", work / f"new/{side}.tif", "--model", model, *outputs)
            with (out / "objects.csv").open() as table:
                count = sum(1 for _ in table) - 1
            size = f"{side:,}{'²³'[axes - 2]}"
            rows.append([size, f"`{kind}`", zoom, f"{count:,}", *(f"{e:.0f}" for e in cost)])
            click.echo(rows[-1], err=True)
    return datasets.table(["Pixels", "Model", "Scale", "Objects", "Seconds", "Peak MB"], rows)


def raster(data, work):
    return costs(work, 2, 512, (6325, 20_000))


def volume(data, work):
    return costs(work, 3, 64, (238, 512))


main = datasets.command(__doc__, local, deep, raster, volume)

if __name__ == "__main__":
    main()
