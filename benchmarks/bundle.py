"""Train the bundled models, on the `odd` halves alone.

python -m benchmarks.bundle [--data DIR] [--keep N] [paper|local|sam[:PROMPT]]...

Each keeps the stages and cues that its file names, and learns their weights from equal ones. The
prompt `small-box` is the fit that answers for small boxes; it learns from shrunken pictures.
"""

from dataclasses import dataclass, replace
from functools import partial

import click
import numpy as np

from benchmarks import datasets
from segcli.arrays import UNKNOWN
from segcli.metrics.losses import LOSSES
from segcli.model.loading import BUNDLED, load_model
from segcli.training import methods
from segcli.training.cases import Case, Cases
from segcli.training.config import Config
from segcli.training.start import start_from
from segcli.training.trainer import Trainer
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

REAL = {"trimap": ["lasso"], "box": ["box"], "scribbles": ["scribbles", "scribbles-dense"]}
SETTINGS = {
    "paper": {},
    "local": {"iterations": 1500, "rate": 0.07, "delay": 500, "kl_weight": 6e-5},
    "sam": {"iterations": 700, "rate": 0.08, "kl_weight": 2e-5},
}
# In cross-validation, more steps helped boxes and did not help strokes.
LONGER = {("local", "box"): {"iterations": 4500, "delay": 1500}}
SMALL_BOX, SMALL_SIDES = "small-box", (16, 24, 34, 48)


@dataclass(frozen=True)
class Shrunken(Case):
    """So far that the box is about as large as a square of this side."""

    side: int = 32

    def read(self, pixels=None):
        marks = super().read().marks
        return super().read(round(self.side**2 / np.mean(marks == UNKNOWN)))


@dataclass
class BundleTrainer(Trainer):
    keep: int = 0
    """So many first stages keep their weights."""

    def _learn_stage(self, model, cases, earlier, prior_mean):
        if (index := len(earlier)) < self.keep:
            return self.start.fit_for(cases.kind).posteriors[index], []
        return super()._learn_stage(model, cases, earlier, prior_mean)


def config_for(features, kind):
    loss = "grabcut" if kind in ("trimap", "box") else "pascal"
    usual = {"start": "equal", "draws": 4, "kl_weight": 1e-5}
    settings = usual | SETTINGS[features] | LONGER.get((features, kind), {})
    config = Config(prompt=kind, features=features, loss=loss, **settings)
    return methods.settled(config)


def curriculum(data, config, matting="odd"):
    """Real prompts where there are any, and simulated ones so as not to learn their habits."""
    kind = config.prompt
    real = [
        each for task in REAL.get(kind, []) for each in datasets.prompted(data, task, "odd", config)
    ]
    if config.features == "paper":
        return real or datasets.simulated(data, "grabcut", "odd", config, 2)
    count = (3 if real else 4) - (2 if config.features == "sam" else 0)
    if kind == "trimap":  # twice, or fur and holes would hardly count
        real += 2 * datasets.prompted(data, "matting", matting, config)
    return [
        *real,
        *datasets.simulated(data, "grabcut", "odd", config, count),
        *datasets.simulated(data, "matting", matting, config, count),
    ]


def trainer(config, keep=0):
    return BundleTrainer(config, start_from(config), LOSSES[config.loss], Workers(1), keep=keep)


def train(data, keep, job):
    features, kind = job
    config = config_for(features, "box" if kind == SMALL_BOX else kind)
    learner, examples = trainer(config, keep), curriculum(data, config)
    if kind == SMALL_BOX:
        learner.start = learner.start.with_fit("box", learner.start.fit_for("box").small[1])
        examples = [
            Shrunken(**vars(each), side=side)
            for number, each in enumerate(examples)
            for side in SMALL_SIDES[number % 2 :: 2]
        ]
    return learner.fit(Cases(config.prompt, examples))


def kinds_of(model):
    return [*model.fits, *[SMALL_BOX] * bool(model.fits["box"].small)]


def with_trained(model, kind, fit):
    if kind != SMALL_BOX:
        return model.with_fit(kind, replace(fit, small=model.fits[kind].small))
    box = model.fits["box"]
    return model.with_fit("box", replace(box, small=(box.small[0], fit)))


@click.command()
@datasets.data_option
@click.option("--jobs", type=int, default=2, show_default=True)
@click.option("--keep", default=0, help="Leave the weights of so many first stages as they are.")
@click.argument("models", nargs=-1)
def main(data, jobs, keep, models):
    wanted = [
        (features, kind)
        for features, _, only in (model.partition(":") for model in models or SETTINGS)
        for kind in ([only] if only else kinds_of(load_model(features)))
    ]
    with Workers(jobs) as workers:
        results = Monitor().results(
            workers.map(partial(train, data, keep), wanted), len(wanted), ""
        )
        for (features, kind), trained in zip(wanted, results, strict=True):
            with_trained(load_model(features), kind, trained.fit).save(BUNDLED / f"{features}.json")
            click.echo(f"{features}:{kind} is trained.")


if __name__ == "__main__":
    main()
