"""Label a few pictures, and have the others done."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from pycocotools.coco import COCO

from segcli import load_model
from segcli.cli import main
from segcli.io.datasets.loader import default_prompt
from segcli.io.layout.sources import Sources
from segcli.learning.pac_bayes import PacBayes
from segcli.training.config import Config
from segcli.training.methods import usual_prompt
from tests.scenes import BOX, CLASSES, garden, load, save, scene, snapshot, write_gardens

QUICKLY = ["--quick", "--iterations", 6, "--jobs", 1]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model with the default effort, and what `train` said."""
    root = tmp_path_factory.mktemp("gardens")
    data = write_gardens(root / "labelled", range(4))
    flags = ["--prompt", "none", "--iterations", "20", "--jobs", "1", "-o", str(root / "mine.json")]
    return root / "mine.json", CliRunner().invoke(main, ["train", str(data), *flags]).stdout


@pytest.fixture(autouse=True)
def gardens(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return write_gardens(Path("new"), range(10, 14))


@pytest.fixture
def predict(segcli, trained):
    flags = ["predict", "new/images", "--model", trained[0], "--jobs", 1, "-o", "out"]
    return lambda *more, **options: segcli(*flags, *more, **options)


@pytest.fixture
def evaluate(segcli, trained):
    flags = ["eval", "new", "--model", trained[0], "--jobs", 1]
    return lambda *more, **options: segcli(*flags, *more, **options)


def test_two_commands_do_the_job(segcli, folder):
    """One picture holds no object, which teaches the look and no prompt."""
    shutil.rmtree(folder / "trimaps")
    save(folder / "images/d.png", np.tile(scene().picture[:10], (4, 1, 1)))
    save(folder / "masks/d.png", np.zeros((40, 80), np.uint8))
    segcli("train", folder, "-o", "mine.json", *QUICKLY, "--prompt", "trimap")
    result = segcli("predict", folder / "images", "--model", "mine.json", "-o", "out", "--jobs", 1)
    assert set(load_model("mine.json").fits) == {"none", "trimap"}
    assert np.mean(load("out/a.png") != scene().mask) < 0.01
    assert not load("out/d.png").any() and "Warning" not in result.stderr
    assert not Path("out/classes.txt").exists()


def test_strokes_alone_are_enough(segcli, folder):
    shutil.rmtree(folder / "masks")
    assert "look alone" in segcli("train", folder, *QUICKLY).stderr
    mask = load_model("model.json").segment(scene(4).picture).mask
    assert np.mean(mask != (scene(4).mask > 0)) < 0.06


@pytest.mark.slow
def test_a_picture_with_strokes_joins_those_with_masks(segcli, folder):
    (folder / "masks/b.png").unlink()
    segcli("train", folder, *QUICKLY)
    fits = load_model("model.json").fits
    assert (fits["none"].seen, fits["trimap"].record["images"]) == ({*"abc"}, ["a", "c"])


@pytest.mark.slow
def test_a_mostly_unlabelled_mask_still_teaches_its_own_prompt(segcli, folder):
    save(folder / "masks/b.png", np.where(scene(1).trimap == 0, np.uint8(128), scene(1).mask))
    segcli("train", folder, *QUICKLY)
    assert load_model("model.json").fits["trimap"].record["images"] == [*"abc"]


def test_a_model_with_no_look_says_how_to_get_one(segcli):
    assert "segcli train" in segcli("predict", "new/images", "-o", "out", status=2).stderr
    assert "segcli train" in segcli("eval", "new", "--prompt", "none", status=1).stderr


@pytest.mark.slow
def test_train_says_how_good_it_is_and_whether_to_label_more(trained):
    said = trained[1]
    assert "bias for berry" in said and "--certify" in said
    assert "Cross-validation on 4 training pictures" in said
    assert re.search(r"Going from 1 to 3 pictures removed \d+% .*\n.*label more", said)


def test_classes_reach_every_output(predict):
    extras = ["--overlay", "over", "--confidence", "sure", "--cutout", "cut", "--coco", "a.json"]
    save(Path("new/images/murky.png"), garden(0)[0] // 3 + 90)
    result, (picture, classes) = predict(*extras, "--samples", 1), garden(10)
    labels = load("out/10.png")
    assert Image.open("out/10.png").mode == Image.open("out/10-sample-1.png").mode == "P"
    assert min(np.mean(load(f"out/10{each}.png") == classes) for each in ("", "-sample-1")) > 0.97
    assert Path("out/classes.txt").read_text().split() == [*CLASSES]
    assert np.array_equal((load("over/10.png") != picture).any(axis=2), labels > 0)
    assert np.array_equal(load("cut/10.png")[..., 3] > 0, labels > 0)
    assert load("sure/10.png").mean() > 240 and result.stdout.startswith("murky\t")
    coco = COCO("a.json")
    assert {n: each["name"] for n, each in coco.cats.items()} == {1: "berry", 2: "leaf"}
    drawn = sum(each["category_id"] * coco.annToMask(each) for each in coco.imgToAnns[1])
    assert np.array_equal(drawn, labels)


def test_a_batch_resumes_and_ranks_alike(predict):
    first, before = predict("--confidence", "sure"), snapshot(Path())
    Path("out/11.png").unlink()
    again = predict("--confidence", "sure", "--resume", "--jobs", 2)
    assert "1 written, 3 already there" in again.stderr
    assert (again.stdout, snapshot(Path())) == (first.stdout, before)


def test_a_box_still_gives_0_and_255(predict):
    save(Path("new/images/10.png"), scene().picture)
    predict("--box", ",".join(map(str, BOX)))
    assert {*np.unique(load("out/10.png"))} == {0, 255} and not Path("out/classes.txt").exists()


def test_predicting_does_not_import_scipy(trained):
    command = [sys.executable, "-X", "importtime", "-m", "segcli", "predict", "new/images/10.png"]
    flags = ["--model", trained[0], "-o", "a.png", "--cutout", "b.png"]
    said = subprocess.run([*command, *flags], capture_output=True, text=True, check=True).stderr
    assert "numpy" in said and "scipy" not in said


def test_eval_scores_each_class(evaluate, predict):
    predict()
    flags = ["--prompt", "none", "--predictions", "out", "--predictions", "new/masks", "--brier"]
    table = evaluate(*flags, "--json", "a.json", "--html", "a.html", "-o", "again").stdout
    mine, written, truth = json.loads(Path("a.json").read_text())["rows"]
    assert mine["iou"] == written["iou"] and 0.9 < mine["mean_iou"] <= truth["mean_iou"] == 1
    assert mine["brier"] <= mine["grabcut"] + 0.002 and written["brier"] == pytest.approx(
        mine["grabcut"]
    )
    assert re.search(rf"berry +{100 * mine['iou']['berry']:.2f}", table)
    assert Path("a.html").read_text().count("Confusion matrix") == 3
    assert snapshot(Path("again")).keys() >= {Path("again/classes.txt"), Path("again/10.png")}


def test_plain_eval_scores_with_no_prompt(evaluate):
    plain, asked = evaluate("--json", "-"), evaluate("--json", "-", "--prompt", "none")
    assert plain.stdout == asked.stdout and "Scoring with no prompt" in plain.stderr
    assert (
        json.loads(evaluate("--json", "-", "--prompt", "box").stdout)["prompt"] == "simulated box"
    )


@pytest.mark.parametrize(
    ("more", "kind"),
    [("", "none"), ("--model local", "trimap"), ("--trimaps new/trimaps", "trimap")],
)
def test_eval_uses_prompt_files_only_if_they_are_learned_or_named(segcli, trained, more, kind):
    for path in Path("new/masks").glob("*.png"):
        trimap = np.where(load(path) > 0, np.uint8(255), np.uint8(0))
        trimap[::2] = 128
        save(Path("new/trimaps", path.name), trimap)
    result = segcli("eval", "new", "--model", trained[0], *more.split(), "--json", "-", "--jobs", 1)
    assert json.loads(result.stdout)["prompt"] == kind and "add --prompt" in result.stderr


@pytest.mark.parametrize("beside_mine", [False, True])
def test_a_model_that_needs_a_prompt_gets_simulated_trimaps(segcli, trained, beside_mine):
    models = ["--model", trained[0], "--model", "paper"] * beside_mine
    result = segcli("eval", "new", *models, "--split", "odd", "--json", "-", "--jobs", 1)
    assert json.loads(result.stdout)["prompt"] == "simulated trimap"
    assert "simulating them" in result.stderr
    assert ("leave out the models that need one" in result.stderr) == beside_mine


def test_predictions_alone_are_scored_by_class(segcli):
    for path in Path("new/masks").glob("*.png"):
        save(Path("swapped", path.name), np.array([0, 2, 1], np.uint8)[load(path)])
    result = segcli("eval", "new", "--predictions", "swapped", "--json", "-", "--jobs", 1)
    assert json.loads(result.stdout)["rows"][0]["iou"] == {"ground": 1, "berry": 0, "leaf": 0}


def test_plain_train_learns_only_the_job_with_no_prompt(segcli):
    said = segcli("train", "new", *QUICKLY).stderr
    segcli("train", "new", *QUICKLY, "--prompt", "none", "-o", "asked.json")
    assert "Found no prompts" in said and "Simulating" not in said
    assert Path("model.json").read_text() == Path("asked.json").read_text()


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ({"features": "paper"}, "trimap"),
        ({"features": "sam"}, "trimap"),
        ({"look": False}, "trimap"),
        ({"extra_cues": ("box",)}, "trimap"),
        ({"simulations": 2}, "trimap"),
        ({"features": "deep"}, "none"),
    ],
)
def test_settings_that_need_a_prompt_get_one(settings, kind):
    assert usual_prompt(Config(**settings)) == kind


def test_the_papers_features_learn_from_masks_alone(segcli):
    said = segcli("train", "new", *QUICKLY, "--features", "paper").stderr
    assert "Simulating trimap" in said and [*load_model("model.json").fits] == ["trimap"]


@pytest.mark.parametrize(
    ("gone", "kind"),
    [
        ([], "scribbles"),
        (["masks/b"], "scribbles"),
        (["masks/b", "scribbles/a", "scribbles/c"], None),
    ],
)
def test_strokes_are_prompts_only_beside_a_mask(folder, gone, kind):
    shutil.rmtree(folder / "trimaps"), (folder / "boxes.csv").unlink()
    for name in gone:
        (folder / f"{name}.png").unlink()
    assert default_prompt(Sources(folder)) == kind


def test_strokes_that_fit_no_picture_are_not_passed_over(evaluate):
    save(Path("strokes/zebra.png"), scene().trimap)
    assert "found no scribbles for it" in evaluate("--scribbles", "strokes", status=1).stderr


@pytest.mark.parametrize("mask_beside", [False, True])
def test_strokes_in_place_of_masks_teach_no_prompt(segcli, folder, mask_beside):
    if mask_beside:
        (folder / "masks/a.png").rename(folder / "images/a_mask.png")
        (folder / "scribbles/a.png").unlink()
    shutil.rmtree(folder / "trimaps"), shutil.rmtree(folder / "masks")
    (folder / "boxes.csv").unlink()
    said, fits = segcli("train", folder, *QUICKLY).stderr, load_model("model.json").fits
    assert "Found no prompts" in said and [*fits] == ["none"] and fits["none"].seen == {*"abc"}


def test_a_model_of_other_classes_is_refused(evaluate):
    result = evaluate("--prompt", "none", "--classes", "ground,leaf,stone", status=1)
    assert "has the classes ground, berry, leaf" in result.stderr


def test_a_class_name_stays_text_in_the_report(segcli):
    flags = ["--prompt", "none", "--classes", "a,<b>,[red]", "--predictions", "new/masks"]
    assert "[red]" in segcli("eval", "new", *flags, "--html", "a.html", "--jobs", 1).stdout
    assert "<b>" not in Path("a.html").read_text()


def test_unnamed_values_and_absent_classes_are_reported_with_their_files(segcli):
    Path("new/classes.txt").write_text("ground\nberry\nleaf\nsnail")
    save(Path("new/masks/11.png"), garden(11)[1] * 7)
    said = segcli("train", "new", "--prompt", "none", *QUICKLY, status=1).stderr
    assert "11.png: it holds 7, 14, which no class" in said
    assert "classes.txt: no mask holds snail" in said
    assert load_model("model.json").fits["none"].seen == {"10", "12", "13"}


@pytest.mark.slow
def test_validating_on_a_share_holds_it_out(segcli):
    result = segcli(
        "train", "new", *QUICKLY, "--prompt", "trimap", "--validate", "0.25", "--json", "-"
    )
    document, seen = json.loads(result.stdout), load_model("model.json").fits["none"].seen
    rows = document["validation"]["rows"]
    assert [(row["prompt"], row["images"]) for row in rows] == [("trimap", 1), ("none", 1)]
    assert len(seen) == 3 and seen.isdisjoint(rows[0]["per_image"])
    assert document["cross_validation"]["rows"][0]["per_image"].keys() == seen


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [["--prompt", "none"], ["--prompt", "box", "--features", "paper"]]
)
def test_validating_on_a_folder_gives_what_eval_gives(segcli, flags):
    write_gardens(Path("old"), range(3))
    said = segcli("train", "old", *QUICKLY, *flags, "--validate", "new", "--json", "a.json").stdout
    scored = segcli("eval", "new", *flags[:2], "--model", "model.json", "--json", "-", "--jobs", 1)
    document, (expected,) = (
        json.loads(Path("a.json").read_text()),
        json.loads(scored.stdout)["rows"],
    )
    assert document["validation"]["rows"] == [expected | {"name": flags[1], "prompt": flags[1]}]
    assert "Validation on 4 held-out pictures" in said
    assert document["certificate"] is None


@pytest.mark.slow
def test_one_seed_gives_one_model_on_any_workers_and_after_an_interruption(segcli, monkeypatch):
    segcli("train", "new", *QUICKLY, "--prompt", "trimap", "--jobs", 2, "-o", "whole.json")
    steps, estimate = [], PacBayes.__call__

    def interrupted(*arguments):
        steps.append(1)
        if len(steps) in (4, 10):  # in the cut for no prompt, and in the one for trimaps
            raise KeyboardInterrupt
        return estimate(*arguments)

    monkeypatch.setattr(PacBayes, "__call__", interrupted)
    for status in (1, 1, 0):
        segcli("train", "new", *QUICKLY, "--prompt", "trimap", "--resume", status=status)
    assert len(steps) == 4 * 6 + 2
    assert Path("model.json").read_text() == Path("whole.json").read_text()


def test_the_editors_mask_is_measured_in_its_classes_and_not_cleaned(predict):
    truth = load("new/masks/10.png")
    Path("new/edits").mkdir()
    for name in (11, 12, 13):
        Path(f"new/masks/{name}.png").unlink()
    predict("-o", "new/masks", "--objects", "o.csv", "--min-area", 9999)
    rows = [line.split(",") for line in Path("o.csv").read_text().split()[1:]]
    assert {row[0] for row in rows} == {"10"} and (load("new/masks/10.png") == truth).all()
    for number in (1, 2):
        assert (
            sum(int(row[3]) for row in rows if row[2] == CLASSES[number]) == (truth == number).sum()
        )
