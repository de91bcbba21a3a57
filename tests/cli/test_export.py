import json
import shutil
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools.coco import COCO

from segcli.imaging.instances import components_of, number_map
from segcli.io.datasets.dataset import load_labelled
from segcli.io.datasets.sources import Sources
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
each_format = pytest.mark.parametrize("to", ["coco", "coco --polygons", "yolo", "labelme", "voc"])
thoroughly = settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
# A ring round an island, single pixels, and two objects that touch.
AWKWARD = np.array(
    [[int(c) for c in row] for row in ["11111002", "10001200", "10301220", "10001000", "11111003"]],
    np.uint8,
)
maps = arrays(np.uint8, (7, 9), elements=st.integers(0, 3), fill=st.nothing())


def read_back(data, masks, shape, **options):
    """The example, and its objects' labels and pixels in a fixed order."""
    (found,) = load_labelled(Sources(Path(data), masks=Path(masks), **options)).examples
    objects = [each for each in found.draw_shapes(shape) if each.area and each.label[0] != "_"]
    return found, sorted(
        (each.label, number_map([each], shape).astype(bool).tolist()) for each in objects
    )


@each_format
@thoroughly
@given(labels=maps)
@example(labels=AWKWARD)
@example(labels=np.zeros((1, 1), np.uint8))
def test_classes_and_their_islands_come_back(command, to, labels):
    root, names = Path(tempfile.mkdtemp(dir=".")), ["ground", "no", "<a & 'b'>: é", "007"]
    save(root / "images/a.png", np.zeros((*labels.shape, 3), np.uint8) + 9)
    save(root / "masks/a.png", labels), write(root / "list", "\n".join(names))
    command(f"export {root} --classes {root}/list --to {to} -o {root}/out")
    found, objects = read_back(root, root / "out", labels.shape, classes=f"{root}/list")
    assert (found.class_map(labels.shape) == labels).all()
    components = ((names[n], each) for n in (1, 2, 3) for each in components_of(labels == n))
    assert objects == sorted(
        (name, (number_map([each], labels.shape) > 0).tolist()) for name, each in components
    )


@each_format
@thoroughly
@given(numbers=maps.filter(lambda each: len(np.unique(each)) == 4))
@example(numbers=AWKWARD)
def test_numbered_objects_come_back_whole_and_apart(command, to, numbers):
    root = Path(tempfile.mkdtemp(dir="."))
    save(root / "images/a.png", np.zeros((*numbers.shape, 3), np.uint8) + 9)
    save(root / "masks/a.png", numbers.astype(np.uint16))
    command(f"export {root} --to {to} -o {root}/out")
    _, objects = read_back(root, root / "out", numbers.shape)
    assert objects == sorted(("object", (numbers == n).tolist()) for n in (1, 2, 3))


@pytest.fixture
def detected(command):
    """Two discs that touch, as a YOLO set with one class unused, and their predicted mask."""
    save("set/images/a.png", pair()[0]), write("set/data.yaml", "names: [plum, lime, fig]")
    write("set/labels/a.txt", yolo_line(2, PAIR_BOXES[0]) + yolo_line(0, PAIR_BOXES[1]))
    command("predict set -o set/masks")


@each_format
@pytest.mark.parametrize("lost", ["nothing", "the boxes", "the record"])
def test_each_box_stays_one_object_with_its_class(command, detected, to, lost):
    mask = load("set/masks/a.png")
    if lost == "the boxes":
        shutil.rmtree("set/labels"), Path("set/data.yaml").unlink()
    elif lost == "the record":
        save("set/masks/a.png", mask)
    command(f"export set --to {to} -o out")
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


@each_format
def test_eval_and_train_take_an_export_as_the_masks(command, to):
    write_gardens(Path("set"), range(3))
    command(f"export set --to {to} -o out")
    said = command("eval set --masks out --predictions set/masks --prompt none --json -").stdout
    assert json.loads(said)["rows"][0]["iou"] == dict.fromkeys(CLASSES, 1.0)
    if to == "yolo":
        command("train out --prompt none --quick --iterations 2")
        assert command("predict out --model model.json --objects o.csv")
        assert ",berry," in Path("o.csv").read_text()


@pytest.mark.parametrize("to", ["labelme", "voc"])
def test_void_survives_where_the_format_has_it(command, to):
    (
        save("set/images/a.png", scene().picture),
        save(
            "set/masks/a.png",
            np.where(scene().mask, 255, 128 * (scene().trimap == 128)).astype(np.uint8),
        ),
    )
    command(f"export set --to {to} -o out")
    assert (read_back("set", "out", SHAPE)[0].truth(SHAPE) == load("set/masks/a.png")).all()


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
