"""Touching up another tool's labels changes only what the user changed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from segcli.io.datasets.objects import labels_of
from segcli.io.labels.values import VOC_PALETTE
from segcli.io.layout.names import LEARNED
from segcli.io.layout.sources import Sources
from tests.editor.gestures import box, contents, stroke
from tests.loading import to_export, to_score
from tests.models import garden_model
from tests.scenes import PAIR_BOXES, SHAPE, discs, garden, load, pair, save, scene, write

NIBBLE, SPOT = (
    stroke("paint", (x, y), radius=0.5, label=n) for x, y, n in [(12.5, 30.5, 0), (70.5, 5.5, 1)]
)
COLOURS = [(0, 0, 0), (250, 50, 83), (61, 245, 61)]
TOUCHING = discs(300, 7, 9, step=10, dtype=np.uint16)
RIMMED = np.maximum(discs(128, radius=7), discs(255))
CLASSES = discs(1, 2, 1, 2)
VOIDED = np.where(np.arange(60)[:, None] > 50, np.uint8(255), CLASSES)

# For each: the file's name, its pixels, how to save them, and the value of a new spot.
FORMS = {
    "objects": ("masks/{}.png", TOUCHING, {}, 301),
    "objects in 32 bits": ("masks/{}_cp_masks.tif", TOUCHING.astype(np.int32), {}, 301),
    "objects beside": ("{}_masks.tif", TOUCHING, {"compression": "tiff_lzw"}, 301),
    "palette": ("masks/{}.png", CLASSES, {"palette": COLOURS}, 1),
    "voc": ("masks/{}.png", VOIDED, {"palette": VOC_PALETTE}, 1),
    "gif": ("masks/{}.gif", CLASSES, {"palette": COLOURS, "optimize": False}, 1),
    "numbers and void": ("masks/{}.png", VOIDED, {}, 1),
    "colours": (
        "masks/{}.png",
        np.array(COLOURS[::2], np.uint8)[CLASSES.clip(0, 1)],
        {},
        COLOURS[2],
    ),
    "greys": ("masks/{}.png", discs(100, 200), {}, 100),
    "0 and 1": ("masks/{}.png", discs(1), {}, 1),
    "1 bit": ("masks/{}.png", discs(1) > 0, {}, True),
    "floats": ("masks/{}.tif", discs(1).astype(np.float32), {}, 1),
    "mixed rim": ("{}_mask.bmp", RIMMED, {}, 255),
}
each_form = pytest.mark.parametrize(
    ("name", "pixels", "options", "spot"), FORMS.values(), ids=FORMS
)


def form_of(path):
    with Image.open(path) as image:
        return image.format, image.mode, image.getpalette()


@each_form
def test_only_the_changed_pixels_differ(window, photos, name, pixels, options, spot):
    path = save(photos / name.format("a"), pixels, **options)
    original, form, others = path.read_bytes(), form_of(path), contents(photos).keys()
    page = window(photos, "a.png")
    assert page.listed["state"] == "reviewed"
    page.save(NIBBLE, SPOT)
    expected = pixels.copy()
    expected[30, 12], expected[5, 70] = 0, spot
    assert np.array_equal(load(path), expected) and form_of(path) == form
    assert all(each.startswith("edits/") for each in contents(photos).keys() - others)
    assert original in contents(photos / "edits/originals").values()

    page = window(photos, "a.png")
    page.edits = []
    page.save()
    assert np.array_equal(load(path), pixels)


@each_form
def test_a_new_mask_is_like_its_siblings(window, photos, name, pixels, options, spot):
    sibling = save(photos / name.format("a"), pixels, **options)
    window(photos, "b.png").save(SPOT)
    new, expected = photos / name.format("b"), np.zeros_like(pixels)
    expected[5, 70] = 1 if spot == 301 else spot
    assert np.array_equal(load(new), expected) and form_of(new) == form_of(sibling)


@each_form
def test_naming_classes_rewrites_no_mask(window, photos, name, pixels, options, spot):
    path = save(photos / name.format("a"), pixels, **options)
    original, page = path.read_bytes(), window(photos, "a.png")
    shown = page.labels()
    page.send("/classes", number=1, name="cell")
    classes = page.send("/classes", 422 if spot == 301 else 200, name="spot").json.get("classes")
    page = window(photos, "a.png")
    assert path.read_bytes() == original and np.array_equal(page.labels() % 255, shown % 255)
    if classes:
        page.save(SPOT | {"label": len(classes) - 1})
    (example,) = to_export(Sources(photos)).examples
    found = {each.label for each in labels_of(example, SHAPE).all_objects}
    assert {"cell", "spot"} <= found if classes else found == {"cell"}


def test_a_stroke_grows_an_object_and_a_box_adds_one_that_touches_it(window, tmp_path):
    picture, numbers = pair()
    save(tmp_path / "a.png", picture), save(tmp_path / "b.png", picture)
    path = save(tmp_path / "masks/a.png", np.uint16(numbers == 1) * 40)
    save(tmp_path / "masks/b.png", np.uint16(numbers))
    window(tmp_path, "a.png").save(box(PAIR_BOXES[1]), stroke("paint", (8, 30), radius=2))
    assert load(path)[30, [7, 24, 53]].tolist() == [40, 40, 41]
    assert (load(path)[numbers == 1] == 40).all()


def test_a_tiff_keeps_its_place_on_the_map(window, photos):
    scale, path = (33550, "d", 3, (10.0, 10.0, 0.0), True), photos / "a_mask.tif"
    tifffile.imwrite(path, discs(1), resolution=(4, 4), extratags=[scale])
    window(photos, "a.png").save(SPOT)
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        assert (page.tags[33550].value, page.resolution) == ((10, 10, 0), (4, 4))


def test_a_jpeg_and_a_soft_mask_keep_their_names_and_meaning(window, photos):
    soft = np.uint8(np.linspace(0, 255, 80)).reshape(1, -1).repeat(60, 0)[:, ::-1]
    paths = save(photos / "masks/a.jpg", discs(255)), save(photos / "masks/b.png", soft)
    for name in "ab":
        window(photos, f"{name}.png").save(SPOT)
    assert np.argwhere((load(paths[0]) > 127) != (discs(1) > 0)).tolist() == [[5, 70]]
    assert np.argwhere(load(paths[1]) != soft).tolist() == [[5, 70]]


def objects_in(folder):
    examples = to_export(Sources(folder)).examples
    return {e.name: [(o.label, o.area) for o in labels_of(e, SHAPE).all_objects] for e in examples}


@pytest.fixture(params=["coco", "yolo", "labelme", "voc"])
def outlined(request, command):
    """Two pictures, each with two cats that touch and a dog, in another tool's format."""
    corners = {"cat": [(5, 5, 20, 25), (21, 5, 40, 25)], "dog": [(50, 30, 70, 50)]}
    shapes = [
        {"label": label, "points": [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]}
        for label, boxes in corners.items()
        for x0, y0, x1, y1 in boxes
    ]
    for name in "ab":
        save(f"drawn/images/{name}.jpg", scene().picture)
        write(f"drawn/images/{name}.json", json.dumps({"shapes": shapes}))
    command(f"export drawn --to {request.param} -o set")
    if request.param == "coco":
        shutil.copytree("drawn/images", "set/images", ignore=shutil.ignore_patterns("*.json"))
    return Path("set").absolute()


def test_shapes_show_as_work_and_outlast_a_save(window, outlined):
    before, files = objects_in(outlined), contents(outlined)
    page = window(outlined, "a.jpg")
    assert page.listed["state"] == "reviewed" and page.labels()[[10, 40], [10, 60]].tolist() == [
        1,
        2,
    ]
    page.save(stroke("paint", (10.5, 10.5), radius=0.5, label=0), SPOT | {"label": 2})
    after = objects_in(outlined)
    assert sorted(after["a"]) == [("cat", 335), ("cat", 420), ("dog", 1), ("dog", 441)]
    assert after["b"] == before["b"]
    assert files.items() <= contents(outlined).items()

    page.send("/classes", number=1, name="kitten"), page.send("/classes", name="bird")
    window(outlined, "b.jpg").save(SPOT | {"label": 3})
    names = [sorted(label for label, _ in each) for each in objects_in(outlined).values()]
    assert names == [[first, "dog", "kitten", "kitten"] for first in ("dog", "bird")]


def test_predict_leaves_outlined_pictures_alone(window, outlined, command):
    window(outlined, "a.jpg").post("save")
    before = objects_in(outlined)
    assert "2 saved in the editor" in command("predict set --box 1,1,30,30 -o set/masks").stderr
    assert objects_in(outlined) == before


def test_predicted_shapes_are_suggestions_until_they_are_saved(window, photos, segcli):
    segcli("predict", photos, "--box", "14,6,62,52", "--coco", photos / "annotations.json")
    page = window(photos, "a.png")
    assert page.listed["state"] == "suggested" and page.mask()[28, 36]
    page.post("save")
    states = [window(photos, f"{name}.png").listed["state"] for name in "ab"]
    assert states == ["reviewed", "suggested"] and [*objects_in(photos)] == ["a", "b", "c"]


def test_a_draft_from_before_the_labels_came_gives_the_mask_that_it_gave(window, photos):
    page = window(photos, "a.png")
    page.draw(box())
    save(photos / "a_mask.png", discs(0, 0, 0, 255))
    assert np.array_equal(window(photos, "a.png").labels(), page.labels())


@pytest.mark.parametrize("name", ["masks/a.png", "masks/a_mask.tif", "a_mask.png"])
def test_no_prediction_replaces_or_hides_an_accepted_mask(window, photos, segcli, name):
    accepted = save(photos / name, discs(255)).read_bytes()
    window(photos, "a.png").post("save")
    outputs = [photos / "masks", *[photos / name] * name.endswith("png")]
    for output in outputs:
        segcli("predict", photos / "a.png", "--box", "14,6,62,52", "-o", output)
    assert (photos / name).read_bytes() == accepted
    assert objects_in(photos) == {"a": [("object", discs(1).sum())]}


@pytest.fixture
def gardens(tmp_path):
    save(tmp_path / "set/a.png", garden(20)[0])
    return tmp_path / "set"


@pytest.fixture
def model(tmp_path):
    return garden_model(tmp_path / "model.json")


def agreement(page, numbers):
    return np.mean(page.labels() == np.array(numbers)[garden(20)[1]])


@pytest.mark.parametrize("by", ["model", "prediction"])
def test_a_models_classes_are_matched_by_name(window, gardens, model, segcli, by):
    write(gardens / "classes.txt", "soil\nleaf\nstone\nberry\n")
    if by == "prediction":
        segcli("predict", gardens, "--model", model, "-o", gardens / "masks")
    window(gardens, "a.png").send("/classes", number=3, name="fruit")
    assert (
        agreement(window(gardens, "a.png", model if by == "model" else "local"), [0, 3, 1]) > 0.95
    )


def test_a_class_that_matches_none_is_reported_and_not_drawn(window, gardens, model):
    write(gardens / "classes.txt", "soil\nleaf\nstone\n")
    page = window(gardens, "a.png", model)
    assert "finds berry, which is not shown" in page.opened.json["note"]
    assert agreement(page, [0, 0, 1]) > 0.95


def test_a_picture_that_the_model_refuses_can_still_be_labelled(window, gardens, model):
    save(gardens / "b.tif", np.int32(scene().picture[..., 0]) * 9 + 10**6)
    page = window(gardens, "b.tif", model)
    assert "gets no suggestion" in page.opened.json["note"] and page.labels() is None
    page.save(SPOT)
    assert page.get("doubt").status_code == 200 and page.listed["state"] == "reviewed"


def test_the_learned_models_classes_follow_a_swap_of_names(window, gardens, model):
    (
        write(gardens / "classes.txt", "ground\nberry\nleaf\n"),
        write(gardens / LEARNED, model.read_text()),
    )
    page = window(gardens, "a.png")
    for number, name in [(1, "for now"), (2, "berry"), (1, "leaf")]:
        page.send("/classes", number=number, name=name)
    assert agreement(window(gardens, "a.png"), [0, 1, 2]) > 0.95


@pytest.mark.slow
def test_learning_sees_a_deep_pictures_own_values(window, command):
    for seed, name in enumerate("ab"):
        save(f"set/{name}.tif", np.uint16(scene(seed).picture[..., 0]) * (2 + seed) + 300)
        save(f"set/masks/{name}.png", scene(seed).mask)
    page = window(Path("set"), "a.tif")
    page.send("/learning", effort="quick")
    page.client.application.config["LEARNING"].wait()
    command("train set --prompt none --quick")
    assert Path("set", LEARNED).read_bytes() == Path("model.json").read_bytes()
    opened = page.client.application.config["PICTURES"].open(page.listed["key"])
    assert opened.sheet().full.session.view.image.values.dtype == np.uint16


def test_the_background_is_the_class_of_that_name_wherever_it_is_listed(window, photos):
    write(photos / "classes.txt", "orange\nlime\nbackground\n")
    save(photos / "masks/a.png", np.array([2, 0, 1], np.uint8)[discs(1, 2)])
    page = window(photos, "b.png")
    page.send("/classes", number=2, name="lemon"), page.send("/classes", 422, number=0, name="sky")
    page.save(SPOT | {"label": 2})
    assert (photos / "classes.txt").read_text().split() == ["orange", "lemon", "background"]
    assert np.bincount(load(photos / "masks/b.png").ravel()).tolist() == [0, 1, 4799]


def test_colours_on_white_keep_their_classes(window, photos):
    colours = np.array([(255, 255, 255), (255, 0, 0), (0, 0, 255)], np.uint8)
    save(photos / "masks/a.png", colours[discs(1, 2)])
    window(photos, "a.png").send("/classes", number=1, name="blue")
    assert [name for name, _ in objects_in(photos.absolute())["a"]] == ["blue", "#ff0000"]


def test_a_name_that_shapes_use_cannot_pass_to_another_class(window, outlined):
    page = window(outlined, "a.jpg")
    page.send("/classes", number=2, name="hound")
    assert "still use dog for hound" in page.send("/classes", 422, number=1, name="dog").text


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_class_that_labelme_adds_later_moves_no_draft(window, photos, is_listed):
    def outline(name, *labels):
        shapes = [{"label": each, "points": [[1, 1], [9, 1], [9, 9]]} for each in labels]
        write(photos / f"{name}.json", json.dumps({"shapes": shapes}))

    outline("a", "lime", "orange")
    page = window(photos, "b.png")
    if is_listed:
        page.send("/classes", name="plum")
    page.draw(SPOT)
    outline("c", "apple")
    window(photos, "b.png").post("save")
    assert objects_in(photos)["b"] == [("lime", 1)]


def test_erasing_an_object_does_not_turn_the_set_into_classes(window, photos):
    for name, count in {"a": 4, "b": 3, "c": 3}.items():
        save(photos / f"masks/{name}.png", discs(*range(1, count + 1)))
    window(photos, "a.png").save(stroke("paint", (66.5, 30.5), radius=8, label=0))
    assert objects_in(photos) == dict.fromkeys("abc", [("object", discs(1).sum())] * 3)


def test_a_yolo_picture_that_the_editor_lists_as_unmarked_teaches_nothing(window, photos):
    for name in "ab":
        write(photos / f"labels/{name}.txt", "0 0.1 0.2 0.5 0.2 0.5 0.8")
    window(photos, "a.png").post("save")
    assert [each.name for each in to_score(Sources(photos), "none").examples] == ["a", "b"]
    assert objects_in(photos)["c"] == []


def test_a_draft_that_numbers_classes_by_their_lines_keeps_them(window, photos):
    write(photos / "classes.txt", "orange\nlime\nbackground\n")
    draft = {"format": "segcli-edits", "version": 2, "size": [80, 60], "revision": 1}
    write(photos / "edits/a.json", json.dumps(draft | {"edits": [SPOT]}))
    page = window(photos, "a.png")
    assert page.opened.json["classes"][page.labels()[5, 70]]["name"] == "lime"
