"""How well short strokes mend the mask of a box, in the editor.

    python -m benchmarks.corrections [--split odd]

A simulated user draws a correct stroke on the largest error, until the IoU has reached 90% and
six strokes are drawn, or twenty are. Beside the editor's way stands "Cut afresh" after each stroke.
"""

from functools import partial

import click
import numpy as np

from benchmarks.datasets import data_option, examples, table
from benchmarks.user import box_round, iou, next_stroke
from segcli.editor.cutter import Cutter
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.model.loading import load_model
from segcli.prompts.drawing import RECUT, Drawing, Edit
from segcli.prompts.prompt import Prompt
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

TARGET, FEWEST, MOST, HARM = 0.9, 6, 20, 0.01
WAYS = {"Each stroke by itself": (), "Cut afresh each time": (RECUT,)}


def ious_by_stroke(model, then, example):
    """The first is that of the box alone."""
    view = example.view()
    truth, given = example.class_map(view.shape), example.prompt(view.shape).boxes
    cutter = Cutter(load_model(model).open(view), Prompt(), Drawing.of(view.shape))
    edits = (Edit("extra-box", box=given[0] if given else box_round(truth == 1), new=True),)
    ious = [iou(cutter.labels(edits).class_map, truth)]
    while ious[-1] < 1 and len(ious) <= (FEWEST if max(ious) >= TARGET else MOST):
        edits += (next_stroke(cutter.labels(edits).class_map, truth), *then)
        ious.append(iou(cutter.labels(edits).class_map, truth))
    return ious


def figures(runs):
    changes = np.concatenate([np.diff(ious) for ious in runs])
    needed = [min(sum(np.maximum.accumulate(ious) < TARGET), MOST) for ious in runs]
    return [
        f"{np.mean(changes < -HARM):.1%} of {len(changes)}",
        f"{-changes.min():.3f}",
        f"{np.mean(needed):.2f}",
        f"{np.mean([ious[: FEWEST + 1][-1] for ious in runs]):.3f}",
    ]


@click.command(help=__doc__)
@data_option
@click.option("--model", default="local")
@click.option("--split", type=click.Choice(["odd", "even"]), default="even", show_default=True)
def main(data, model, split):
    part = "train" if split == "odd" else "test"
    horses = load(Sources(data / "sets/horses" / part), Needs("classes")).examples
    boxed = [each for each in examples(data, "box", split) if each.name != "cross"]
    rows = []
    with Workers(inner_threads=model == "sam") as workers:
        for name, chosen in {f"GrabCut, `{split}`": boxed, f"Horses, `{part}`": horses}.items():
            for way, then in WAYS.items():
                outcomes = workers.map(partial(ious_by_stroke, model, then), chosen)
                rows.append([name, way, *figures([*Monitor().all(outcomes, len(chosen), way)])])
    columns = ["Harmful strokes", "Worst fall", "Strokes to 90%", f"IoU after {FEWEST}"]
    print(table(["Pictures", "Way", *columns], rows))


if __name__ == "__main__":
    main()
