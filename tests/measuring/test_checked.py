"""`measure --checked`: which masks are a sample, and what the page says."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.instruments import balls, lit, save_map, table
from tests.scenes import garden, save, write_gardens


def check(truths, names, change=np.asarray):
    for name in names:
        save(f"checked/{name}.png", change(truths[name]))


def test_a_sample_corrects_the_totals(command, measure, wells):
    check(wells, [*wells][::3])
    found, true = measure("set --checked checked"), sum(map(np.max, wells.values()))
    count, area = (found["quantities"][name] for name in ("count", "area"))
    assert (found["checked"], found["needed"], count["predicted"]) == (14, 0, true - 40)
    assert count["low"] < true < count["high"] and count["estimate"] == pytest.approx(true)
    assert area["predicted"] < area["low"] < np.count_nonzero([*wells.values()]) < area["high"]
    said = command("measure set --checked checked").stdout
    assert "about 14 more pictures would halve" in said and "only if the checked pictures" in said


def test_too_few_give_a_line_and_no_interval(command, measure, wells):
    check(wells, [*wells][:4])
    assert measure("set --checked checked")["quantities"]["count"]["low"] is None
    assert "10 checked pictures: 6 more" in command("measure set --checked checked").stdout


def test_a_folder_that_checks_nothing_is_refused(command, wells):
    save("checked/other.png", wells["w00"])
    assert "holds no mask that is named" in command("measure set --checked checked", 1).stderr
    command("measure set --checked nowhere", status=1)


def test_masks_that_merge_touching_objects_correct_only_the_area(command, measure):
    truths = {str(seed): balls(seed, count=7, apart=1.6) for seed in range(12)}
    for name, true in truths.items():
        save(f"set/images/{name}.png", lit(true)), save(f"set/masks/{name}.png", true)
    check(truths, [*truths][:10], lambda true: np.uint8(255) * (true > 0))
    found = measure("set --checked checked")
    assert found["quantities"]["count"]["estimate"] is None and found["quantities"]["area"]["low"]
    assert "do not tell touching objects apart" in found["warnings"][0]


def test_a_partly_labelled_mask_is_no_check(command, wells):
    check(wells, [*wells][:12])
    check(wells, ["w20"], lambda true: np.where(true, true, 65535).astype(np.uint16))
    assert "a checked mask must be whole" in command("measure set --checked checked", 1).stderr


def test_a_partly_labelled_mask_of_a_large_picture_is_no_check(command, make_all_large):
    mask = np.uint8(255) * (balls(3, (150, 220), 40) > 0)
    save_map("set/images/a.tif", lit(mask)), save_map("set/masks/a.tif", mask)
    mask[130:] = 128
    save_map("checked/a.tif", mask, nodata=128), make_all_large()
    assert "a checked mask must be whole" in command("measure set --checked checked", 1).stderr


def test_classes_are_matched_by_name(command, measure):
    write_gardens(Path("set"), range(3))
    first, berry, leaf = Path("set/classes.txt").read_text().split()
    for seed in range(3):
        save(f"checked/masks/{seed}.png", np.uint8([0, 2, 1])[garden(seed)[1]])
    Path("checked/classes.txt").write_text(f"{first}\n{leaf}\n{berry}")
    areas = [each["area"] for each in measure("set --checked checked")["classes"].values()]
    assert all(each["predicted"] == each["estimate"] for each in areas) and areas[0] != areas[1]
    Path("checked/classes.txt").write_text(f"{first}\n{leaf}\nstone")
    assert "it holds stone" in command("measure set --checked checked", status=1).stderr


def test_what_the_model_learned_from_is_known_under_any_name(command, measure, wells, grey_model):
    shutil.rmtree("set/masks")
    wells["taught"] = balls(1, count=7)
    save("set/images/taught.png", lit(wells["taught"], 1))
    command("predict set --model m.json -o set/masks")
    check(wells, [*wells][-11:])
    found = measure("set --checked checked")
    assert (found["checked"], found["known"]) == (10, 1) and "taught" in found["warnings"][0]


def test_the_worst_masks_and_predictions_are_no_sample(command, measure, wells, grey_model):
    shutil.rmtree("set/masks")
    command("predict set --model m.json -o set/masks --pictures p.csv")
    rows = sorted(table("p.csv"), key=lambda row: -float(row["expected_loss"]))
    check(wells, [row["name"] for row in rows[:12]])
    found = measure("set --checked checked")
    assert (found["checked"], found["known"]) == (0, 12) and "looked worst" in found["warnings"][0]
    found = measure("set --checked set/masks")
    assert found["checked"] == found["known"] == 0 and "is a prediction" in found["warnings"][0]


def test_the_page_stands_alone_and_keeps_names_as_text(command, wells):
    name = "<b>&w"
    for part in ("images", "masks"):
        Path(f"set/{part}/w00.png").rename(f"set/{part}/{name}.png")
    wells[name] = wells.pop("w00")
    check(wells, sorted(wells)[::3])
    command("measure set --checked checked --html a.html --pixel-size 0.5um")
    command("measure set --checked checked --html b.html --pixel-size 0.5um")
    page = Path("a.html").read_text("utf-8")
    assert page == Path("b.html").read_text("utf-8") and "&lt;b&gt;&amp;w" in page
    assert not re.search(r"<b>|<script|href|https?:|src=\"(?!data:)", page)
    assert (page.count("image/svg+xml"), page.count("image/jpeg")) == (4, 8)
    assert "Area (µm²)" in page and "14 of the 40 pictures, taken to be a random sample" in page
