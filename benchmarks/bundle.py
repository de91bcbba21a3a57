"""Train the bundled models, on the `odd` halves alone.

python -m benchmarks.bundle [--data DIR] [paper|local|sam[:PROMPT]]...

Each keeps the stages and cues that its file names, and learns their weights from equal ones.
"""

from functools import partial

import click

from benchmarks import datasets
from segcli.io.models.file import BUNDLED, load_model, start_from
from segcli.training import methods
from segcli.training.config import Config
from segcli.training.losses import LOSSES
from segcli.training.planning import Plan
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


def config_for(features, kind):
    loss = "grabcut" if kind in ("trimap", "box") else "pascal"
    settings = SETTINGS[features] | LONGER.get((features, kind), {})
    settings |= {"start": "equal", "warm_start": False}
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


def trainer(config):
    return Trainer(config, start_from(config), LOSSES[config.loss], Workers(1))


def train(data, job):
    config = config_for(*job)
    return trainer(config).fit(Plan(config.prompt, curriculum(data, config)))


@click.command()
@datasets.data_option
@click.option("--jobs", type=int, default=2, show_default=True)
@click.argument("models", nargs=-1)
def main(data, jobs, models):
    wanted = [
        (features, kind)
        for features, _, only in (model.partition(":") for model in models or SETTINGS)
        for kind in ([only] if only else load_model(features).fits)
    ]
    with Workers(jobs) as workers:
        results = Monitor().results(workers.map(partial(train, data), wanted), len(wanted), "")
        for (features, kind), trained in zip(wanted, results, strict=True):
            load_model(features).with_fit(kind, trained.fit).save(BUNDLED / f"{features}.json")
            click.echo(f"{features}:{kind} {trained.certificate}")


if __name__ == "__main__":
    main()
