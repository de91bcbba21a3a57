"""Reports get passed on, so they carry all that qualifies their figures."""

import html
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.scenes import save, scene, write_folder


def warnings_in(result):
    lines = result.stderr.splitlines()
    return [line.removeprefix("Warning: ") for line in lines if line.startswith("Warning: ")]


def test_every_warning_of_eval_is_in_the_json_and_on_the_page(command):
    write_folder(Path("set"), "abc")
    command("train set --features paper --iterations 1 --split even")
    shutil.rmtree("set/scribbles")
    shutil.copy("set/trimaps/a.png", "set/masks/a.png")
    shutil.copy("set/images/a.png", "set/images/c.png")
    result = command("eval set --model model.json --prompt scribbles --json a.json --html a.html")
    said, carried = warnings_in(result), json.loads(Path("a.json").read_text())["warnings"]
    assert {*said} < {*carried}
    for cause in ("bundled weights", "trained on 1", "'mixed'", "copies count", "simulated"):
        assert any(cause in line for line in carried), cause
    assert all(line in html.unescape(Path("a.html").read_text()) for line in carried)


@pytest.mark.slow
def test_a_warning_from_a_worker_is_in_the_json(segcli, folder):
    save(folder / "images/a.png", np.zeros_like(scene().picture))
    result = segcli("eval", folder, "--prompt", "box", "--json", "-", "--jobs", 2)
    assert json.loads(result.stdout)["warnings"] == warnings_in(result) != []


@pytest.mark.slow
def test_the_json_of_train_carries_its_warnings_caveats_and_failures(command):
    write_folder(Path("set"), "abc"), shutil.rmtree("set/trimaps")
    write_folder(Path("one"), "a")
    Path("set/masks/c.png").unlink()
    result = command("train one --prompt trimap --quick --iterations 1 --validate set --json -", 1)
    document = json.loads(result.stdout)
    assert {*warnings_in(result)} < {*document["warnings"]} and "c.png" in document["failures"][0]
    for cause in ("only parts of each", "simulated", "left out of the validation"):
        assert any(cause in line for line in document["warnings"]), cause
    for row in document["validation"]["rows"] + document["cross_validation"]["rows"]:
        assert row["images"] == 1 and not any(row["intervals"].values())


@pytest.mark.parametrize("seeds", [[0], [0, 0], [0, 3, 6]], ids=["one", "copies", "equal scores"])
def test_scores_that_cannot_vary_get_no_interval(command, seeds):
    for number, seed in enumerate(seeds):
        save(f"set/images/{number}.png", scene(seed).picture)
        save(f"set/masks/{number}.png", scene(seed).mask)
        save(f"theirs/{number}.png", np.roll(scene(seed).mask, 2, axis=0))
    table = command("eval set --predictions theirs --json a.json --html a.html").stdout
    (row,) = json.loads(Path("a.json").read_text())["rows"]
    assert row["pascal"] > 0 and {*row["intervals"].values()} == {None}
    assert "[" not in table and "interval" not in table + Path("a.html").read_text()


def test_a_few_pictures_get_students_interval(command):
    write_folder(Path("set"), "abc")
    for seed, name in enumerate("abc"):
        save(f"theirs/{name}.png", np.roll(scene(seed).mask, 4 + seed, axis=0))
    (row,) = json.loads(command("eval set --predictions theirs --json -").stdout)["rows"]
    losses = [each["pascal"] for each in row["per_image"].values()]
    assert row["intervals"]["pascal"] == pytest.approx(
        stats.ttest_1samp(losses, 0).confidence_interval()
    )
