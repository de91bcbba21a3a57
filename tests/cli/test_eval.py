import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from segcli.model.loading import load_model
from tests.scenes import load, save, scene, write_folder


@pytest.fixture
def evaluate(segcli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda line, status=0: segcli("eval", "--jobs", 1, *line.split(), status=status)


def rows(result):
    return json.loads(result.stdout)["rows"]


def area(mask, truth):
    return float(mask.mean())


@pytest.mark.parametrize(
    ("mixed", "grabcut", "pascal"),
    [("ignore", 1 / 3, 1 / 4), ("background", 2 / 4, 2 / 5), ("foreground", 1 / 4, 1 / 5)],
)
def test_losses_worked_by_hand(evaluate, mixed, grabcut, pascal):
    columns = {
        "images": [9, 9, 9, 9, 9, 9],
        "trimaps": [255, 128, 128, 128, 128, 0],
        "masks": [255, 255, 255, 128, 0, 0],
        "theirs": [255, 255, 255, 255, 255, 0],
    }
    for part, values in columns.items():
        save(Path("hand", part, "x.png"), np.array([values], np.uint8))
    (row,) = rows(evaluate(f"hand --predictions hand/theirs --mixed {mixed} --json -"))
    assert (row["name"], row["images"]) == ("theirs", 1)
    assert (row["grabcut"], row["pascal"]) == pytest.approx((grabcut, pascal))
    assert row["per_image"]["x"]["pascal"] == row["pascal"]
    assert mixed in evaluate(f"hand --predictions hand/theirs --mixed {mixed}").stdout


def test_written_masks_score_as_their_model_does(evaluate):
    save(Path("images/b.png"), np.roll(scene().picture, 3, axis=0))
    evaluate(". --model paper -o out")
    ours, theirs, truth = rows(
        evaluate(". --model paper --predictions out --predictions masks --json -")
    )
    low, high = ours["intervals"]["grabcut"]
    assert ours["per_image"] == theirs["per_image"] and truth["pascal"] == 0
    assert low < ours["grabcut"] < high


def test_several_models_get_a_row_and_a_folder_each(evaluate):
    table = evaluate(". --model paper --model paper -o out").stdout
    assert "paper (2)" in table and "mixed pixels ignored" in table
    assert (load("out/paper/a.png") == load("out/paper (2)/a.png")).all()


def test_further_columns(evaluate):
    loss = "tests.cli.test_eval:area"
    (row,) = rows(evaluate(f". --model paper --brier --loss {loss} --json -"))
    assert row[loss] == pytest.approx(np.pi * 16**2 / 4800, abs=0.01)
    assert 0 <= row["brier"] < 0.1 and row["undecided"] == 0


def test_the_simulated_user(evaluate):
    ours, theirs = rows(evaluate(". --prompt clicks --model paper --predictions masks --json -"))
    assert 1 <= ours["clicks_85"] <= ours["clicks_90"] < 20 and "clicks_85" not in theirs


def test_predictions_need_no_prompt(evaluate):
    (row,) = rows(evaluate("--images images --masks masks --predictions trimaps --json -"))
    assert row["per_image"]["a"]["grabcut"] == np.mean((scene().trimap > 0) != (scene().mask > 0))


def test_failures_are_named_and_the_rest_is_scored(evaluate):
    shutil.copytree("masks", "theirs")
    Path("theirs/a.png").unlink()
    save(Path("masks/b.png"), scene().mask[:9])
    result = evaluate(". --model paper --predictions theirs --json -", status=1)
    assert [list(row["per_image"]) for row in rows(result)] == [["c"], ["c"]]
    assert "a.png: found no prediction" in result.stderr and "b.png is 80×9" in result.stderr


def test_a_class_of_128_is_pointed_out(evaluate):
    shutil.copy("trimaps/a.png", "masks/a.png")
    assert "--foreground" in evaluate(". --predictions trimaps").stderr
    (row,) = rows(evaluate(". --predictions trimaps --foreground 128,255 --json -"))
    assert row["per_image"]["a"]["pascal"] == 0


def test_training_images_are_pointed_out(evaluate):
    paper = load_model("paper")
    fit = replace(paper.fits["trimap"], record={"images": ["a", "z"]})
    paper.with_fit("trimap", fit).save("mine.json")
    assert "mine: trained on 1 of these 3" in evaluate(". --model mine.json").stderr
    assert "Warning" not in evaluate(". --model mine.json --split even").stderr


@pytest.mark.parametrize("line", ["-o masks", "--csv boxes.csv --prompt box", "--csv boxes.csv"])
def test_no_output_overwrites_an_input(evaluate, line):
    assert "overwritten" in evaluate(f". --model paper {line}", status=1).stderr


def test_names_are_no_formulas(evaluate):
    write_folder(Path("odd"), ["=1+1", "-2", 'say "a,b"'])
    evaluate("odd --predictions odd/masks --csv scores.csv")
    with Path("scores.csv").open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    assert [line["image"] for line in lines] == ["'-2", "'=1+1", 'say "a,b"']
    assert (lines[0]["pascal"], lines[0]["mixed"]) == ("0.0", "ignore")
