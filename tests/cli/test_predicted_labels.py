"""A prediction keeps its meaning and its file, whatever is predicted or listed beside it later."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from segcli.io.images import png
from segcli.io.layout.names import ASIDE
from segcli.io.origin import stamped, unstamped
from tests.models import garden_model
from tests.scenes import CLASSES, discs, garden, load, save, scene, write, write_gardens

MODEL = Path("gardens.json")
BOX = "--box 14,6,62,52 --model paper"


@pytest.fixture(autouse=True)
def model(command):
    garden_model(MODEL)


@pytest.fixture
def predicted(command):
    """Two pictures with their predicted masks, and a second model whose classes are others."""
    for name, seed in {"a": 20, "b": 21}.items():
        save(f"new/images/{name}.png", garden(seed)[0])
    write("other.json", MODEL.read_text().replace("berry", "crop").replace("leaf", "weed"))
    command(f"predict new --model {MODEL} -o new/masks")


def areas(command, options="", status=0):
    """By picture and class."""
    command(f"export new --to coco -o out.json {options}", status)
    document, found = json.loads(Path("out.json").read_text()), {}
    names = {each["id"]: each["name"] for each in document["categories"]}
    files = {each["id"]: each["file_name"][0] for each in document["images"]}
    for each in document["annotations"]:
        key = files[each["image_id"]], names[each["category_id"]]
        found[key] = found.get(key, 0) + each["area"]
    return found


def without_own_names(path):
    """As a release wrote it whose masks had only the list beside them."""
    data, origin = unstamped(path.read_bytes())
    path.write_bytes(
        stamped(data.replace(png.chunk(b"sgCl", png.find_chunk(data, b"sgCl")), b""), origin)
    )


@pytest.mark.parametrize("is_older", [False, True])
def test_a_list_in_another_order_changes_no_prediction(command, predicted, is_older):
    before = areas(command)
    for path in Path("new/masks").glob("*.png") if is_older else ():
        without_own_names(path)
    write("new/classes.txt", "ground\nleaf\nberry\n")
    assert areas(command) == before and {name for _, name in before} == {"berry", "leaf"}


@pytest.mark.parametrize("is_older", [False, True])
def test_a_second_model_renames_none_of_the_first_ones_masks(command, predicted, is_older):
    before = areas(command)
    if is_older:
        without_own_names(Path("new/masks/b.png"))
    command("predict new/images/a.png --model other.json -o new/masks/a.png")
    assert {key[0] for key in areas(command, status=1)} == {"a"}
    Path("new/masks/classes.txt").unlink()
    after = areas(command)
    assert (after["b", "berry"], after["a", "crop"]) == (before["b", "berry"], before["a", "berry"])


def test_classes_gives_a_models_classes_new_names(command, predicted):
    assert areas(command, "--classes soil,fruit,leaf")["a", "fruit"] == areas(command)["a", "berry"]


def test_the_list_of_a_persons_masks_is_left_alone(command):
    save("set/images/a.png", scene().picture), save("set/masks/a.png", discs(128))
    listed = write("set/masks/classes.txt", "sky\nsun=128\n").read_bytes()
    save("b.png", garden(0)[0])
    said = command(f"predict b.png --model {MODEL} -o set/masks/b.png").stderr
    assert "left alone" in said and Path("set/masks/classes.txt").read_bytes() == listed


def test_another_picture_of_the_same_name_does_not_replace_a_mask(command):
    save("plate1/A01.png", scene(0).picture), save("plate2/A01.png", scene(1).picture)
    command(f"predict plate1 {BOX} -o masks --coco all.json")
    first = [Path(name).read_bytes() for name in ("masks/A01.png", "all.json")]
    command(f"predict plate2 {BOX} -o masks --coco all.json")
    assert [
        Path(each).read_bytes() for each in (f"masks/{ASIDE}/A01.png", f"{ASIDE}/all.json")
    ] == first


def test_masks_beside_the_pictures_are_not_predicted(command):
    save("set/a.png", garden(0)[0]), save("set/a_mask.png", garden(0)[1] * 100)
    command(f"predict set --model {MODEL} --objects o.csv")
    assert {line.split(",")[0] for line in Path("o.csv").read_text().splitlines()[1:]} == {"a"}


def test_coco_has_an_annotation_for_each_object_and_the_ids_of_the_training_set(command):
    write_gardens(Path("drawn"), range(3))
    (
        command("export drawn --to coco -o set/annotations.json"),
        shutil.copytree("drawn/images", "set/images"),
    )
    document = json.loads(Path("set/annotations.json").read_text())
    for entries, key in [
        ("categories", "id"),
        ("images", "id"),
        ("annotations", "category_id"),
        ("annotations", "image_id"),
    ]:
        for each in document[entries]:
            each[key] *= 9
    write("set/annotations.json", json.dumps(document))
    command("train set --prompt none --quick --iterations 2")
    command("predict set --model model.json --coco out.json --objects o.csv")
    found = json.loads(Path("out.json").read_text())
    assert (found["categories"], found["images"]) == (document["categories"], document["images"])
    assert len(found["annotations"]) == len(Path("o.csv").read_text().splitlines()) - 1 > 6
    assert all(0 < each["score"] <= 1 for each in found["annotations"])


def loss_of(command, line):
    return json.loads(command(f"eval {line} --json -").stdout)["rows"][0]["pascal"]


@pytest.mark.parametrize(("prompt", "least"), [("", 0.99), ("--prompt none", 0.5)])
def test_white_is_the_second_of_two_classes_in_truths_and_predictions(command, prompt, least):
    save("set/images/a.png", scene().picture), save("set/masks/a.png", scene().mask)
    save("blank/a.png", 0 * scene().mask), save("right/a.png", scene().mask)
    line = f"set --classes background,crack {prompt} --predictions"
    assert loss_of(command, f"{line} blank") > least and loss_of(command, f"{line} right") == 0


@pytest.mark.parametrize("form", ["labelme", "numbers"])
@pytest.mark.parametrize(("name", "is_right"), [("berry", True), ("leaf", False)])
def test_a_held_out_set_of_one_class_is_scored_by_that_class(command, form, name, is_right):
    truth = Image.new("L", (64, 48))
    ImageDraw.Draw(truth).ellipse([20, 14, 40, 34], 1)
    colours = np.array([(110, 110, 120), (200, 60, 50)])[np.array(truth)]
    save("held/a.png", np.uint8(colours + np.random.default_rng(0).normal(0, 10, colours.shape)))
    if form == "labelme":
        shape = {"label": name, "shape_type": "circle", "points": [[30, 24], [40, 24]]}
        write("held/a.json", json.dumps({"shapes": [shape]}))
    else:
        save("held/a_mask.png", np.array(truth) * CLASSES.index(name))
    loss = loss_of(command, f"held --model {MODEL} --prompt none")
    assert loss < 0.2 if is_right else loss > 0.6


def test_a_class_that_the_model_lacks_is_not_scored_as_its_object(command):
    save("held/a.png", garden(0)[0])
    shape = {"label": "stone", "shape_type": "circle", "points": [[30, 24], [40, 24]]}
    write("held/a.json", json.dumps({"shapes": [shape]}))
    assert "stone" in command(f"eval held --model {MODEL} --prompt none", status=1).stderr


@pytest.mark.parametrize("to", ["coco", "coco --polygons", "yolo", "labelme", "voc"])
def test_an_exported_prediction_is_still_no_truth(command, predicted, to):
    line = "eval --images new/images --masks out --predictions new/masks --prompt none --json -"
    command(f"export new --to {to} -o out")
    assert "unreviewed prediction" in command(line, status=1).stderr
    save("new/masks/a.png", garden(20)[1])
    command(f"export new --to {to} -o out")
    assert [*json.loads(command(line).stdout)["rows"][0]["per_image"]] == ["a"]


def test_an_exported_prediction_counts_once_another_tool_has_changed_it(command, predicted):
    command("export new --to coco -o out.json")
    document = json.loads(Path("out.json").read_text())
    del document["annotations"][-1]
    write("out.json", json.dumps(document, indent=2))
    line = f"eval --images new/images --masks out.json --model {MODEL} --prompt none --json -"
    assert [*json.loads(command(line).stdout)["rows"][0]["per_image"]] == ["b"]


def test_the_meaning_is_printed(command, predicted):
    said = command("export new --to coco -o out.json").stderr
    assert "Labels: 3 classes (ground, berry, leaf), named by new/masks/classes.txt" in said
    assert load("new/masks/a.png").max() == 2
