"""Wherever the labels tell objects apart, the reports count them. Values are worked out by hand."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import segcli as api
from segcli.batch.thumbnails import FAULTS, thumbnails
from segcli.metrics.matching import Matching
from segcli.metrics.objects import figures_of
from segcli.metrics.truth import Truth
from segcli.training.scoring import Comparison
from tests.scenes import SHAPE, pair, save, scene, write, write_folder


def strip(*runs):
    """Runs of a number and a width, ten pixels high."""
    mask, row = np.zeros(SHAPE, np.uint16), np.repeat(runs[::2], runs[1::2])
    mask[10:20, : len(row)] = row
    return mask


# The first object is found with an IoU of 10/12, which passes seven thresholds. The next two are
# merged and the fourth is split, all at an IoU of ½, which passes none. The fifth is missed, and
# two objects are spurious.
TRUE = strip(1, 12, 2, 10, 3, 10, 4, 10, 5, 10)
FOUND = strip(9, 10, 0, 2, 300, 20, 4, 5, 5, 5, 0, 10, 6, 5, 7, 5)
FIGURES = {
    "accuracy": 0.07, "accuracy_50": 0.1, "f1_50": 2 / 11, "count_error": 0.2, "count_bias": 0.2,
    "found": 6, "true": 5, "merged": 1, "split": 1, "missed": 1, "spurious": 2,
}  # fmt: skip
TRAIN = "train set --quick --iterations 2"


@pytest.fixture
def row(command):
    """Scores a set in which a is as above, and b has two touching objects that are found as one."""
    for seed, (name, true, found) in enumerate(
        [("a", TRUE, FOUND), ("b", strip(1, 10, 2, 10), strip(1, 20))]
    ):
        save(f"set/images/{name}.png", scene(seed).picture), save(f"set/masks/{name}.png", true)
        save(f"theirs/{name}.png", found), save(f"plain/{name}.png", (true > 0) * np.uint8(255))
    return lambda line: json.loads(command(f"eval set {line} --json -").stdout)["rows"][0]


def write_pairs(root, seeds):
    for seed in seeds:
        picture, numbers = (np.roll(each, 3 * seed - 9, axis=0) for each in pair(seed))
        save(f"{root}/images/{seed}.png", picture)
        save(f"{root}/masks/{seed}.png", numbers.astype(np.uint16))


def test_one_pictures_figures():
    assert figures_of(Matching.of(FOUND, TRUE)) == pytest.approx(FIGURES)
    nothing = figures_of(Matching.of(0 * TRUE, 0 * TRUE))
    assert [name for name, value in nothing.items() if value] == [*FIGURES][:3]


def test_figures_are_means_over_pictures_and_totals(row):
    scored = row("--predictions theirs")
    means = {"accuracy": 0.035, "accuracy_50": 0.05, "f1_50": 1 / 11, "loss": 0.965}
    counts = {"count_error": 0.35, "count_bias": -0.15, "found": 7, "true": 7}
    mistakes = {"merged": 2, "split": 1, "missed": 1, "spurious": 2}
    assert scored["objects"] == pytest.approx(means | counts | mistakes)
    assert scored["count"] == pytest.approx(0.35) and scored["intervals"]["count_bias"][0] == -1
    assert row("--predictions theirs --loss objects --loss count") == scored


def test_perfect_pixels_do_not_stand_for_a_count(row, command):
    scored = row("--predictions plain")
    assert scored["pascal"] == 0 and scored["objects"]["found"] == 2
    table = command("eval set --predictions plain").stdout
    assert table.startswith("Model") and table.index("Count error") < table.index("PASCAL")


def test_another_tools_few_8_bit_numbers_are_objects(row):
    for name in "ab":
        save(f"few/{name}.png", strip(1, 10, 2, 10).astype(np.uint8))
    assert row("--predictions few")["per_image"]["b"]["accuracy"] == 1


def test_plain_sets_show_objects_only_if_asked(row, command):
    assert not {"objects", "count"} & {*row("--masks plain --predictions theirs")}
    assert "bject" not in command("eval set --masks plain --predictions theirs").stdout
    assert row("--masks plain --predictions theirs --loss count")["objects"]["true"] == 2


def test_a_users_loss_gets_the_numbered_objects(row):
    write(
        "object_losses.py", "def more(found, true):\n    return abs(found.max() - true.max()) / 50"
    )
    scored = row("--predictions theirs --loss object_losses:more")
    assert scored["object_losses:more"] == pytest.approx(1 / 50)


def test_partial_labels_leave_what_lies_elsewhere_unscored(row):
    scores = row("--predictions theirs --partial")["per_image"]["a"]
    assert (scores["found"], scores["spurious"], scores["accuracy_50"]) == (4, 0, 1 / 8)


def test_object_losses_are_bounded_and_the_csv_has_the_figures(row):
    bounds = row("--predictions theirs --certify --csv a.csv")["bounds"]
    assert [*bounds] == ["objects", "count", "grabcut", "pascal", "boundary"]
    assert bounds["objects"] >= 0.965 and bounds["count"] > 0.35
    first = next(csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines()))
    assert {key: float(first[key]) for key in FIGURES} == pytest.approx(FIGURES)


def test_the_page_ranks_by_object_accuracy(row, command):
    page = command("eval set --predictions theirs --html -").stdout
    assert page.index("<h3>b") < page.index("<h3>a")  # By its pixels, b is perfect.
    assert "accuracy 7.0%, 6 found, 1 merged, 1 split, 1 missed, 2 spurious" in page


def test_each_mistake_has_its_colour():
    truth = Truth((TRUE > 0).view(np.uint8), numbers=TRUE)
    comparison = Comparison(np.zeros((*SHAPE, 3), np.uint8), TRUE, truth, numbers={"": FOUND})
    drawn = np.array(Image.open(io.BytesIO(thumbnails(comparison, False).rows[""])), int)
    for colour, column in zip(FAULTS.values(), (5, 22, 34, 47, 54), strict=True):
        assert abs(drawn[70, 7 * column] - colour).max() < 40


def test_train_eval_and_python_agree(command):
    write_pairs("set", range(4)), write_pairs("new", [5, 6])
    summary = json.loads(command(f"{TRAIN} --no-separate --validate new --json -").stdout)
    assert summary["cross_validation"]["rows"][0]["objects"]["count_bias"] == -0.5
    line = "eval new --model model.json --json -"
    (scored,) = json.loads(command(f"{line} -o out").stdout)["rows"]
    assert (scored["objects"]["found"], scored["objects"]["merged"]) == (2, 2)
    (again,) = json.loads(command("eval new --predictions out --json -").stdout)["rows"]
    arrays = (
        [np.array(Image.open(f"new/{e}/{n}.png")) for n in (5, 6)] for e in ("images", "masks")
    )
    for other in (
        again,
        summary["validation"]["rows"][0],
        api.evaluate(api.load_model("model.json"), *arrays),
    ):
        assert other["objects"] == scored["objects"]
    assert "objects" not in json.loads(command(f"{line} --prompt trimap").stdout)["rows"][0]


def test_eval_says_where_masks_may_number_objects(command):
    write_folder(Path("set"), "ab")
    assert "Object accuracy" not in command(f"{TRAIN} --prompt none").stdout
    save("new/images/a.png", pair()[0]), save("new/masks/a.png", pair()[1])
    assert "give --loss objects" in command("eval new --model model.json").stderr
    (scored,) = json.loads(command("eval new --model model.json --loss objects --json -").stdout)[
        "rows"
    ]
    assert scored["objects"]["true"] == 2
