"""How many gestures the editor's learning saves.

    python -m benchmarks.labelling [--set nuclei]

A simulated user labels the pictures of `train`, and for blood then the first 20 of `test`. One run
learns after every tenth picture, from the masks that this user saved; the other never does.

Among classes, a picture with no suggestion gets a box for each class. Then come short strokes on
the largest error, until the mean IoU is 0.9 or twenty are drawn. Among objects, the user mends the
largest mistake with a box, a split, a merge or a deletion, until the F1 at an IoU of 0.5 is 0.9.
"""

import click
import numpy as np

from benchmarks.datasets import data_option, table
from benchmarks.user import box_round, editor_of, f1, iou, mending, next_stroke
from segcli.editor.learning import Learning
from segcli.editor.objects import every
from segcli.imaging.instances import number_map
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.prompts.drawing import Edit

PICTURES = {"blood": 40, "horses": 20, "nuclei": 20}
ROUND, MOST, TARGET = 10, 20, 0.9


def label_classes(sheet, truth):
    """Gives the edits, and the IoU reached."""
    edits = ()
    if sheet.labels(edits) is None:  # A cell's box holds its nucleus too.
        classes = np.unique(truth)[1:].tolist()
        edits = tuple(
            Edit("extra-box", box=box_round(truth >= n), label=n, new=True) for n in classes
        )
    most = len(edits) + MOST
    while iou(sheet.labels(edits).class_map, truth) < TARGET and len(edits) < most:
        edits += (next_stroke(sheet.labels(edits).class_map, truth),)
    return edits, iou(sheet.labels(edits).class_map, truth)


def label_objects(sheet, truth):
    """Gives the edits, and the F1 reached. No gesture is tried twice."""
    edits = ()
    while True:
        labels = sheet.labels(edits)
        found = number_map(every(labels) if labels else [], truth.shape)
        untried = (each for each in mending(found, truth) if each not in edits)
        if f1(found, truth) >= TARGET or not (edit := next(untried, None)):
            return edits, f1(found, truth)
        edits += (edit,)


def run(examples, learns):
    with editor_of(examples) as (pictures, keys):
        learning, results = Learning(pictures), []
        for key, example in zip(keys, examples, strict=True):
            if learns and results and len(results) % ROUND == 0:
                learning.start("thorough")
                learning.wait()
                assert not learning.status.problems
            opened = pictures.open(key, renews=True)
            if (numbers := example.numbers(opened.shape)) is None:
                edits, score = label_classes(opened.sheet(), example.class_map(opened.shape))
            else:
                edits, score = label_objects(opened.sheet(), numbers)
            opened.save(opened.draft.store(opened.draft.revision, edits))
            results.append((len(edits), score))
        return np.array(results)


@click.command(help=__doc__)
@data_option
@click.option("--set", "names", type=click.Choice([*PICTURES]), multiple=True, default=[*PICTURES])
def main(data, names):
    rows = []
    for name in names:
        parts = (Sources(data / "sets" / name / part) for part in ("train", "test"))
        examples = [e for part in parts for e in load(part, Needs("classes")).examples]
        for way, learns in (("Boxes", False), ("Suggestions", True)):
            first, last = np.split(run(examples[: PICTURES[name]], learns), 2)
            gestures, scores = last.T
            counts = first[:, 0].sum(), gestures.sum(), sum(gestures == 0), sum(scores < TARGET)
            rows.append([f"{PICTURES[name]} of {name}", way, *map(int, counts)])
    columns = ["Gestures, first half", "Second half", "Of those, taken unchanged", "Left below 0.9"]
    print(table(["Pictures", "From", *columns], rows))


if __name__ == "__main__":
    main()
