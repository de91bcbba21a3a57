import shutil
from pathlib import Path

import pytest

from segcli.errors import InputError
from segcli.io.layout.folders import Pictures
from segcli.io.layout.sources import Sources
from segcli.warnings import collecting
from tests.loading import to_cut, to_score
from tests.scenes import SHAPE, save, scene


@pytest.fixture
def used(tmp_path):
    """Which of a table's rows serve `007.png` in some folder."""

    def rows(folder, *names):
        save(tmp_path / folder / "007.png", scene().picture)
        table = tmp_path / "boxes.csv"
        table.write_text("\n".join(f"{name},{x},6,62,52" for x, name in enumerate(names)))
        dataset = to_cut(Sources(images=tmp_path / folder, boxes=table))
        return [
            names[box.x0] for example in dataset.examples for box in example.prompt(SHAPE).boxes
        ]

    return rows


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("val", "7"),
        ("val", "7.0"),
        ("val", "./007.JPG"),
        ("val", "images/007.png"),
        ("val", r"C:\photos\007.png"),
        ("val", "%30%30%37.png"),
        ("val/images", "data/Val/007.png"),
        ("images/val", r"images\val\007.png"),
        ("val", "/home/ana/old/val/007.png"),
        ("val", "/data/local-files/?d=val/007.png"),
    ],
)
def test_names_that_mean_the_picture(used, folder, name):
    with collecting() as warnings:
        assert used(folder, name) == [name] and not warnings


@pytest.mark.parametrize(
    "name",
    [r"C:\Users\ana\cats\007.png", "../../media/upload/1/3fa85f64-007.png", "s3://cats/007.png"],
)
def test_a_path_from_elsewhere_is_used_with_a_warning(used, name):
    with collecting() as warnings:
        assert used("val", name) == [name] and len(warnings) == 1


@pytest.mark.parametrize(
    ("folder", "own", "other"),
    [
        ("val", "val/007.png", "train/007.png"),
        ("val", "007.png", "interval/007.png"),
        ("val/images", "val/images/007.png", "train/images/007.png"),
        ("val/cats", "val/cats/007.png", "train/cats/007.png"),
        ("day2", r"day2\007", r"day1\007"),
        ("val2017", r"D:\coco\val2017\007.png", r"D:\coco\train2017\007.png"),
    ],
)
def test_the_same_name_in_another_folder_is_another_picture(used, folder, own, other):
    assert used(folder, other, own) == [own] and used(folder, other) == []


def test_one_folder_may_have_been_copied_into_images(used):
    with collecting() as warnings:
        assert used("images", "frames/007.png") == ["frames/007.png"] and len(warnings) == 1
    assert used("images", "frames/007.png", "stills/008.png") == []
    assert used("images", "train/007.png") == used("day2/images", "day1/images/007.png") == []


def test_of_paths_from_elsewhere_the_closest_is_taken(used):
    assert used("day2", "/old/day1/007.png", "/old/day2/007.png") == ["/old/day2/007.png"]
    assert used("day2", "/old/day1/007.png", "/old/day2/008.png") == []
    with pytest.raises(InputError, match="both match one picture"):
        used("day3", "/old/day1/007.png", "/old/day2/007.png")


def test_a_file_that_is_really_there_settles_it(used, tmp_path):
    save(tmp_path / "images/007.png", scene().picture)
    assert used("copied", "images/007.png") == ["images/007.png"]
    save(tmp_path / "images/007.png", scene(1).picture)
    assert used("copied", "images/007.png") == []


@pytest.mark.parametrize("on_disk", ["pêche 1", "pe\u0302che 1", "p\udcc3\udcaache 1"])
def test_a_name_is_found_however_it_is_encoded(on_disk):
    assert Pictures([Path(f"{on_disk}.png")]).called("Pêche\xa01.png") == [on_disk]


def test_folders_count_in_a_split_too(folder):
    val = shutil.copytree(folder, folder.parent / "val")
    (val / "split.txt").write_text("val/images/a.png\ntrain/images/b.png", "utf-16")
    with pytest.raises(InputError, match=r"no picture is called train/images/b\.png$"):
        to_score(Sources(val, split=str(val / "split.txt")))
