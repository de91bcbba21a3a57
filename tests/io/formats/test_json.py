"""COCO and labelme, in the forms that their own tools, CVAT and Label Studio write."""

import json

import pytest

from segcli.errors import InputError
from segcli.io.formats.readers import read_entries
from segcli.warnings import collecting

BOX, OTHER = (10, 5, 40, 30), (50, 35, 70, 55)
PLAIN = {"bbox": [10, 5, 30, 25]}
RECTANGLE = {"label": "cat", "shape_type": "rectangle", "points": [[40, 30], [10, 5]]}
RUNS = {"size": [60, 80], "counts": [4800]}


@pytest.fixture
def document(tmp_path):
    def read(content):
        (tmp_path / "a.json").write_text(json.dumps(content))
        return read_entries(tmp_path / "a.json")

    return read


@pytest.fixture
def coco(document):
    def read(*annotations, images=()):
        content = {
            "images": [{"id": 7, "file_name": "a.jpg", "width": 80, "height": 60}, *images],
            "categories": [{"id": 3, "name": "cat"}],
            "annotations": [{"image_id": 7, "category_id": 3} | each for each in annotations],
        }
        return document(content)["a.jpg"]

    return read


@pytest.fixture
def labelme(document):
    return lambda *shapes: document({"shapes": shapes, "imagePath": "a.jpg"})["a.jpg"]


def corners(boxes):
    return [each.box for each in boxes.objects]


@pytest.mark.parametrize(
    "annotation",
    [
        {"bbox": [50.2, 35, 19.9, 20]},
        {"bbox": ["50", "35", "20", "20"], "image_id": "7", "category_id": 3.0, "iscrowd": "0"},
        {"bbox": [50, 35, 20, 20], "ignore": 0, "iscrowd": False, "segmentation": []},
        {"bbox": [50, 35, 70, 55], "bbox_mode": 0},
        {"bbox": [], "segmentation": [[50, 35, 60, 35, 55, 40], [60, 50, 70, 50, 70, 55]]},
        {"bbox": [50, 35, 20, 20], "attributes": {"occluded": True, "rotation": 0.0}},
        {"bbox": [53, 38, 14, 14], "attributes": {"occluded": False, "rotation": 45.0}},
    ],
)
def test_coco_boxes(coco, annotation):
    found = coco(PLAIN, annotation)
    assert corners(found) == [BOX, OTHER] and found.size == (80, 60) and not found.warnings
    assert found.objects[1].category == ("cat", 3)


@pytest.mark.parametrize("name", [" cat ", "cat\0"])
def test_padding_makes_no_new_class(document, labelme, name):
    images, categories = [{"id": 7, "file_name": "a"}], [{"id": 3, "name": name}]
    annotations = [PLAIN | {"image_id": 7, "category_id": 3}]
    found = document({"images": images, "categories": categories, "annotations": annotations})["a"]
    assert [*found.listed] == found.labels == labelme(RECTANGLE | {"label": name}).labels == ["cat"]


def test_an_empty_file_is_called_so(tmp_path):
    (tmp_path / "a.json").touch()
    with pytest.raises(InputError, match=r"a\.json: it is empty"):
        read_entries(tmp_path / "a.json")


def test_cvat_turns_a_rectangle_about_its_centre(coco):
    assert corners(coco({"bbox": [20, 25, 40, 10], "attributes": {"rotation": 270}})) == [
        (35, 10, 45, 50)
    ]


def test_cvats_brushed_masks_are_no_crowds(coco):
    found = coco(PLAIN | {"iscrowd": 1, "segmentation": RUNS, "attributes": {"occluded": False}})
    assert corners(found) == [BOX] and "iscrowd" in found.warnings[0].cause


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        (PLAIN | {"iscrowd": 1, "segmentation": RUNS}, "iscrowd"),
        (PLAIN | {"ignore": 1}, "ignore"),
        (PLAIN | {"attributes": {"outside": True}}, "outside"),
        (PLAIN | {"attributes": {"is_crowd": "true"}}, "is_crowd"),
        ({"bbox": [60, 30, 12, 0]}, "no area"),
        ({"bbox": [60, 30, -12, 9]}, "no area"),
        ({"bbox": [60, 30, float("nan"), 9]}, "no area"),
        ({"bbox": [0.6, 0.7, 0.5, 0.5]}, "fractions"),
        ({"bbox": [60, 30, 12, 9, 0.5]}, "no 'bbox'"),
        ({"bbox": [], "segmentation": []}, "no 'bbox'"),
        ({}, "no 'bbox'"),
    ],
)
def test_an_annotation_that_is_no_object_costs_only_itself(coco, annotation, cause):
    found = coco(annotation | {"id": 41}, PLAIN)
    ((place, said),) = found.warnings
    assert corners(found) == [BOX] and "annotation 41" in place and cause in said


def test_coco_images_that_repeat_or_are_missing(coco):
    twice = [{"id": 8, "file_name": "a.jpg"}]
    with collecting() as warnings:
        found = coco(PLAIN, PLAIN | {"image_id": 8}, PLAIN | {"image_id": 9}, images=twice)
    assert [each.image_id for each in found.objects] == [7, 8] and len(warnings) == 1
    with pytest.raises(InputError, match="two images have the id 7"):
        coco(PLAIN, images=[{"id": 7, "file_name": "b.jpg"}])


@pytest.mark.parametrize(
    ("kind", "points"),
    [
        ("polygon", [[50, 35], [70, 39], [60, 55]]),
        (None, [[50, 35], [70, 39], [60, 55]]),
        ("circle", [[60, 45], [66, 53]]),
        ("oriented_rectangle", [[60, 35], [70, 45], [60, 55], [50, 45]]),
        ("mask", [[50, 35], [69, 54]]),
    ],
)
def test_labelme_shapes(labelme, kind, points):
    assert corners(labelme(RECTANGLE, {"shape_type": kind, "points": points})) == [BOX, OTHER]


@pytest.mark.parametrize(
    ("first", "second", "label", "boxes"),
    [
        (0, 0, "cat", [(10, 5, 70, 55)]),
        (2, 2, "cat", [(10, 5, 70, 55)]),
        (2, 2, "dog", [BOX, OTHER]),
        (2, None, "cat", [BOX, OTHER]),
        (None, None, "cat", [BOX, OTHER]),
    ],
)
def test_a_label_and_a_group_make_one_object(labelme, first, second, label, boxes):
    other = RECTANGLE | {"points": [[50, 35], [70, 55]], "group_id": second, "label": label}
    assert corners(labelme(RECTANGLE | {"group_id": first}, other)) == boxes


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ({"label": "__ignore__"}, "__ignore__"),
        ({"label": "_background_"}, "_background_"),
        ({"flags": {"occluded": True, "ignore": True}}, "marked ignore"),
        ({"shape_type": "point", "points": [[1, 1]]}, "a point or a line"),
        ({"shape_type": "linestrip"}, "a point or a line"),
        ({"shape_type": "polygon"}, "no area"),
        ({"shape_type": "circle", "points": [[1, 1]]}, "no area"),
        ({"points": [[70, 55], [70, 55]], "group_id": 1}, "no area"),
        ({"points": []}, "no area"),
        ({"points": "x"}, "no area"),
    ],
)
def test_a_shape_that_is_no_object_costs_only_itself(labelme, shape, cause):
    found = labelme(RECTANGLE | shape, RECTANGLE | {"group_id": 1})
    ((place, said),) = found.warnings
    assert corners(found) == [BOX] and "shape 1" in place and cause in said


@pytest.mark.parametrize("content", [[], 3, "shapes", {"annotations": []}, {"shapes": 3}])
def test_other_json_is_refused(document, content):
    with pytest.raises(InputError, match=r"a\.json: "):
        document(content)
