"""What each cue of the bundled `local` model contributes, on the `odd` half.

python -m benchmarks.cues [--data DIR]

A cue's weight is set to zero in every stage, and the others are left as they are.
"""

from functools import partial

import click
import numpy as np

from benchmarks import datasets
from segcli import load_model
from segcli.model.region import Cut
from segcli.training.losses import grabcut, pascal
from segcli.workers.pool import Workers

LOSSES = {"lasso": grabcut, "box": grabcut, "scribbles": pascal}


def losses_without(loss, lesson):
    """By the cue left out; None leaves out nothing."""
    picture, prompt, marks, truth = lesson.case()
    model = load_model("local")
    stages, region = model.stages(prompt.kind), model.region(picture, prompt, marks)
    first, found = region.scene(stages[0], None), {}
    for cue in [None, *dict.fromkeys(name for stage in stages for name in stage.names)]:
        cut = None
        for stage, posterior in zip(stages, model.fit(prompt.kind).posteriors, strict=True):
            weights = posterior.mean * [name != cue for name in stage.names]
            cut = Cut.of(stage, region.scene(stage, cut) if cut else first, weights)
        mask = marks == 255
        mask[region.window] = region.enlarge(cut.mask, stage, weights)
        found[cue] = 100 * truth.score(loss, mask)
    return found


@click.command()
@datasets.data_option
def main(data):
    columns = {}
    with Workers() as workers:
        for task, loss in LOSSES.items():
            lessons = datasets.lessons(data, task, "odd")
            found = list(workers.map(partial(losses_without, loss), lessons))
            columns[task] = {cue: np.mean([each[cue] for each in found]) for cue in found[0]}
    rows = [["all cues", *(f"{column[None]:.2f}" for column in columns.values())]]
    for cue in filter(None, dict.fromkeys(cue for column in columns.values() for cue in column)):
        changes = [f"{c[cue] - c[None]:+.2f}" if cue in c else "" for c in columns.values()]
        rows.append([f"`{cue}`", *changes])
    print(datasets.table(["Cue", *columns], rows))


if __name__ == "__main__":
    main()
