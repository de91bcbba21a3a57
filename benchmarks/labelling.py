"""How many gestures the editor's learning saves.

    python -m benchmarks.labelling [--iou 0.9]

A simulated user labels 40 blood pictures: those of `train`, then the first of `test`. A picture
that has no suggestion gets a box for each class. Then come short strokes on the largest error,
until the mean IoU of cytoplasm and nucleus is reached, or twenty are drawn. One run learns after
every tenth picture, from the masks that this user saved; the other never does.
"""

import shutil
import tempfile
from pathlib import Path

import click
import numpy as np

from benchmarks.datasets import data_option, table
from benchmarks.user import box_round, iou, next_stroke
from segcli.editor.folder.workspace import Workspace
from segcli.editor.learning import Learning
from segcli.editor.picture_list import PictureList
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.model.loading import load_model
from segcli.prompts.drawing import Edit

PICTURES, ROUND, MOST = 40, 10, 20


def label(opened, truth, target):
    """Draws and saves. Gives the number of gestures, and the IoU reached."""
    edits = ()
    if opened.suggestion is None:  # a cell's box holds its nucleus too
        classes = np.unique(truth)[1:].tolist()
        edits = tuple(Edit("extra-box", box=box_round(truth >= n), label=n) for n in classes)
    most = len(edits) + MOST
    while iou(opened.labels(edits), truth) < target and len(edits) < most:
        edits += (next_stroke(opened.labels(edits), truth),)
    opened.save(opened.draft.store(opened.draft.revision, edits))
    return len(edits), iou(opened.labels(edits), truth)


def run(examples, target, learns):
    with tempfile.TemporaryDirectory() as folder:
        for number, example in enumerate(examples):
            shutil.copy(example.image, Path(folder, f"{number:02}{example.image.suffix}"))
        pictures = PictureList(Workspace(Path(folder)), load_model())
        pictures.adopt_classes(examples[0].classes.names)
        learning, results = Learning(pictures), []
        for listed, example in zip(pictures.listing(), examples, strict=True):
            if learns and results and len(results) % ROUND == 0:
                learning.start("thorough")
                learning.wait()
                assert not learning.status.problems
            opened = pictures.open(listed["key"], renews=True)
            results.append(label(opened, example.class_map(opened.shape), target))
        return np.array(results)


@click.command(help=__doc__)
@data_option
@click.option("--iou", "target", default=0.9, show_default=True)
def main(data, target):
    parts = (Sources(data / "sets/blood" / part) for part in ("train", "test"))
    examples = [e for part in parts for e in load(part, Needs("classes")).examples]
    rows = []
    for name, learns in (("Without learning", False), ("With learning", True)):
        first, last = np.split(run(examples[:PICTURES], target, learns), 2)
        gestures, ious = last.T
        counts = first[:, 0].sum(), gestures.sum(), sum(gestures == 0), sum(ious < target)
        rows.append([name, *map(int, counts)])
    columns = ["Gestures, first 20", "Last 20", "Of those, taken unchanged", "Left below the IoU"]
    print(table(["", *columns], rows))


if __name__ == "__main__":
    main()
