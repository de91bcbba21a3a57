"""How far short strokes teach the editor's live classifier, and how soon it answers.

    python -m benchmarks.teaching [--set membranes] [--part test] [--runs 5] [--learn]

A simulated user draws 30 strokes on three pictures of `train`, ten on each, always on the largest
error of the colouring that is shown. The classifier is then scored on other pictures. Each run
begins one picture later. With `--part train`, the last three of `train` are scored, for tuning.
"""

import time

import click
import msgspec
import numpy as np

from benchmarks.datasets import data_option, table
from benchmarks.user import editor_of, iou, next_stroke
from segcli.editor.learning import Learning
from segcli.editor.objects import every
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.prompts.drawing import TEACH, WHOLE

PICTURES, STROKES = 3, 10


def teach(opened, truth, seconds):
    """Until two classes are taught, the user takes the picture for all of the first stroke's."""
    sheet, edits = opened.sheet(WHOLE), ()
    shown = sheet.labels(edits)
    for _ in range(STROKES):
        if sheet.least_sure(edits) is None:
            labels = np.full_like(truth, edits[0].label if edits else 0)
        else:
            labels = shown.class_map
        if iou(labels, truth) == 1:
            break
        stroke = next_stroke(labels, truth)
        edits += (msgspec.structs.replace(stroke, tool=TEACH, label=stroke.painted),)
        start = time.perf_counter()
        opened.draft.store(opened.draft.revision, edits)
        shown = sheet.labels(edits)
        _ = shown and every(shown), sheet.least_sure(edits)
        seconds.append(time.perf_counter() - start)


def loss(pictures, keys, examples):
    ious = []
    for key, example in zip(keys, examples, strict=True):
        opened = pictures.open(key, renews=True)
        ious.append(iou(opened.suggestion.class_map, example.class_map(opened.shape)))
    return 100 * (1 - np.mean(ious))


def run(taught, scored, learns, seconds):
    """The loss after each picture's strokes, and then after Learn."""
    with editor_of(taught + scored) as (pictures, keys):
        losses = []
        for key, example in zip(keys, taught, strict=False):
            opened = pictures.open(key, renews=True)
            teach(opened, example.class_map(opened.shape), seconds)
            losses.append(loss(pictures, keys[PICTURES:], scored))
        if learns:
            learning = Learning(pictures)
            learning.start("thorough")
            learning.wait()
            assert not learning.status.problems
            losses.append(loss(pictures, keys[PICTURES:], scored))
        return losses


@click.command(help=__doc__)
@data_option
@click.option("--set", "name", default="membranes", show_default=True)
@click.option("--part", type=click.Choice(["train", "test"]), default="test", show_default=True)
@click.option("--runs", default=5, show_default=True)
@click.option("--learn", is_flag=True, help="Also press Learn after the strokes.")
def main(data, name, part, runs, learn):
    train, other = (
        load(Sources(data / "sets" / name / e), Needs("classes")).examples for e in ("train", part)
    )
    scored, seconds = other[-3:] if part == "train" else other, []
    losses = np.array([run(train[n : n + PICTURES], scored, learn, seconds) for n in range(runs)])
    steps = [f"{STROKES * (n + 1)} strokes" for n in range(PICTURES)] + ["Then Learn"] * learn
    rows = [
        [f.__name__, *(f"{e:.1f}" for e in f(losses, axis=0))] for f in (np.mean, np.min, np.max)
    ]
    print(table(["Loss", *steps], rows))
    print(f"Seconds a stroke: median {np.median(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    main()
