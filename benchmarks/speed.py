"""Whole processes on one core, each beside a peer or an earlier commit. Linux only.

    python -m benchmarks.speed [--data DIR] [--runs 3] [RACE]...

It needs a git checkout, two idle cores and `pip install ".[bench,sam]"`.
"""

import os
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks import datasets, editor, look, objects, scenes
from benchmarks.timing import ROOT, Cost, checkout, compiled, medians, on_cores, python, segcli
from segcli.io.images.decoding import read_raster
from segcli.metrics.losses import grabcut

RELEASE = "70343c2"
OPENCV = """
import sys, pathlib, cv2, numpy as np
cv2.setNumThreads(1)
masks, *files = sys.argv[1:]
for picture, marks in zip(files[::2], files[1::2]):
    marks = cv2.imread(marks, 0)
    labels = np.select([marks == 255, marks == 128], [cv2.GC_FGD, cv2.GC_PR_FGD]).astype(np.uint8)
    cv2.grabCut(cv2.imread(picture), labels, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    cv2.imwrite(f"{masks}/{pathlib.Path(picture).stem}.png", labels % 2 * 255)
"""
FOREST_TRAINING = """
import pickle, sys, pathlib, numpy as np
from PIL import Image
from benchmarks.peers import Forest
folder, target = map(pathlib.Path, sys.argv[1:])
def read(part, mode):
    return [np.asarray(Image.open(each).convert(mode)) for each in sorted(folder.glob(f"{part}/*"))]
forest = Forest(read("images", "RGB"), [each // 255 for each in read("masks", "L")])
target.write_bytes(pickle.dumps(forest))
"""
FLAGS = {"lasso": ("--trimap", "lasso"), "box": ("--box", "rect")}


class Row(NamedTuple):
    work: str
    rival: str
    ours: Cost
    theirs: Cost
    remark: str = ""

    def __str__(self):
        ours, theirs = self.ours.seconds, self.theirs.seconds
        figures = f"{ours:.3g} | {theirs:.3g} | {theirs / ours:.2f}"
        return f"| {self.work} | {self.rival} | {figures} | {self.remark} |"

    def with_memory(self):
        return self._replace(remark=f"{self.ours.megabytes:.0f} MB, {self.theirs.megabytes:.0f} MB")


@dataclass(frozen=True)
class Track:
    data: Path
    scratch: Path
    runs: int

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def race(self, work, rival, ours, theirs):
        return Row(work, rival, *medians(self.runs, ours, theirs))

    def predict(self, *arguments, checkout=ROOT):
        """With nothing left by an earlier run: no masks, and no embeddings."""
        os.environ["SEGCLI_CACHE"] = str(self.folder())
        return segcli("predict", *arguments, "-o", self.folder(), checkout=checkout)

    def train(self, name, model, checkout=ROOT):
        """A `local` look, with no prompt."""
        options = "--prompt", "none", *datasets.LOCAL, "-o", model
        return segcli("train", self.data / "sets" / name / "train", *options, checkout=checkout)

    def beside_release(self, work, *arguments):
        ours = partial(self.predict, *arguments)
        return self.race(work, f"`{RELEASE}`", ours, partial(ours, checkout=_at(self, RELEASE)))

    def even(self, task):
        """Each picture's file, with the file of its marks."""
        marks = {path.stem: path for path in (self.data / "grabcut" / FLAGS[task][1]).iterdir()}
        chosen = datasets.prompted(self.data, task, "even")
        return {each.example.image: marks[each.example.name] for each in chosen}

    def batch(self, task, count=None):
        """`predict`'s arguments for the `even` pictures."""
        files, folder = self.even(task), self.folder()
        pictures = scenes.linked([*files], folder / "pictures", count)
        return [pictures, FLAGS[task][0], scenes.linked([*files.values()], folder / "marks", count)]

    def loss(self, task, masks):
        """The GrabCut loss of a folder of masks, in percent."""
        losses = [
            each.read().truth.score(
                grabcut, read_raster(masks / f"{each.example.name}.png").values > 0
            )
            for each in datasets.prompted(self.data, task, "even")
        ]
        return f"{100 * np.mean(losses):.2f}"


@cache
def model_for(track, name, checkout):
    track.train(name, model := track.folder() / "model.json", checkout)
    return model


@cache
def _at(track, commit):
    return checkout(commit, track.scratch / commit)


def _beside_opencv(track, task, work):
    ours, theirs = track.folder(), track.folder()
    files = [file for pair in track.even(task).items() for file in pair]
    predict = partial(segcli, "predict", *track.batch(task), "-o", ours)
    row = track.race(work, "OpenCV", predict, partial(python, "-c", OPENCV, theirs, *files))
    return row._replace(remark=f"loss {track.loss(task, ours)}, {track.loss(task, theirs)}")


def lassos(track):
    yield _beside_opencv(track, "lasso", "The 25 `even` lassos")


def boxes(track):
    yield _beside_opencv(track, "box", "The 24 `even` boxes")


def cold(track):
    """Each picture in a process of its own. OpenCV's time varies a lot with the picture."""
    costs = [
        medians(
            track.runs,
            partial(track.predict, picture, "--trimap", marks),
            partial(python, "-c", OPENCV, track.folder(), picture, marks),
        )
        for picture, marks in track.even("lasso").items()
    ]
    ours, theirs = np.array(costs)[..., 0].T
    remark = f"ahead on {np.sum(ours < theirs)} of {len(costs)}; least {min(theirs / ours):.2f}"
    means = Cost(ours.mean()), Cost(theirs.mean())
    yield Row("One lasso from a cold start", "OpenCV", *means, remark)


def stroke(track):
    ours, theirs = (
        lambda: editor.small_stroke(track.folder()),
        lambda: editor.opencv_stroke(track.folder()),
    )
    yield track.race("A stroke in the editor, 640×480", "OpenCV", ours, theirs)


def large(track):
    flower = next(e for e in datasets.examples(track.data, "lasso", "all") if e.name == "flower")
    arguments = scenes.enlarged(flower, 24, track.folder())
    yield track.beside_release("A lasso on 24 megapixels", *arguments).with_memory()


def many(track):
    arguments = scenes.many_boxes(track.folder())
    yield track.beside_release("1,000 boxes on a megapixel", *arguments)


def unprompted(track):
    for name in look.SETS:
        folder, model = track.data / "sets" / name, model_for(track, name, ROOT)
        ours = partial(track.predict, folder / "test/images", "--model", model)
        forest = partial(python, *look.forest_command(folder, track.folder()))
        yield track.race(f"No prompt: the test {name}", "Random forest", ours, forest).with_memory()


def nuclei(track):
    folder, model = track.data / "sets/nuclei", model_for(track, "nuclei", ROOT)
    peer = partial(python, *objects.peer_command(folder, track.folder()))

    def ours():
        return objects.predict(folder / "test/images", model, track.folder())

    yield track.race("Objects: the test nuclei", "Forest and watershed", ours, peer).with_memory()


def training(track):
    folder, work = track.data / "sets/membranes/train", track.folder()
    ours = partial(track.train, "membranes", work / "model.json")
    forest = partial(python, "-c", FOREST_TRAINING, folder, work / "forest.pickle")
    yield track.race("Training on membranes", "Random forest", ours, forest).with_memory()


def _mosaic(track, megapixels, checkout=ROOT):
    """A run on that much of membranes, with a model that the same checkout trained."""
    picture = scenes.mosaic(track.data / "sets/membranes/test/images", megapixels, track.folder())
    model = model_for(track, "membranes", checkout)
    return partial(track.predict, picture, "--model", model, checkout=checkout)


def huge(track):
    runs = (_mosaic(track, 100, each) for each in (ROOT, _at(track, RELEASE)))
    yield track.race("No prompt: 100 megapixels", f"`{RELEASE}`", *runs).with_memory()


def slanted(track):
    runs = (
        partial(segcli, "measure", scenes.fibres(track.folder(), slant), "--jobs", 1)
        for slant in (2500, 0)
    )
    yield track.race("Measuring 200 slanted fibres", "Upright ones", *runs).with_memory()


def tenfold(track):
    """Ten times the work may take up to eleven times as long, which is a ratio of 0.09."""
    runs = (_mosaic(track, each) for each in (40, 4))
    yield track.race("No prompt: 40 megapixels", "4 megapixels", *runs).with_memory()
    pictures = sorted((track.data / "sets/membranes/test/images").iterdir())
    folders = (scenes.linked(pictures, track.folder() / "pictures", count) for count in (200, 20))
    model = model_for(track, "membranes", ROOT)
    runs = (partial(track.predict, each, "--model", model) for each in folders)
    yield track.race("No prompt: 200 membranes", "20 of them", *runs).with_memory()


def release(track):
    """The everyday jobs. Both sides predict with the release's model, which both can open."""
    old = _at(track, RELEASE)
    picture, marks = next(iter(track.even("lasso").items()))
    yield track.beside_release("One lasso from a cold start", picture, "--trimap", marks)
    yield track.beside_release("The 25 `even` lassos", *track.batch("lasso"))
    yield track.beside_release("The 24 `even` boxes", *track.batch("box"))
    for name in look.SETS:
        folder, model = track.data / "sets" / name, track.folder() / "model.json"
        train = partial(track.train, name, model)
        yield track.race(f"Training on {name}", f"`{RELEASE}`", train, partial(train, checkout=old))
        work = f"No prompt: the test {name}"
        yield track.beside_release(work, folder / "test/images", "--model", model)


def workers(track):
    arguments = track.batch("lasso", 1000)
    one, two = (partial(track.predict, *arguments, "--jobs", jobs) for jobs in (1, 2))
    with on_cores(2):
        yield track.race("1,000 lassos, two workers on two cores", "One worker", two, one)


def sam(track):
    picture, box = next(iter(track.even("box").items()))
    arguments = (picture, "--box", box, "--model", "sam")
    row, masks = track.beside_release("`sam`, a box on one new picture", *arguments), track.folder()
    segcli("predict", *track.batch("box"), "--model", "sam", "-o", masks)
    yield row._replace(remark=f"loss {track.loss('box', masks)} on the `even` boxes")


def demo(track):
    def run(checkout):
        """The Makefile's own lines, in a folder with nothing but the sample."""
        shutil.rmtree(checkout / "demo", ignore_errors=True)
        recipe = (checkout / "Makefile").read_text().replace("\\\n", "").partition("\ndemo:")[2]
        lines = [line.split() for line in recipe.partition("\n\n")[0].splitlines()]
        commands = [words[1:] for words in lines if words[0] == "$(BIN)/segcli"]
        return Cost(sum(segcli(*words, checkout=checkout).seconds for words in commands))

    earlier = partial(run, _at(track, RELEASE))
    yield track.race("`make demo`, once installed", f"`{RELEASE}`", partial(run, ROOT), earlier)


RACES = (lassos, boxes, cold, stroke, large, many, unprompted, nuclei, training, huge, slanted)
RACES += (tenfold, release, workers, sam, demo)


@click.command(help=__doc__)
@datasets.data_option
@click.option("--runs", default=3, show_default=True, help="Of which the median is taken.")
@click.argument("names", nargs=-1, type=click.Choice([race.__name__ for race in RACES]))
def main(data, runs, names):
    compiled(ROOT)
    print(datasets.table(["Work", "Beside", "segcli, s", "The other, s", "Ratio", ""], []))
    with tempfile.TemporaryDirectory() as scratch, on_cores(1):
        track = Track(data.absolute(), Path(scratch), runs)
        for race in (race for race in RACES if race.__name__ in names or not names):
            for row in race(track):
                print(row, flush=True)


if __name__ == "__main__":
    main()
