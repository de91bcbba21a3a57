"""What every format of labels must do. A format is tested here by being in the registry."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from segcli.arrays import VOID
from segcli.imaging.instances import components_of, number_map
from segcli.io.datasets.objects import labels_of
from segcli.io.formats.readers import readers
from segcli.io.formats.registry import FORMATS
from segcli.io.layout.sources import Sources
from tests.loading import to_export
from tests.scenes import CLASSES, SHAPE, discs, save, scene, sides_of, write, write_gardens

thoroughly = settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
maps = arrays(np.uint8, (7, 9), elements=st.integers(0, 3), fill=st.nothing())
# This has a ring round another object, single pixels, and two objects that touch.
AWKWARD = np.array(
    [[int(c) for c in row] for row in ["11111002", "10001200", "10301220", "10001000", "11111003"]],
    np.uint8,
)


@pytest.fixture(params=[*FORMATS, "coco --polygons"])
def to(request):
    return request.param


@pytest.fixture
def format(to):
    return FORMATS[to.split()[0]]


def write_set(mask, classes=(), root="set", name="a"):
    save(f"{root}/images/{name}.png", np.full((*mask.shape, 3), 9, np.uint8))
    save(f"{root}/masks/{name}.png", mask)
    if classes:
        write(f"{root}/classes.txt", "\n".join(classes))


def write_rectangles(*objects):
    """Write a set whose objects are given as a class and x0, y0, x1, y1. They may overlap."""
    save("set/images/a.png", scene().picture)
    annotations = [
        {"image_id": 1, "category_id": name, "segmentation": [[x0, y0, x1, y0, x1, y1, x0, y1]]}
        for name, x0, y0, x1, y1 in objects
    ]
    document = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": name, "name": name} for name in ("plum", "lime", "fig")],
    }
    write("set/annotations.json", json.dumps(document | {"annotations": annotations}))


def exported(root="."):
    """List the examples whose pictures are in `set`, and whose labels are in `out`."""
    sources = Sources(images=Path(root, "set/images"), masks=Path(root, "out"))
    return to_export(sources).examples


def read_back(shape=SHAPE, root="."):
    (found,) = exported(root)
    return labels_of(found, shape), found.classes


def pixels_of(objects, shape):
    return sorted((each.label, (number_map([each], shape) > 0).tolist()) for each in objects)


def files_of_labels(format):
    return sorted(Path("out", format.shapes.folder).glob(f"*{format.shapes.ending}"))


@pytest.mark.parametrize("kind", ["shapes", "boxes"])
def test_formats_that_share_an_ending_are_told_apart_by_a_key(kind):
    marks = [(each.ending, each.key) for each in readers(kind)]
    assert len(set(marks)) == len(marks), "give the new Reader a key that only its files hold"


@thoroughly
@given(mask=maps)
@example(mask=AWKWARD)
@example(mask=np.zeros((1, 1), np.uint8))
def test_classes_with_odd_names_come_back_in_their_order(command, to, mask):
    root, names = tempfile.mkdtemp(dir="."), ("background", "no", "<a & 'b'>: é", "007")
    write_set(mask, names, f"{root}/set")
    command(f"export {root}/set --classes {root}/set/classes.txt --to {to} -o {root}/out")
    labels, classes = read_back(mask.shape, root)
    assert classes.names == names and (labels.class_map == mask).all()
    parts = [(names[n], each) for n in (1, 2, 3) for each in components_of(mask == n)]
    expected = [(name, (number_map([each], mask.shape) > 0).tolist()) for name, each in parts]
    assert pixels_of(labels.all_objects, mask.shape) == sorted(expected)


@thoroughly
@given(numbers=maps.filter(lambda each: len(np.unique(each)) == 4))
@example(numbers=AWKWARD)
def test_objects_that_touch_or_lie_in_pieces_come_back_whole(command, to, format, numbers):
    root = tempfile.mkdtemp(dir=".")
    write_set(numbers.astype(np.uint16), root=f"{root}/set")
    command(f"export {root}/set --to {to} -o {root}/out")
    labels, _ = read_back(numbers.shape, root)
    assert (labels.class_map == (numbers > 0)).all()
    if "touching objects" not in format.cannot_hold:
        expected = [("object", (numbers == n).tolist()) for n in (1, 2, 3)]
        assert pixels_of(labels.all_objects, numbers.shape) == sorted(expected)


def test_overlapping_objects_come_back_or_the_smaller_hides_the_larger(command, to, format):
    write_rectangles(("fig", 10, 10, 30, 20), ("plum", 20, 10, 60, 40))
    command(f"export set --to {to} -o out")
    labels, classes = read_back()
    assert classes.names[1:] == ("plum", "lime", "fig")
    assert np.bincount(labels.class_map.ravel())[1:].tolist() == [1100, 0, 200]
    plum = 1100 if "overlaps" in format.cannot_hold else 1200
    assert {each.label: each.area for each in labels.all_objects} == {"fig": 200, "plum": plum}


def test_a_single_class_keeps_its_name(command, to):
    write_set(discs(255, 255), ["background", "cell"])
    command(f"export set --to {to} -o out")
    assert [each.label for each in read_back()[0].all_objects] == ["cell", "cell"]


def test_a_picture_with_no_object_and_one_with_an_odd_name_are_kept(command, to):
    write_set(discs(), name="empty"), write_set(discs(255), name="día 2.5 [x]")
    command(f"export set --to {to} -o out")
    counts = {each.name: len(labels_of(each, SHAPE).all_objects) for each in exported()}
    assert counts == {"empty": 0, "día 2.5 [x]": 1}


def test_void_comes_back_or_is_refused(command, to, format):
    mask = discs(1, 2)
    mask[45:] = VOID
    write_set(mask, CLASSES)
    if "void" in format.cannot_hold:
        assert "--mixed background" in command(f"export set --to {to} -o out", status=1).stderr
    else:
        command(f"export set --to {to} -o out")
        assert (read_back()[0].class_map == mask).all()
    command(f"export set --to {to} -o out --mixed background")
    assert (read_back()[0].class_map == discs(1, 2)).all()


def test_mixed_pixels_of_one_object_come_back_as_void(command, to, format):
    mask = np.where(scene().mask, 255, 128 * (scene().trimap == 128)).astype(np.uint8)
    write_set(mask)
    if "void" not in format.cannot_hold:
        command(f"export set --to {to} -o out")
        assert (sides_of(exported()[0], SHAPE) == mask).all()


@pytest.mark.parametrize("place", ["--masks", "masks/"])
def test_eval_and_export_find_it_as_the_true_masks(command, to, place):
    write_gardens(Path("set"), range(3))
    command(f"export set --to {to} -o out")
    Path("set/masks").rename("truth")
    data = "set --masks out" if place == "--masks" else Path("out").rename("set/masks").parent
    said = command(f"eval {data} --predictions truth --prompt none --json -").stdout
    assert json.loads(said)["rows"][0]["iou"] == dict.fromkeys(CLASSES, 1.0)
    assert "3 exported" in command(f"export {data} --to coco -o again.json").stderr


def test_train_learns_from_it(command, to):
    write_gardens(Path("set"), range(3))
    command(f"export set --to {to} -o out")
    command("train --images set/images --masks out --prompt none --quick --iterations 1")
    command("predict set/images --model model.json --objects found.csv")
    assert f",{CLASSES[-1]}," in Path("found.csv").read_text()


def test_an_export_with_its_pictures_is_a_data_folder(command, to, format):
    write_set(discs(1, 2), CLASSES)
    command(f"export set --to {to} -o out")
    if format(Path("out"), ()).files("a", Path("set/images/a.png")):
        (found,) = to_export(Sources(Path("out"))).examples
        assert (found.class_map(SHAPE) == discs(1, 2)).all()


def test_a_prediction_is_still_known_for_one(command, to):
    save("set/images/a.png", scene().picture)
    command("predict set/images --box 14,6,62,52 --model paper -o set/masks")
    command(f"export set --to {to} -o out")
    assert exported()[0].is_predicted
    save("set/masks/a.png", scene().mask)
    command(f"export set --to {to} -o out")
    assert not exported()[0].is_predicted


def test_boxes_are_those_of_the_objects_if_it_has_boxes(command, to, format):
    write_rectangles(("fig", 10, 10, 30, 20), ("plum", 40, 10, 60, 40))
    command(f"export set --to {to} -o out")
    if format.boxes:
        (found,) = to_export(Sources(Path("set"), boxes=Path("out"))).examples
        boxes = {each.category.name: each.box for each in found.boxes(SHAPE).objects}
        assert boxes == {"fig": (10, 10, 30, 20), "plum": (40, 10, 60, 40)}


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:7], lambda _: b"no labels at all", lambda _: bytes(range(256))],
    ids=["cut short", "words", "binary"],
)
def test_a_damaged_file_is_named_in_one_line(command, to, format, damage):
    write_set(discs(255))
    command(f"export set --to {to} -o out")
    (file,) = files_of_labels(format)
    file.write_bytes(damage(file.read_bytes()))
    said = command("export set --masks out --to coco -o again.json", status=1).stderr
    assert file.name in said and not Path("again.json").exists()
