"""Whether the intervals hold, the review order finds bad masks, and unfamiliar pictures are named.

python -m benchmarks.measure [--data DIR] [--models DIR] [intervals|review|unfamiliar]...

Each set's model is trained on its `train` part with no option, and scored on its `test` part.
"""

import tempfile
from functools import cache
from pathlib import Path

import click
import numpy as np
from scipy import stats
from scipy.ndimage import gaussian_filter

from benchmarks import datasets
from benchmarks.timing import segcli
from segcli import InputError, load_model
from segcli.estimation.objects import Objects, Pair
from segcli.estimation.survey import Survey
from segcli.imaging.components import components
from segcli.imaging.tiles import tiles
from segcli.imaging.view import View
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.metrics.losses import objects, pascal
from segcli.metrics.truth import Truth

PICTURES = ("horses", "blood", "membranes", "streets", "water")
PICTURES += ("nuclei", "fibroblasts", "tissue", "people")
TILES = (("nuclei", 128), ("tissue", 128), ("water", 128), ("water", 64))
SAMPLES, SIZE, FOREIGN = 1000, 30, 4
SPOILED = {
    "Blurred, σ = 2": lambda values: gaussian_filter(values, (2, 2, 0)),
    "σ = 4": lambda values: gaussian_filter(values, (4, 4, 0)),
    "Darkened to 50%": lambda values: 0.5 * values,
    "To 30%": lambda values: 0.3 * values,
}


class Sets:
    def __init__(self, data, models):
        self.data, self.models = data / "sets", models
        self.model, self.examples, self.results = map(cache, (self._model, self._test, self._run))

    def _model(self, name):
        if not (path := self.models / f"{name}.json").exists():
            segcli("train", self.data / name / "train", "-o", path)
        return load_model(path)

    def _test(self, name):
        return load(Sources(self.data / name / "test"), Needs("classes")).examples

    def _run(self, name):
        model, results = self.model(name), []
        for each in self.examples(name):
            view = each.view()
            class_map, numbers = each.class_map(view.shape), each.numbers(view.shape)
            truth = Truth.of(class_map, model.classes, None, view.valid, numbers)
            results.append((view, model.segment(view), truth))
        return results


def tile_pairs(results, side):
    """Each whole tile counts as a picture, so an object that its edge cuts is cut."""

    def found(numbers, are_numbered):
        areas = np.bincount((numbers if are_numbered else components(numbers > 0)[0]).ravel())[1:]
        areas = areas[areas > 0].astype(float)
        return Objects(areas, np.full(len(areas), "object"), np.ones(len(areas)))

    return [
        Pair(*(found(e[tile], truth.numbers is not None) for e in (own.instances, truth.objects)))
        for view, own, truth in results
        for tile, _, _ in tiles(tuple(each // side * side for each in view.shape), side, 0)
    ]


def estimates(survey):
    return survey.count(), survey.size(), survey.percentile(50)


def intervals(sets):
    rows, rng = [], np.random.default_rng(0)
    for name, side in TILES:
        pairs = tile_pairs(sets.results(name), side)
        predicted, count = Objects.joined([each.predicted for each in pairs]), len(pairs)
        true = np.array([each.estimate for each in estimates(Survey(predicted, pairs, [], 0))])
        found, alone = [], []
        for _ in range(SAMPLES):
            sample = [pairs[index] for index in rng.choice(count, SIZE, replace=False)]
            found.append(estimates(Survey(predicted, sample, [], count - SIZE)))
            spread = np.std([(each.true.count, each.true.size) for each in sample], 0, ddof=1)
            error = count * spread * np.sqrt((1 - SIZE / count) / SIZE)
            alone.append([*(2 * stats.t.ppf(0.975, SIZE - 1) * error), np.nan])
        own, _, low, high = np.array(found, float).T
        held, widths = (low <= true[:, None]) & (true[:, None] <= high), np.nanmean(high - low, 1)
        for n, quantity in enumerate(["count", "area", "`d50`"]):
            ratio = widths[n] / np.mean(alone, axis=0)[n]
            cells = f"{own[n, 0] / true[n] - 1:+.1%}", f"{held[n].mean():.1%}"
            width = f"±{widths[n] / 2 / true[n]:.1%}", "" if np.isnan(ratio) else f"{ratio:.2f}"
            rows.append([f"{name}, {count} of {side}²" * (not n), quantity, *cells, *width])
    header = ["Tiles", "", "The masks' bias", "Held the truth", "Half width", "Against the sample"]
    return datasets.table(header, rows)


def review(sets):
    columns = {}
    for name in (*PICTURES, "hippocampus"):
        model, rows = sets.model(name), []
        loss = objects if model.fits["none"].decoder.separates else pascal
        for view, found, truth in sets.results(name):
            losses = (truth.score(each, found.labels, found.instances) for each in (loss, pascal))
            rows.append([found.expected_loss(), model.review(view, found).expected_loss, *losses])
        by_map, learned, true, by_pixels = np.transpose(rows)
        pairs = (learned, true), (by_map, true), (learned, by_pixels)
        columns[name] = [stats.spearmanr(*each).statistic for each in pairs]
        columns[name] += [learned.mean(), true.mean()]
    columns["Mean, without hippocampus"] = np.mean([columns[name] for name in PICTURES], axis=0)
    header = ["", "Learned", "From the confidence map", "Learned, against the PASCAL loss"]
    rows = [[name, *(f"{each:.2f}" for each in own)] for name, own in columns.items()]
    return datasets.table([*header, "Mean expected loss", "Mean true loss"], rows)


def is_named(model, values):
    """`predict` also names a picture that it refuses."""
    novelty = model.fits["none"].reviewer.novelty
    try:
        return bool(novelty.cause(novelty.scores(model.classifier.describe(View.of(values)))))
    except InputError:
        return True


def foreign(sets, name, like):
    """Pictures of the other sets, given this one's channels so that none is refused for those."""
    for other in (each for each in PICTURES if each not in (name, "water")):
        for view in (each.view() for each in sets.examples(other)[:FOREIGN]):
            values = view.picture if like.shape[2] > 1 else view.picture.mean(2, keepdims=True)
            values = values[..., np.arange(like.shape[2]) % 3] * (like.max() / 255)
            yield np.rint(values).astype(like.dtype)


def unfamiliar(sets):
    named = {}
    for name in PICTURES:
        images = [each.view().image for each in sets.examples(name)]
        own = [each.values[..., : each.stored_channels] for each in images]
        groups = [own]
        groups += [
            [np.rint(f(e.astype(float))).astype(e.dtype) for e in own] for f in SPOILED.values()
        ]
        groups.append([*foreign(sets, name, max(own, key=np.max))])
        named[name] = [[is_named(sets.model(name), each) for each in group] for group in groups]
    rows = [[name, *(f"{sum(e)} of {len(e)}" for e in own)] for name, own in named.items()]
    pooled = (np.concatenate(each).mean() for each in zip(*named.values(), strict=True))
    rows.append(["All", *(f"{each:.1%}" for each in pooled)])
    return datasets.table(["Named", "Its own", *SPOILED, "Foreign"], rows)


PARTS = {each.__name__: each for each in (intervals, review, unfamiliar)}


@click.command(help=__doc__)
@datasets.data_option
@click.option("--models", type=click.Path(path_type=Path), help="Keep the models in this folder.")
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(data, models, parts):
    with tempfile.TemporaryDirectory() as work:
        sets = Sets(data.absolute(), (models or Path(work)).absolute())
        for name in parts or PARTS:
            print(PARTS[name](sets), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
