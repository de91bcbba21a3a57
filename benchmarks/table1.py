"""Rebuild Table 1 of Hazan et al. (2013): train on `odd`, score on `even`.

python -m benchmarks.table1 GRABCUT_FOLDER [--seeds 5] [--jobs N]
"""

import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks import peers
from benchmarks.datasets import table
from segcli.batch.config import read_config
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.metrics.losses import PIXEL_LOSSES
from segcli.metrics.truth import Truth
from segcli.training import methods
from segcli.training.cases import Case, Cases
from segcli.training.start import start_from
from segcli.training.trainer import Trainer
from segcli.workers.monitor import Failure
from segcli.workers.pool import Workers

CONFIGS = Path(__file__).parents[1] / "configs"
CONVENTIONS = ("ignore", "background")
PUBLISHED = {
    "pac-bayes": "7.77 / 5.29",
    "ssvm-hamming": "9.74 / 6.66",
    "ssvm-zero": "7.87 / 5.63",
    "fixed": "7.88 / 5.85",
    "perturb-and-map": "8.19 / 5.76",
    "pac-bayes-lp": "",
}
PEERS = {"OpenCV grabCut": peers.opencv, "midline of the band": peers.midline}


def cautious(mask, truth):
    """The manual's lopsided loss: a missed pixel costs four times a surplus one."""
    cost = 4 * (truth & ~mask).sum() + (mask & ~truth).sum()
    return cost / (cost + (mask & truth).sum() + 1)


MEASURES = PIXEL_LOSSES | {"cautious": cautious}


def half(folder, split):
    return load(Sources(folder, split=split), Needs("object", ["trimap"])).examples


def score(folder, segment):
    """Mean losses on `even` under each convention, and the share of undecided pixels."""
    found = defaultdict(list)
    for example in half(folder, "even"):
        view, prompt, marks, truth = Case(example, read_config(None, {})).read()
        mask, undecided = segment(view.picture, prompt, marks)
        found["undecided"].append(undecided / truth.unknown.sum())
        for mixed in CONVENTIONS:
            answer = Truth(example.class_map(view.shape, mixed), marks=marks)
            for measure in MEASURES:
                found[mixed, measure].append(answer.score(MEASURES[measure], mask))
    return {key: 100 * np.mean(values) for key, values in found.items()}


def run(folder, job):
    row, loss, seed = job
    if row in PEERS:
        return score(folder, lambda picture, _, marks: (PEERS[row](picture, marks), 0))
    flags = {"loss": loss, "seed": seed, "iterations": 0 if row == "untrained" else None}
    config = methods.settled(
        read_config(CONFIGS / f"{row.replace('untrained', 'pac-bayes')}.toml", flags)
    )
    trainer = Trainer(config, start_from(config), MEASURES[config.loss], Workers(1))
    learned = trainer.learn(Cases("trimap", [Case(e, config) for e in half(folder, "odd")]))
    model = trainer.start.with_fit("trimap", learned.fit)

    def segment(picture, prompt, _):
        result = model.segment(picture, prompt)
        return result.mask, result.undecided

    return score(folder, segment)


def cell(runs, mixed, measure):
    """A method that takes a loss is scored, in each column, as trained for that column's loss."""
    values = [each[mixed, measure] for each in runs.get(measure) or runs[None]]
    spread = f" ± {np.std(values, ddof=1):.2f}" if len(values) > 1 else ""
    return f"{np.mean(values):.2f}{spread}"


def line(row, runs):
    counted = " / ".join(cell(runs, "background", each) for each in ("grabcut", "pascal"))
    return [
        row,
        *(cell(runs, "ignore", each) for each in MEASURES),
        counted,
        PUBLISHED.get(row, ""),
    ]


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", default=5, show_default=True)
@click.option("--jobs", type=int)
def main(folder, seeds, jobs):
    wanted = [
        (row, loss, seed)
        for row in [*PUBLISHED, "untrained", *PEERS]
        for loss in (MEASURES if row.startswith("pac-bayes") else [None])
        for seed in range(seeds if row in PUBLISHED and row != "fixed" else 1)
    ]
    results = defaultdict(lambda: defaultdict(list))
    with Workers(jobs) as workers:
        for job, scores in zip(wanted, workers.map(partial(run, folder), wanted), strict=True):
            if isinstance(scores, Failure):
                raise click.ClickException(scores.message)
            results[job[0]][job[1]].append(scores)
            print(*job, *(f"{scores['ignore', m]:.2f}" for m in MEASURES), file=sys.stderr)
    print("Loss in percent; mean ± standard deviation over seeds. Pairs are GrabCut / PASCAL.\n")
    header = ["Method", *MEASURES, "Mixed as background", "In the paper"]
    print(table(header, [line(*each) for each in results.items()]))
    relaxed = [each["undecided"] for runs in results["pac-bayes-lp"].values() for each in runs]
    print(f"\npac-bayes-lp leaves {np.mean(relaxed):.4f}% of the unknown pixels undecided.")


if __name__ == "__main__":
    main()
