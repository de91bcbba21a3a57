"""What a source format says survives each export that can hold it."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

from segcli.imaging.instances import Instance
from segcli.io.formats.coco_document import annotation
from segcli.io.labels.values import VOC_PALETTE
from tests.scenes import SHAPE, discs, load, save, scene, write

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
SQUARE = "0 0.1 0.2 0.5 0.2 0.5 0.8 0.1 0.8\n"


def outline(mask):
    return annotation(Instance.of(mask > 0), SHAPE)


def as_coco(command, data="set", options=""):
    command(f"export {data} --to coco -o out.json {options}")
    return json.loads(Path("out.json").read_text())


def pictures(*paths):
    for path in paths:
        save(f"set/{path}", scene().picture)


@pytest.fixture
def crowded(command):
    pictures("images/a.png", "images/b.png")
    document = {
        "images": [{"id": 42, "file_name": "a.png", "license": 3}, {"id": 7, "file_name": "b.png"}],
        "categories": [{"id": 3, "name": "car"}, {"id": 18, "name": "dog", "supercategory": "pet"}],
        "annotations": [
            outline(discs(1, 1)) | {"id": 5, "image_id": 42, "category_id": 18, "iscrowd": 1},
            outline(discs(0, 0, 1)) | {"id": 9, "image_id": 42, "category_id": 3},
        ],
    }
    write("set/annotations.json", json.dumps(document))
    return document


def test_coco_comes_back_with_its_ids_crowds_and_empty_pictures(command, crowded):
    found = as_coco(command)
    assert found["categories"] == crowded["categories"]
    assert found["annotations"] == crowded["annotations"]
    assert found["images"] == [each | {"width": 80, "height": 60} for each in crowded["images"]]


def test_a_crowd_stays_run_lengths_and_survives_labelme(command, crowded):
    command("export set --to labelme -o there")
    crowd, car = as_coco(command, "there", "--polygons")["annotations"]
    assert (crowd["iscrowd"], car["iscrowd"]) == (1, 0)
    assert crowd["segmentation"] == crowded["annotations"][0]["segmentation"]


@pytest.fixture
def partly(command):
    mask = discs(1, 2)
    mask[45:] = 255
    pictures("images/a.png"), save("set/masks/a.png", mask)
    write("set/classes.txt", "background\nfruit\nleaf")
    return mask


def test_void_is_a_crowd_of_each_class_in_coco_and_is_read_back(command, partly):
    as_coco(command)
    coco = COCO("out.json")
    crowds = coco.loadAnns(coco.getAnnIds(iscrowd=True))
    assert [each["category_id"] for each in crowds] == [1, 2]
    assert all(np.array_equal(coco.annToMask(each), partly == 255) for each in crowds)
    command("export --images set/images --masks out.json --to voc -o voc")
    assert np.array_equal(load("voc/SegmentationClass/a.png"), partly)


def test_yolo_is_not_given_void_as_background_unless_that_is_asked_for(command, partly):
    assert "--mixed background" in command("export set --to yolo -o out", status=1).stderr
    assert not Path("out/labels/a.txt").exists()
    command("export set --to yolo -o out --mixed background")
    assert len(Path("out/labels/a.txt").read_text().splitlines()) == 2


def voc_split():
    for name, split in {"a": "train", "b": "val"}.items():
        pictures(f"JPEGImages/{name}.jpg")
        save(f"set/SegmentationClass/{name}.png", discs(1), VOC_PALETTE)
        write(f"set/ImageSets/Segmentation/{split}.txt", f"{name}\r\n")
    return ""


def coco_split():
    for name, split in {"a": "train", "b": "val"}.items():
        pictures(f"images/{name}.jpg")
        document = {"images": [{"id": 1, "file_name": f"{name}.jpg"}], "annotations": []}
        write(f"set/annotations/instances_{split}2017.json", json.dumps(document))
    return ""


def yolo_lists():
    for name, split in {"a": "train", "b": "val"}.items():
        pictures(f"images/{name}.jpg"), write(f"set/labels/{name}.txt", SQUARE)
        write(f"set/{split}.txt", f"./images/{name}.jpg\n")
    write("set/data.yaml", "train: train.txt\nval: val.txt\nnames: [fruit]")
    return ""


def yolo_folders():
    for name, folder in {"a": "monday", "b": "friday"}.items():
        pictures(f"images/{folder}/{name}.jpg"), write(f"set/labels/{folder}/{name}.txt", SQUARE)
    write("set/data.yaml", "train: images/monday\nval: [images/friday]\nnames: [fruit]")
    return "--recursive"


@pytest.mark.parametrize("source", [voc_split, coco_split, yolo_lists, yolo_folders])
@pytest.mark.parametrize("through", [None, "voc", "labelme"])
def test_a_split_reaches_yolo(command, source, through):
    data = f"set {source()}"
    if through:
        command(f"export {data} --to {through} -o between")
        data = data.replace("set", "between")
    command(f"export {data} --to yolo -o out")
    splits = yaml.safe_load(Path("out/data.yaml").read_text())
    for split, name in {"train": "a", "val": "b"}.items():
        assert [each.stem for each in Path("out", splits[split]).rglob("*.jpg")] == [name]


def test_a_split_survives_coco(command):
    voc_split()
    assert [each["split"] for each in as_coco(command)["images"]] == ["train", "val"]
    command("export --images set/JPEGImages --masks out.json --to voc -o voc")
    assert Path("voc/ImageSets/Segmentation/val.txt").read_text() == "b\n"


def test_a_yolo_picture_without_a_file_has_no_object_unless_most_lack_one(command):
    pictures("images/a.png", "images/b.png"), write("set/labels/a.txt", SQUARE)
    found = as_coco(command)
    assert (len(found["images"]), len(found["annotations"])) == (2, 1)
    pictures("images/c.png")
    assert "c.png: found no mask" in command("export set --to coco -o out.json", status=1).stderr


@pytest.mark.parametrize("background", ["background:0,0,0::\n", "Sound:0,0,0::\n", ""])
def test_cvats_background_may_be_listed_anywhere(command, background):
    pictures("JPEGImages/a.jpg")
    write("set/labelmap.txt", f"Crack:250,50,83::\nRust:61,245,61::\n{background}")
    colours = np.array([(0, 0, 0), (250, 50, 83), (61, 245, 61)], np.uint8)
    save("set/SegmentationClass/a.png", colours[discs(1, 2)])
    found = as_coco(command)
    assert [each["name"] for each in found["categories"]] == ["Crack", "Rust"]
    assert [each["area"] for each in found["annotations"]] == [discs(1).sum()] * 2


@pytest.mark.parametrize(
    ("kind", "points", "size"),
    [("line", [[10, 30], [50, 30]], [41, 10]), ("point", [[30, 30]], [11, 11])],
)
def test_labelmes_lines_and_points_have_the_width_that_it_draws(command, kind, points, size):
    pictures("a.png")
    shape = {"label": "crack", "shape_type": kind, "points": points}
    write("set/a.json", json.dumps({"shapes": [shape]}))
    assert as_coco(command)["annotations"][0]["bbox"][2:] == size


@pytest.mark.parametrize(
    ("to", "ending", "copy"),
    [("voc", "tif", "JPEGImages/{}.jpg"), ("yolo", "pgm", "images/{}.png")],
)
def test_a_blank_deep_field_stays_darker_than_a_full_one(command, to, ending, copy):
    noise = np.random.default_rng(0).integers(280, 320, SHAPE).astype(np.uint16)
    for name, mask in {"blank": discs(), "full": discs(255, 255)}.items():
        save(f"set/images/{name}.{ending}", noise + 3 * mask.astype(np.uint16))
        save(f"set/masks/{name}.png", mask)
    command(f"export set --to {to} -o out")
    blank, full = (load(f"out/{copy.format(name)}") for name in ("blank", "full"))
    assert blank.max() < 25 and full.max() > 240 and abs(int(blank[0, 0, 0]) - full[0, 0, 0]) < 8


def zigzag(count):
    return [[number % 80, 60 * (number % 2)] for number in range(count)]


def coco_with(segmentation=None, categories=1):
    listed = [{"id": number, "name": str(number)} for number in range(categories)]
    shapes = [{"image_id": 1, "category_id": 0, "segmentation": segmentation}]
    document = {"images": [{"id": 1, "file_name": "a.png"}], "categories": listed}
    return {"annotations.json": json.dumps(document | {"annotations": shapes})}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"labels/a.txt": "0" + " 123" * 200 + " cat"}, "line 1: expected a class number"),
        ({"labels/a.txt": "0" + " 0.5 0 0.6 1" * 5000}, "far too long"),
        ({"labels/a.txt": "99999" + SQUARE[1:]}, "over the limit of 15,000"),
        ({"labels/a.txt": SQUARE, "classes.txt": "a\n" * 50_000}, "over the limit of 15,000"),
        ({"labels/a.txt": SQUARE, "classes.txt": "background\na\nb"}, "starts with the background"),
        (coco_with([np.ravel(zigzag(5000)).tolist()]), "far too long"),
        (coco_with({"size": SHAPE, "counts": "o" * 9000}), "fits no picture"),
        (coco_with({"size": SHAPE, "counts": "0" * 90_000}), "far more run lengths"),
        (coco_with([[0, 0, 9, 0, 9, 9]], categories=20_000), "over the limit of 15,000"),
        ({"images/a.json": json.dumps({"shapes": [{"points": zigzag(5000)}]})}, "far too long"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_labels_past_a_limit_are_refused(command, files, cause):
    pictures("images/a.png")
    for name, text in files.items():
        write(f"set/{name}", text)
    assert cause in command("export set --to coco -o out.json", status=1).stderr


def test_objects_that_cover_a_picture_countless_times_are_refused(command):
    save("set/images/a.png", np.zeros((1000, 2000), np.uint8))
    write("set/annotations.json", *coco_with([[0, 0, 2000, 0, 0, 1000]] * 600).values())
    assert "a billion pixels" in command("export set --to coco -o out.json", status=1).stderr
