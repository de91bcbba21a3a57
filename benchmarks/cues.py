"""What each cue of the bundled `local` model contributes, on the `odd` half.

python -m benchmarks.cues [--data DIR]

A cue's weight is set to zero in every stage, and the others are left as they are.
"""

from functools import partial

import click
import numpy as np

from benchmarks import datasets
from segcli import load_model
from segcli.decoders.cascade.region import Region
from segcli.metrics.losses import grabcut, pascal
from segcli.workers.pool import Workers

LOSSES = {"lasso": grabcut, "box": grabcut, "scribbles": pascal}


def losses_without(loss, prompted):
    """By the cue left out; None leaves out nothing."""
    model = load_model("local")
    query, truth = prompted.query(model)
    fit = model.fit_for(query.prompt.kind)
    region = Region.of(fit.decoder, query)
    stages, found = fit.decoder.stages, {}
    for cue in [None, *dict.fromkeys(name for stage in stages for name in stage.cues)]:
        weights = [
            mean * [name != cue for name in stage.cues]
            for stage, mean in zip(stages, fit.weights(), strict=True)
        ]
        found[cue] = 100 * truth.score(loss, region.whole_mask(region.cuts(weights)[-1]))
    return found


@click.command()
@datasets.data_option
def main(data):
    columns = {}
    with Workers() as workers:
        for task, loss in LOSSES.items():
            examples = datasets.prompted(data, task, "odd")
            found = list(workers.map(partial(losses_without, loss), examples))
            columns[task] = {cue: np.mean([each[cue] for each in found]) for cue in found[0]}
    rows = [["all cues", *(f"{column[None]:.2f}" for column in columns.values())]]
    for cue in filter(None, dict.fromkeys(cue for column in columns.values() for cue in column)):
        changes = [f"{c[cue] - c[None]:+.2f}" if cue in c else "" for c in columns.values()]
        rows.append([f"`{cue}`", *changes])
    print(datasets.table(["Cue", *columns], rows))


if __name__ == "__main__":
    main()
