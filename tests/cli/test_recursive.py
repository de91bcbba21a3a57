import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.scenes import (
    PAIR_BOXES,
    load,
    pair,
    save,
    scene,
    write,
    write_folder,
    write_gardens,
    yolo_line,
)

SIDES = {"train": 1, "val": 2}  # the disc that is boxed in each folder's a.png


def disc_in(path):
    return np.bincount(pair()[1][load(path) > 0]).argmax()


def files(folder):
    return sorted(each.relative_to(folder).as_posix() for each in Path(folder).rglob("*.*"))


@pytest.fixture
def nested(command):
    for split, disc in SIDES.items():
        save(f"images/{split}/a.png", pair()[0])
        write(f"labels/{split}/a.txt", yolo_line(0, PAIR_BOXES[disc - 1]))
    return lambda line, status=0: command(f"predict --recursive {line}", status)


def test_pictures_of_one_name_stay_apart_from_boxes_to_export(nested, command):
    nested("images --box labels -o masks --objects o.csv --coco c.json --overlay shown")
    assert {split: disc_in(f"masks/{split}/a.png") for split in SIDES} == SIDES
    assert files("shown") == ["train/a.png", "val/a.png"]
    assert [line.split(",")[0] for line in Path("o.csv").read_text().split()[1:]] == [
        "train/a",
        "val/a",
    ]
    assert [
        each["file_name"] for each in json.loads(Path("c.json").read_text())["images"]
    ] == files("shown")

    assert "validates" not in command("export . --recursive --to yolo -o out").stderr
    assert files("out") == [
        "data.yaml",
        *(f"{p}/{s}/a.{e}" for p, e in (("images", "png"), ("labels", "txt")) for s in SIDES),
        "segcli-predictions.json",
    ]
    assert yaml.safe_load(Path("out/data.yaml").read_text())["val"] == "images/val"


@pytest.mark.parametrize("to", ["coco", "yolo", "labelme", "voc"])
def test_nested_exports_are_read_back(nested, command, to):
    nested(". -o masks")
    for mask in Path("masks").rglob("*.png"):  # as a person's, since predictions are not scored
        save(mask, load(mask))
    command(f"export . --recursive --to {to} -o out")
    said = command(
        "eval --images images --masks out --predictions masks --recursive --json -"
    ).stdout
    assert json.loads(said)["rows"][0]["pascal"] == 0


def test_folders_of_splits_with_their_own_images_and_labels(command):
    for split, disc in SIDES.items():
        save(f"set/{split}/images/a.png", pair()[0])
        write(f"set/{split}/labels/a.txt", yolo_line(0, PAIR_BOXES[disc - 1]))
    write("set/data.yaml", "names: [plum]")
    said = command("predict set --recursive -o masks").stderr
    assert "Warning" not in said
    assert {split: disc_in(f"masks/{split}/images/a.png") for split in SIDES} == SIDES
    command("export set --masks masks --recursive --to yolo -o out")
    assert (
        files("out/labels") == ["train/a.txt", "val/a.txt"]
        and "plum" in Path("out/data.yaml").read_text()
    )


def test_data_folders_in_a_folder(command):
    write_folder(Path("all/monday"), "ab"), write_folder(Path("all/tuesday"), "a")
    result = command("eval all --recursive --model paper --json - -o masks")
    assert json.loads(result.stdout)["prompt"] == "trimap" and result.stderr.count("Warning") == 1
    assert files("masks") == ["monday/images/a.png", "monday/images/b.png", "tuesday/images/a.png"]
    command("train all --recursive --features paper --iterations 1")


def test_a_table_must_say_which_folder_it_means(nested):
    rows = [",".join(map(str, box)) for box in PAIR_BOXES]
    write("boxes.csv", f"images/train/a.png,{rows[0]}\nval\\a.png,{rows[1]}")
    nested("images --box boxes.csv -o masks")
    assert {split: disc_in(f"masks/{split}/a.png") for split in SIDES} == SIDES
    write("boxes.csv", f"a.png,{rows[0]}")
    assert nested("images --box boxes.csv -o other", status=1).stderr.count("right folder") == 2


def test_a_yolo_picture_with_no_labels_shows_no_object(nested, command):
    save("images/val/empty.png", scene().picture), write("labels/val/empty.txt", "")
    save("images/val/missing.png", scene().picture)
    said = nested("images --box labels -o masks --objects o.csv --coco c.json").stderr
    assert "missing.png: has no file of labels" in said and "empty.png" not in said
    assert not load("masks/val/empty.png").any() and not load("masks/val/missing.png").any()
    coco = json.loads(Path("c.json").read_text())
    assert (len(coco["images"]), len(coco["annotations"])) == (4, 2)
    nested(". -o masks"), command("export . --recursive --to yolo -o out")
    assert yaml.safe_load(Path("out/data.yaml").read_text())["names"] == {0: "0"}
    assert Path("out/labels/val/missing.txt").read_text() == ""


def test_results_below_the_pictures_are_not_taken_for_pictures(nested):
    Path("images/loop").symlink_to(".")
    for _ in range(2):
        nested("images --box labels -o images/out")
        assert files("images/out") == ["train/a.png", "val/a.png"]
    assert "holds inputs" in nested("images --box labels -o images/val", status=1).stderr


def test_without_the_flag_it_is_suggested(nested, command):
    said = command("predict images --box labels -o masks", status=1).stderr
    assert "holds no picture; --recursive looks in its folders" in said


def test_a_folder_called_data_is_one_among_others(command):
    for name in ("monday", "data"):
        save(f"plates/{name}/a.png", scene().picture)
    command("predict plates --recursive --box 14,6,62,52 --model paper -o masks")
    assert files("masks") == ["data/a.png", "monday/a.png"]
    save("plates/masks/a.png", scene().mask)
    assert (
        "plates/monday: passed over" in command("export plates --recursive --to coco -o c").stderr
    )


def test_each_split_may_have_its_own_coco_file(command):
    names = [{"id": 0, "name": "project"}, {"id": 1, "name": "plum", "supercategory": "project"}]
    for split, side in SIDES.items():
        save(f"set/{split}/a.png", scene().picture)
        square = {"image_id": 0, "category_id": 1, "segmentation": [[0, 0, side, 0, side, 5, 0, 5]]}
        document = {"images": [{"id": 0, "file_name": "a.png"}], "annotations": [square]}
        write(f"set/{split}/_annotations.coco.json", json.dumps(document | {"categories": names}))
    command("export set --recursive --to coco -o all.json")
    coco = json.loads(Path("all.json").read_text())
    assert [each["area"] for each in coco["annotations"]] == [5, 10]
    assert coco["categories"] == names


def test_data_folders_side_by_side_must_agree_on_their_classes(command):
    write_gardens(Path("all/train"), [0]), write_gardens(Path("all/extra"), [0])
    command("export all --recursive --to yolo -o out")
    listed = yaml.safe_load(Path("out/data.yaml").read_text())
    assert listed["names"] == {0: "berry", 1: "leaf"}
    assert listed["train"] == ["images/extra", "images/train"]
    write("all/extra/classes.txt", "ground\nleaf\nberry")
    assert (
        "classes.txt differ" in command("export all --recursive --to yolo -o out", status=1).stderr
    )


def test_what_an_earlier_export_left_is_pointed_out(command):
    write_gardens(Path("all/train"), [0, 1])
    command("export all --recursive --to yolo -o out")
    Path("all/train/images/1.png").unlink()
    said = command("export all --recursive --to yolo -o out").stderr
    assert "out/images/train/1.png, out/labels/train/1.txt: lies among the exported" in said
