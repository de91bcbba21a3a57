"""Touching objects: accuracy and speed beside a forest, what learning adds, and growth.

python -m benchmarks.objects [--data DIR] [--set NAME]... [local|deep|learning|growth]...

Commands are timed whole, on two cores. Linux only.
"""

import pickle
import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import click
import numpy as np
from PIL import Image

from benchmarks import datasets, peers
from benchmarks.look import evaluate
from benchmarks.timing import ROOT, medians, on_cores, python, segcli
from segcli.decoders.objects.merge_tree import MergeTree
from segcli.imaging.filters import gaussian
from segcli.imaging.resize import resize, resize_labels
from segcli.imaging.zones import ObjectMaps
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.metrics.losses import count
from segcli.metrics.matching import Matching
from segcli.model.fit import Fit
from segcli.training.config import Config
from segcli.training.recipe import Recipe
from segcli.training.start import start_from
from segcli.workers.pool import Workers

SETS = ("nuclei", "fibroblasts", "tissue", "people")
PEER_SCRIPT = """
import multiprocessing, pickle, sys
from pathlib import Path
import numpy as np
from PIL import Image
from segcli.io.images.pictures import read_with_raster
peer, images, masks = pickle.loads(Path(sys.argv[1]).read_bytes()), *map(Path, sys.argv[2:])
masks.mkdir(exist_ok=True)
def number(path):
    numbers = peer(read_with_raster(path)[0].picture)
    Image.fromarray(numbers.astype(np.uint16)).save(masks / f"{path.stem}.png")
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(number, sorted(images.iterdir()), chunksize=1)
"""
GRID = [*product((0.3, 0.4, 0.5, 0.6), (0.25, 0.35, 0.45, 0.55), (1, 2), (0.03, 0.1, 0.25))]
"""A watershed's thresholds on the foreground and on the depth, its blur, and its least area."""


def figures(accuracy, count_error):
    return f"{100 * accuracy:.1f} ({100 * count_error:.1f})"


def scored(folder, *rows):
    found = (each["objects"] for each in evaluate(folder / "test", *rows))
    return [figures(each["accuracy"], each["count_error"]) for each in found]


def dataset(folder):
    return load(Sources(folder), Needs("classes"))


def peer_command(folder, work):
    """Trains it, and gives the arguments of a Python that numbers the test pictures' objects."""
    examples = dataset(folder / "train").examples
    pictures = [each.view().picture for each in examples]
    numbers = [e.numbers(picture.shape[:2]) for e, picture in zip(examples, pictures, strict=True)]
    (work / "peer.pickle").write_bytes(pickle.dumps(peers.ForestAndWatershed(pictures, numbers)))
    return "-c", PEER_SCRIPT, work / "peer.pickle", folder / "test/images", work / "peer"


def predict(images, model, work):
    outputs = "-o", work / "masks", "--instances", work / "instances"
    return segcli("predict", images, "--model", model, *outputs)


def local(folder, work):
    training = segcli(
        "train", folder / "train", *datasets.LOCAL, "-o", model := work / "local.json"
    )
    ours = partial(predict, folder / "test/images", model, work)
    ours, theirs = medians(3, ours, partial(python, *peer_command(folder, work)))
    own, peer = scored(folder, "--model", model, "--predictions", work / "peer")
    return {
        "Forest and watershed": peer,
        "`local`": own,
        "`train`, s": f"{training.seconds:.0f}",
        "`predict`, s": f"{ours.seconds:.1f}",
        "The forest and watershed predict, s": f"{theirs.seconds:.1f}",
    }


def deep(folder, work):
    model = work / "deep.json"
    training = segcli("train", folder / "train", "--features", "deep", "-o", model)
    return {"`deep`": scored(folder, "--model", model)[0], "`train`, s": f"{training.seconds:.0f}"}


def learning(folder, work):
    """One classifier's maps, decoded in four ways. Each is tuned on the out-of-fold maps."""
    data, config = dataset(folder / "train"), Config(prompt="none", features="local")
    with Workers() as workers:
        recipe = Recipe(config, start_from(config), None, data.classes, workers)
        outcome = recipe.train(data.examples)
        counting = replace(recipe, loss=count).unprompted_decoder(outcome.learned).fit
        examples = [(each.example, each.classifier) for each in outcome.learned.held_out]
        best = GRID[np.mean([*workers.map(partial(flooded, GRID), examples)], 0)[:, 0].argmax()]
        examples = [(each, outcome.model.classifier) for each in dataset(folder / "test").examples]
        (watershed,) = np.mean([*workers.map(partial(flooded, [best]), examples)], axis=0)
    fits = {
        "Starting weights": Fit.at(*MergeTree.untrained(2)),
        "Learned for `objects`": outcome.model.fits["none"],
        "Learned for `count`": counting,
    }
    rows = []
    for number, fit in enumerate(fits.values()):
        outcome.model.with_fit("none", fit).save(path := work / f"{number}.json")
        rows += ["--model", path]
    return {"Watershed, tuned by grid search": figures(*watershed)} | dict(
        zip(fits, scored(folder, *rows), strict=True)
    )


def flooded(grid, task):
    """The accuracy and the count's error of a watershed on one picture, for each setting."""
    example, classifier = task
    maps = classifier.training_maps(view := example.view())
    foreground, depth, contact, _ = ObjectMaps.of(maps.zones(np.s_[:, :]))
    true, foreground, found = example.numbers(view.shape), gaussian(foreground, 0.7), []
    for likely, deep_enough, blur, least in grid:
        height = gaussian(depth - contact, blur)
        seeds, least_area = height > deep_enough, least * maps.object_area
        numbers = peers.watershed(height, foreground > likely, seeds, least_area)
        numbers = resize_labels(numbers.astype(np.int32), view.shape)
        matching = Matching.of(numbers * (resize(foreground, view.shape) > likely), true)
        found.append([matching.accuracies().mean(), abs(matching.count_bias())])
    return found


def growth(work):
    """Mosaics of the sample's beans."""
    beans, model, rows = ROOT / "data/beans", work / "beans.json", []
    segcli("train", beans, "--split", "odd", *datasets.LOCAL, "-o", model)
    tile = np.asarray(Image.open(min((beans / "images").iterdir())))
    for side in (5, 10, 20):
        Image.fromarray(np.tile(tile, (side, side, 1))).save(picture := work / "mosaic.png")
        outputs = "--instances", work / f"{side}.png", "--objects", work / f"{side}.csv"
        cost = segcli("predict", picture, "--model", model, *outputs)
        found = len((work / f"{side}.csv").read_text().splitlines()) - 1
        megapixels = side**2 * tile[..., 0].size / 1e6
        rows.append([found, f"{megapixels:.1f}", f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"])
    return datasets.table(["Objects", "Megapixels", "Seconds", "Peak MB"], rows)


BY_SET = {part.__name__: part for part in (local, deep, learning)}


def by_set(part, folders, work):
    columns = []
    for folder in folders:
        (own := work / folder.name).mkdir()
        columns.append(part(folder, own))
        click.echo(f"{folder.name}: {columns[-1]}", err=True)
    rows = ([title, *(each[title] for each in columns)] for title in columns[0])
    return datasets.table(["", *(each.name for each in folders)], rows)


@click.command(help=__doc__)
@datasets.data_option
@click.option("--set", "names", multiple=True, default=SETS, help="The sets to run on.")
@click.option("--keep", type=Path, help="A new folder to keep the models and the masks in.")
@click.argument("parts", nargs=-1, type=click.Choice([*BY_SET, "growth"]))
def main(data, names, keep, parts):
    folders = [data.absolute() / "sets" / name for name in names]
    for name in parts or [*BY_SET, "growth"]:
        with tempfile.TemporaryDirectory() as temporary, on_cores(2):
            (work := (keep or Path(temporary)).absolute() / name).mkdir(parents=True)
            found = growth(work) if name == "growth" else by_set(BY_SET[name], folders, work)
            print(found, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
