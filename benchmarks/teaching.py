"""How far short strokes teach the editor's live classifier, and how soon it answers.

    python -m benchmarks.teaching [--set membranes] [--part test] [--runs 5] [--learn]

A simulated user draws 30 strokes on three pictures of `train`, ten on each: either on the largest
error of the colouring that is shown, or anywhere. The classifier is then scored on other pictures.
Each run begins one picture later. `--part train` scores the last three of `train`, for tuning.
"""

import time

import click
import msgspec
import numpy as np

from benchmarks.datasets import data_option, table
from benchmarks.user import editor_of, iou, next_stroke
from segcli.arrays import VOID
from segcli.editor.learning import Learning
from segcli.editor.objects import every
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.prompts.drawing import TEACH, WHOLE

PICTURES, STROKES, NEAR = 3, 10, 12


def on_largest_error(sheet, edits, truth):
    """Until two classes are taught, the user takes the picture for all of the first stroke's."""
    if sheet.least_sure(edits) is None:
        return np.full_like(truth, edits[0].label if edits else 0)
    return sheet.labels(edits).class_map


def anywhere(sheet, edits, truth):
    """Each class in turn is taken to be missing round one of its pixels, drawn at random."""
    classes, labels = np.unique(truth[truth != VOID]), truth.copy()
    label = classes[len(edits) % len(classes)]
    y, x = np.random.default_rng(len(edits)).choice(np.argwhere(truth == label))
    near = labels[max(y - NEAR, 0) : y + NEAR, max(x - NEAR, 0) : x + NEAR]
    near[near == label] = VOID
    return labels


USERS = {"On the largest error": on_largest_error, "Anywhere": anywhere}


def teach(opened, truth, user, seconds):
    """`user` gives the labels whose largest error the next stroke mends."""
    sheet, edits = opened.sheet(WHOLE), ()
    for _ in range(STROKES):
        labels = user(sheet, edits, truth)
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


def run(taught, scored, user, learns, seconds):
    """The loss after each picture's strokes, and then after Learn."""
    with editor_of(taught + scored) as (pictures, keys):
        losses = []
        for key, example in zip(keys, taught, strict=False):
            opened = pictures.open(key, renews=True)
            teach(opened, example.class_map(opened.shape), user, seconds)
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
    rows = []
    for way, user in USERS.items():
        losses = [run(train[n : n + PICTURES], scored, user, learn, seconds) for n in range(runs)]
        spans = (f"{np.mean(e):.1f} ({min(e):.1f} to {max(e):.1f})" for e in np.transpose(losses))
        rows.append([way, *spans])
    steps = [f"{STROKES * (n + 1)} strokes" for n in range(PICTURES)] + ["Then Learn"] * learn
    print(table(["Strokes", *steps], rows))
    print(f"Seconds a stroke: median {np.median(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    main()
