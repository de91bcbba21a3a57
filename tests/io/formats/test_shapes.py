"""Other tools' files as true masks."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest

from segcli.errors import InputError
from segcli.io.images.encoding import png
from segcli.io.labels.values import VOC_PALETTE
from segcli.io.layout.sources import Sources
from tests.loading import to_score
from tests.scenes import SHAPE, save, scene, write

pytestmark = pytest.mark.usefixtures("warnings")
SQUARE = [10, 10, 30, 10, 30, 20, 10, 20]


@pytest.fixture
def read(tmp_path, monkeypatch):
    (tmp_path / "set").mkdir()
    monkeypatch.chdir(tmp_path / "set")
    save("images/a.png", scene().picture)

    def classes(masks=None, **options):
        sources = Sources(Path(), masks=masks and Path(masks), **options)
        dataset = to_score(sources, "none")
        return dataset.classes.names, dataset.examples[0].class_map(SHAPE)

    return classes


def coco(*annotations, names=("cell", "nucleus")):
    document = {
        "images": [{"id": 1, "file_name": "a.png", "width": 80, "height": 60}],
        "categories": [{"id": 10 * n, "name": name} for n, name in enumerate(names, 1)],
        "annotations": [{"image_id": 1, "category_id": 10} | each for each in annotations],
    }
    return write("annotations.json", json.dumps(document))


def labelme(*shapes):
    keys = ("label", "shape_type", "points", "mask")
    document = {"shapes": [dict(zip(keys, each, strict=False)) for each in shapes]}
    write("images/a.json", json.dumps(document | {"imagePath": "a.png"}))


def test_coco_puts_the_smaller_object_on_top(read):
    inner = {"segmentation": [[12, 12, 14, 12, 14, 14, 12, 14]], "category_id": 20}
    crowd = {"segmentation": {"size": [60, 80], "counts": [0, 5.0, 4795]}, "iscrowd": 1}
    ignored = {"segmentation": [[50, 50, 53, 50, 53, 51, 50, 51]], "ignore": 1}
    names, labels = read(coco(inner, {"segmentation": [SQUARE]}, crowd, ignored))
    assert names == ("background", "cell", "nucleus")
    assert np.bincount(labels.ravel())[[1, 2, 255]].tolist() == [196 + 5, 4, 3]
    assert labels[:5, 0].all() and labels[10:20, 10:30].all()


def test_one_class_is_just_the_object(read):
    coco({"segmentation": [SQUARE]}, names=["horse"])
    names, labels = read()
    assert names == () and labels.sum() == 200


@pytest.mark.parametrize(
    ("listed", "names"),
    [
        ("sky\nnucleus\ncell", ("sky", "nucleus", "cell")),
        ("nucleus\ncell", ("background", "cell", "nucleus")),
    ],
)
def test_a_list_of_classes_gives_their_order_if_it_has_a_background(read, listed, names):
    coco({"segmentation": [SQUARE]}), write("classes.txt", listed)
    found, labels = read()
    assert found == names and labels.max() == names.index("cell")


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"bbox": [1, 1, 5, 5], "segmentation": []}, "annotation 1: it is a box with no outline"),
        ({"segmentation": [[1, 2, 3]]}, "annotation 1: its points are not pairs"),
        ({"segmentation": [[0, 0, 1e300, 0, 5, 5]]}, "nowhere near"),
        ({"segmentation": {"size": [60, 80], "counts": [0, 10**12]}}, "do not add up"),
        ({"segmentation": {"size": [60, 80], "counts": "~~~"}}, "do not add up"),
        ({"segmentation": {"size": [80, 60], "counts": [4800]}}, "of the picture's size"),
        ({"segmentation": [SQUARE], "category_id": 20}, "it holds nucleus, which --classes does"),
    ],
)
def test_bad_annotations_name_their_cause(read, annotation, cause):
    with pytest.raises(InputError, match=cause):
        read(coco(annotation), classes="background,cell")


def test_labelme_draws_each_shape_over_those_before(read):
    patch = base64.b64encode(png(np.eye(3, dtype=np.uint8))).decode()
    labelme(
        ("leaf ", "rectangle", [[29, 19], [10, 10]]),
        ("_background_", "polygon", [[12, 12], [13, 12], [13, 13], [12, 13]]),
        ("berry", "circle", [[50, 30], [50, 35]]),
        ("__ignore__", "mask", [[70, 50], [72, 52]], patch),
    )
    names, labels = read()
    assert names == ("background", "berry", "leaf")
    assert (labels == 2).sum() == 196 and abs((labels == 1).sum() - np.pi * 5.5**2) < 5
    assert np.argwhere(labels == 255).tolist() == [[50, 70], [51, 71], [52, 72]]


@pytest.mark.parametrize("masks", [None, "labels", "data.yaml", "."])
def test_yolo_polygons(read, masks):
    (
        write("labels/a.txt", "1 0.25 0.5 0.75 0.5 0.75 1 0.25 1\n"),
        write("data.yaml", "names: [a, b]"),
    )
    names, labels = read(masks)
    assert names == ("background", "a", "b") and (labels[30:, 20:60] == 2).all()
    assert np.count_nonzero(labels) == 1200


def test_yolo_boxes_are_no_masks(read):
    write("labels/a.txt", "0 0.5 0.5 0.2 0.2")
    with pytest.raises(InputError, match="line 1: it is a box with no outline"):
        read()


def test_voc_has_its_own_twenty_classes(read):
    labels = np.where(scene().trimap == 128, 255, 15 * (scene().mask > 0)).astype(np.uint8)
    save("SegmentationClass/a.png", labels, VOC_PALETTE), write("Annotations/a.xml", "")
    for masks in (None, "Annotations"):
        names, found = read(masks)
        assert names[15] == "person" and (found == labels).all()
    assert read("SegmentationClass")[0] == ()  # plain masks, as in any folder


def test_cvats_label_map_names_colours(read):
    write(
        "labelmap.txt",
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\na:b:9,99,9::\nc:250,50,83::\n",
    )
    save("SegmentationClass/a.png", np.uint8((scene().mask > 0)[..., None] * (250, 50, 83)))
    names, labels = read()
    assert names == ("background", "a:b", "c") and (labels == 2 * (scene().mask > 0)).all()


def test_masks_may_lie_beside_their_pictures(read):
    save("images/a_trimap.png", scene().trimap)
    with pytest.raises(InputError, match="found no masks"):
        read()
    save("images/a_mask.png", scene().mask)
    assert (read()[1] == (scene().mask > 0)).all()


def test_pictures_of_masks_outrank_shapes_beside_them(read):
    labelme(("leaf", "rectangle", [[0, 0], [5, 5]]))
    save("masks/a.png", scene().mask), Path("images/a.json").rename("masks/a.json")
    assert (read()[1] == (scene().mask > 0)).all()
