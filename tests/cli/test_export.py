import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

from segcli.imaging.instances import number_map
from segcli.io.layout.sources import Sources
from tests.loading import to_export
from tests.scenes import (
    CLASSES,
    PAIR_BOXES,
    SHAPE,
    load,
    pair,
    save,
    save_turned,
    scene,
    snapshot,
    write,
    write_gardens,
    yolo_line,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def read_back(data, masks, shape, **options):
    """The example, and its objects' labels and pixels in a fixed order."""
    (found,) = to_export(Sources(Path(data), masks=Path(masks), **options)).examples
    objects = [each for each in found.draw_shapes(shape) if each.area and each.label[0] != "_"]
    return found, sorted(
        (each.label, number_map([each], shape).astype(bool).tolist()) for each in objects
    )


@pytest.fixture
def detected(command):
    """Two discs that touch, as a YOLO set with one class unused, and their predicted mask."""
    save("set/images/a.png", pair()[0]), write("set/data.yaml", "names: [plum, lime, fig]")
    write("set/labels/a.txt", yolo_line(2, PAIR_BOXES[0]) + yolo_line(0, PAIR_BOXES[1]))
    command("predict set -o set/masks")


@pytest.mark.parametrize("lost", ["nothing", "the boxes", "the record"])
def test_each_box_stays_one_object_with_its_class(command, detected, lost):
    mask = load("set/masks/a.png")
    if lost == "the boxes":
        shutil.rmtree("set/labels"), Path("set/data.yaml").unlink()
    elif lost == "the record":
        save("set/masks/a.png", mask)
    command("export set --to coco -o out")
    (fig, left), (plum, right) = read_back("set", "out", SHAPE)[1]
    assert (fig, plum) == ("fig", "plum") and (np.add(left, right, dtype=int) == (mask > 0)).all()
    assert (np.add(left, np.multiply(right, 2)) != pair()[1]).sum() < 30


def test_yolo_keeps_the_classes_numbers(command, detected):
    command("export set --to yolo -o out")
    assert [line[0] for line in Path("out/labels/a.txt").read_text().splitlines()] == ["2", "0"]
    names = {0: "plum", 1: "lime", 2: "fig"}
    assert yaml.safe_load(Path("out/data.yaml").read_text()) == {
        "train": "images",
        "val": "images",
        "names": names,
    }
    assert Path("out/images/a.png").read_bytes() == Path("set/images/a.png").read_bytes()


@pytest.mark.parametrize("polygons", ["", "--polygons"])
def test_pycocotools_reads_it(command, polygons):
    write_gardens(Path("set"), range(3))
    command(f"export set --to coco -o set.json {polygons}")
    coco = COCO("set.json")
    assert [each["name"] for each in coco.cats.values()] == [*CLASSES[1:]]
    for number, image in coco.imgs.items():
        masks = [(each, coco.annToMask(each)) for each in coco.imgToAnns[number]]
        labels = sum(each["category_id"] * mask for each, mask in masks)
        assert (labels == load(f"set/masks/{image['file_name']}")).all()
        assert all(each["area"] == mask.sum() for each, mask in masks)
        assert all(isinstance(each["segmentation"], list) == bool(polygons) for each, _ in masks)


def test_voc_has_upright_jpegs_and_boxes_from_one(command):
    save_turned("set/images/a.jpg", scene().picture), save("set/masks/a.png", scene().mask)
    command("export set --to voc -o out")
    assert Image.open("out/JPEGImages/a.jpg").size == (80, 60)
    box = ElementTree.parse("out/Annotations/a.xml").find("object/bndbox")
    assert {each.tag: each.text for each in box} == {
        "xmin": "22",
        "ymin": "14",
        "xmax": "52",
        "ymax": "44",
    }
    assert Path("out/ImageSets/Segmentation/train.txt").read_text() == "a\n"


def test_voc_numbers_hundreds_of_objects(command):
    dots = (np.indices(SHAPE) % 3 == 0).all(axis=0)
    save("set/images/a.png", scene().picture), save("set/masks/a.png", dots * np.uint8(255))
    assert "16-bit" in command("export set --to voc -o out").stderr
    assert (
        len(read_back("set", "out", SHAPE)[1]) == load("out/SegmentationObject/a.png").max() == 540
    )


def test_one_format_turns_into_another(command, detected):
    command("export set --to voc -o voc"), command("export voc --to labelme -o labelme")
    command("export labelme --to yolo -o again"), command("export set --to yolo -o direct")
    lines = (
        sorted(Path(each, "labels/a.txt").read_text().splitlines()) for each in ("again", "direct")
    )
    assert next(lines) == next(lines)


def test_labelme_files_may_go_beside_the_pictures(command, folder):
    before = snapshot(folder)
    command(f"export {folder} --to labelme -o {folder}/images")
    assert sorted(each.name for each in snapshot(folder).keys() - before) == [
        "a.json",
        "b.json",
        "c.json",
    ]


def test_a_bad_mask_costs_only_its_picture(command, folder):
    write(folder / "masks/b.png", "broken")
    said = command(f"export {folder} --to coco -o out.json", status=1).stderr
    assert "b.png" in said and "2 exported, 1 failed" in said
    assert [each["file_name"] for each in COCO("out.json").imgs.values()] == ["a.png", "c.png"]


def test_workers_give_the_same_files(segcli, command, folder):
    (
        command(f"export {folder} --to voc -o one"),
        segcli("export", folder, "--to", "voc", "-o", "two", "--jobs", 2),
    )
    assert sorted(snapshot(Path("one")).values()) == sorted(snapshot(Path("two")).values())


def test_boxes_beside_the_pictures_still_name_a_mask_that_was_touched_up(command):
    save("set/a.png", pair()[0]), write("set/classes.txt", "fig\nfig\nplum")
    write("set/a.txt", yolo_line(2, PAIR_BOXES[0]) + yolo_line(1, PAIR_BOXES[1]))
    command("predict set -o set/masks"), save("set/masks/a.png", load("set/masks/a.png"))
    command("export set --to yolo -o out")
    assert [line[0] for line in Path("out/labels/a.txt").read_text().splitlines()] == ["2", "1"]
