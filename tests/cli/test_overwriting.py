"""No command destroys a file, wherever its outputs are aimed."""

import json
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from PIL import Image, PngImagePlugin

from segcli.cli import main
from segcli.cli.options import PATH
from segcli.io.layout.names import ASIDE
from segcli.io.layout.sources import Sources
from segcli.io.origin import read_origin
from segcli.model.loading import BUNDLED
from tests.loading import to_score
from tests.scenes import load, save, scene, snapshot

PREDICT = "predict images/a.png --box boxes.csv --scribbles scribbles/a.png --model mine.json"
EVAL = "eval . --split names --model mine.json --predictions theirs --loss my_losses:area --jobs 1"
TRAIN = "train . --split names --config my.toml --start mine.json --loss my_losses:area --jobs 1"
EXPORT = "export . --split names --jobs 1"
INFER = "infer net.uai --evidence seen --task map"
SCORED = ["images/a.png", "masks/a.png", "trimaps/a.png", "names", "my_losses.py", "mine.json"]
MEASURE = "measure . --checked theirs --jobs 1"
INPUTS = {
    MEASURE: ["images/a.png", "masks/b.png", "theirs/c.png"],
    PREDICT: ["images/a.png", "boxes.csv", "scribbles/a.png", "mine.json"],
    EVAL: [*SCORED, "theirs/a.png"],
    TRAIN: [*SCORED, "my.toml"],
    EXPORT: ["images/a.png", "masks/a.png", "boxes.csv", "names"],
    INFER: ["net.uai", "seen"],
}
# For each output: its command, its options, and the file that those write.
OUTPUTS = [
    (PREDICT, "-o out/a.png", "out/a.png"),
    (PREDICT, "-o out/m.png --samples 1", "out/m-sample-1.png"),
    (PREDICT, "-o m.png --cutout out/a.png", "out/a.png"),
    (PREDICT, "-o m.png --cutout out/a.tif", "out/a.tif"),
    (PREDICT, "-o m.png --overlay out/a.jpg", "out/a.jpg"),
    (PREDICT, "-o m.png --confidence out/a.png", "out/a.png"),
    (PREDICT, "-o m.png --coco out/a", "out/a"),
    (PREDICT, "--objects out/a", "out/a"),
    (PREDICT, "--instances out/a.png", "out/a.png"),
    (PREDICT, "--matte out/a.png", "out/a.png"),
    (PREDICT, "--cutout out/a.jpg --background white", "out/a.jpg"),
    (PREDICT, "--geojson out/a.geojson", "out/a.geojson"),
    (PREDICT, "--rois out/a.zip", "out/a.zip"),
    (PREDICT, "--pictures out/a", "out/a"),
    *((MEASURE, f"--{kind} out/a", "out/a") for kind in ("objects", "pictures", "json", "html")),
    (EXPORT, "--to coco -o out/a.json", "out/a.json"),
    (EXPORT, "--to labelme -o out", "out/a.json"),
    (EXPORT, "--to yolo -o out", "out/data.yaml"),
    (EXPORT, "--to voc -o out", "out/labelmap.txt"),
    (EVAL, "-o out", "out/a.png"),
    (EVAL, "--json out/a", "out/a"),
    (EVAL, "--csv out/a", "out/a"),
    (EVAL, "--html out/a", "out/a"),
    (TRAIN, "-o out/a", "out/a"),
    (TRAIN, "-o out/a", "out/a.partial"),
    (TRAIN, "--json out/a", "out/a"),
    (TRAIN, "--plot out/a.svg", "out/a.svg"),
    (INFER, "--json out/a", "out/a"),
]
each_output = pytest.mark.parametrize(
    ("command", "options", "target"),
    OUTPUTS,
    ids=[f"{c.split()[0]} {o} {t}" for c, o, t in OUTPUTS],
)


@pytest.fixture
def run(segcli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(
        "segcli.batch.journal.monotonic", count(0, 60).__next__
    )  # every step is saved
    shutil.copytree("masks", "theirs")
    shutil.copy(BUNDLED / "paper.json", "mine.json")
    texts = {
        "names": "a",
        "my.toml": 'features = "paper"\nmethod = "ssvm-zero"\niterations = 1',
        "seen": "0",
    }
    texts |= {"net.uai": "MARKOV 1 2 1 1 0 2 1 2"}
    texts |= {"my_losses.py": "def area(mask, truth):\n    return mask.mean()"}
    for name, text in texts.items():
        Path(name).write_text(text)
    Path("out").mkdir()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield lambda line, status=0: segcli(*line.split(), status=status)
    sys.modules.pop("my_losses", None)


def test_every_option_that_takes_a_path_is_accounted_for():
    reads = "--trimap --prior --scribbles --images --masks --trimaps --boxes --config --evidence"
    reads += " --checked"
    for name, command in main.commands.items():
        paths = {
            each.opts[0] for each in command.params if each.type is PATH and "-" in each.opts[0]
        }
        tried = " ".join(options for line, options, _ in OUTPUTS if line.startswith(name))
        assert paths <= {*reads.split(), *tried.split()}


@each_output
def test_an_output_aimed_at_an_input_is_refused(run, folder, command, options, target):
    for given in INPUTS[command]:
        if (given, options, target) == ("mine.json", "-o out/a", "out/a"):
            continue  # training on from a model replaces it
        for link in (os.symlink, os.link):
            link(folder / given, target)
            before = snapshot(folder)
            said = run(f"{command} {options}", status=1).stderr
            assert said == f"Error: {target}: is an input, and will not be overwritten\n"
            assert snapshot(folder) == before
            Path(target).unlink()


@each_output
def test_a_strangers_file_is_moved_aside_whole(run, folder, command, options, target):
    Path(target).write_bytes(b"a week of work")
    before, aside = snapshot(folder), Path("out", ASIDE, Path(target).name)
    assert f"{aside}: moved here" in run(f"{command} {options}").stderr
    before[folder / aside] = before.pop(folder / target)
    assert before.items() <= (after := snapshot(folder)).items()

    assert "moved" not in run(f"{command} {options}").stderr  # yesterday's command again
    assert snapshot(folder) == after


def test_training_on_from_a_model_replaces_it(run):
    before = Path("mine.json").read_bytes()
    assert "moved" not in run(f"{TRAIN} -o mine.json").stderr
    assert Path("mine.json").read_bytes() != before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o images/A.PNG", "input"),
        ("-o m.png --coco Boxes.csv", "input"),
        ("-o m.png --cutout M.png", "two outputs"),
        ("-o caf\u00e9.png --cutout cafe\u0301.png", "two outputs"),
        ("-o new/m.png --coco new", "as a file and as a folder"),
    ],
)
def test_names_that_some_disks_take_for_one(run, options, cause):
    assert cause in run(f"{PREDICT} {options}", status=1).stderr


def test_every_prediction_says_what_made_it_and_is_replaced_freely(run):
    outputs = "-o out/m.png --samples 1 --cutout out/c.tif --overlay out/o.jpg --coco out/c.json"
    for model in ("mine.json", "local"):
        run(f"{PREDICT} {outputs} --confidence out/p.png --model {model}")
        origins = [read_origin(path) for path in Path("out").iterdir()]
        assert [(each.model, each.prompt) for each in origins] == [(model, "box + scribbles")] * 6
    assert json.loads(Image.open("out/m.png").text["segcli"])["model"] == "local"
    assert load("out/o.jpg").shape == (60, 80, 3) and load("out/c.tif").shape == (60, 80, 4)


def test_a_prediction_that_was_painted_on_is_a_persons_work(run):
    versions = []
    for row in (1, 2):
        run(f"{PREDICT} -o m.png")
        pixels, record = load("m.png"), PngImagePlugin.PngInfo()
        pixels[row] = 255
        record.add_text("segcli", Image.open("m.png").text["segcli"])
        versions.append(save(Path("m.png"), pixels, pnginfo=record).read_bytes())
    run(f"{PREDICT} -o m.png")
    assert [Path(ASIDE, name).read_bytes() for name in ("m.png", "m.2.png")] == versions


def test_predicting_into_masks_for_review(run, folder, warnings):
    Path("masks/b.png").rename("masks/b_mask.png")
    Path("masks/c.png").unlink()
    Path("masks/c.png").symlink_to("../theirs/c.png")
    run("predict . -o masks --model paper --jobs 1")
    assert (load(f"masks/{ASIDE}/a.png") == scene().mask).all() and read_origin(Path("masks/c.png"))
    assert Path("theirs/c.png").read_bytes() == Path(f"masks/{ASIDE}/c.png").read_bytes()
    dataset = to_score(Sources(folder))
    masks = [each.mask.name for each in dataset.examples]
    assert masks == ["a.png", "b_mask.png", "c.png"]  # a prediction does not hide a drawn mask


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_standard_output_is_not_a_file_in_the_way(run):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        line = [sys.executable, "-m", "segcli", *INFER.split(), "--json", "/dev/stdout"]
        subprocess.run(line, stdout=log, check=True)
    earlier, answer, *_ = Path("log").read_text().splitlines()
    assert earlier == "earlier" and json.loads(answer)["labels"] == [1]
