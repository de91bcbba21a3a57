"""A score rests only on different pictures, new to the model, that a person labelled."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import segcli as api
from segcli.io.edits import History, Save, Start, write_history
from segcli.learning.bound import betting_bound
from tests.scenes import BOX, garden, load, save, scene, write_gardens

DATA = Path(__file__).parents[2] / "data"
PAPER = "--features paper --iterations 1"
LOOK = "--prompt none --quick --iterations 1"
PREDICT = f"--model paper --box {','.join(map(str, BOX))}"


@pytest.fixture
def report(command):
    return lambda line, status=0: json.loads(command(f"{line} --json -", status).stdout)


@pytest.fixture(scope="module")
def look(tmp_path_factory):
    """A model's file. It learned from the first two scenes, and needs no prompt."""
    pictures, masks = zip(*(scene(seed)[:2] for seed in range(2)), strict=True)
    path = tmp_path_factory.mktemp("look") / "look.json"
    api.train(pictures, masks, prompt="none", quick=True, iterations=1).save(path)
    return path


def add_copies(folder, names, target=None):
    """Copy each picture with its masks and prompts: one renamed, one as JPEG, and one mirrored."""
    for path in [each for name in names for each in Path(folder).glob(f"*/{name}.png")]:
        place, pixels = Path(target or folder, path.parent.name), load(path)
        ending = "jpg" if place.name == "images" else "png"
        save(place / f"{path.stem}1.png", pixels)
        save(place / f"{path.stem}2.{ending}", pixels)
        save(place / f"{path.stem}3.png", pixels[:, ::-1])


def write_scenes(folder, names, first=0):
    for seed, name in enumerate(names, first):
        save(Path(folder, "images", f"{name}.png"), scene(seed).picture)
        save(Path(folder, "masks", f"{name}.png"), scene(seed).mask)
        save(Path(folder, "trimaps", f"{name}.png"), scene(seed).trimap)


def write_different(folder, count):
    """Pictures whose objects lie in different places, so that even their JPEGs differ."""
    for number, name in enumerate("abcdef"[:count]):
        for part, pixels in zip(("images", "masks", "trimaps"), scene(number), strict=False):
            save(Path(folder, part, f"{name}.png"), np.roll(pixels, 2 * number - 4, axis=0))


def test_copies_change_no_mean_interval_or_bound(command, report):
    write_different("set", 3)
    for shift, name in enumerate("abc"):
        save(f"set/theirs/{name}.png", np.roll(load(f"set/masks/{name}.png"), shift, axis=0))
    line = "eval set --predictions set/theirs --certify"
    (few,) = report(line)["rows"]
    add_copies("set", "ab")
    (many,) = report(f"{line} --csv a.csv")["rows"]
    for key in few.keys() - {"per_image", "copies"}:
        assert many[key] == few[key]
    assert many["copies"] == {f"{name}{n}": name for name in "ab" for n in (1, 2, 3)}
    lines = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert [line["copy_of"] for line in lines] == ["", *"aaa", "", *"bbb", ""]
    assert "3 images (9 with their copies" in command(line).stdout


def test_copies_add_nothing_to_the_classes_pixels(report):
    write_gardens(Path("set"), range(2))
    add_copies("set", "0")
    (row,) = report("eval set --predictions set/masks --prompt none")["rows"]
    assert np.sum(row["confusion"]) == 2 * garden(0)[1].size


def test_a_skipped_picture_counts_once_however_often_it_was_copied(report):
    write_different("set", 3)
    shutil.copytree("set/masks", "theirs")
    Path("theirs/a.png").unlink()
    add_copies("set", "a")
    (row,) = report("eval set --predictions theirs --certify", 1)["rows"]
    assert row["bounds"]["pascal"] == betting_bound([0, 0, 1])


def test_a_picture_with_no_label_earns_no_perfect_score():
    mixed = [scene().mask, np.full_like(scene().mask, 128)]
    pictures, prompts = [scene(n).picture for n in (0, 1)], [api.Prompt(box=BOX)] * 2
    with pytest.warns(UserWarning, match="1: left out of the scores"):
        assert api.evaluate(api.load_model("paper"), pictures, mixed, prompts)["images"] == 1


def test_python_counts_copies_once_and_leaves_out_training_pictures(look):
    pictures, masks = zip(*(scene(seed)[:2] for seed in (0, 2, 2, 3)), strict=True)
    with pytest.warns(UserWarning) as warned:
        row = api.evaluate(api.load_model(look), pictures, masks)
    assert (row["images"], [*row["per_image"]], row["copies"]) == (2, [*"123"], {"2": "1"})
    assert len(warned) == 2


def test_eval_leaves_training_pictures_out_of_every_row(command, report):
    write_different("old", 3)
    command(f"train old {PAPER} --split odd")
    add_copies("old", "a", "new"), write_scenes("new", "xy", 10)
    document = report("eval new --model model.json --model paper -o out --html a.html")
    assert [[*row["per_image"]] for row in document["rows"]] == [[*"xy"]] * 2
    assert "trained on 3 of these 5" in document["warnings"][0]
    assert Path("out/model/a2.png").exists() and "<h3>a1" not in Path("a.html").read_text()


def test_scores_on_training_pictures_alone_say_so_in_every_report(command, look):
    write_scenes("set", "ab")
    line = f"eval set --model {look} --prompt none --json a.json --csv a.csv --html a.html"
    assert "No validation" in command(line).stdout and "No validation" in Path("a.html").read_text()
    (row,) = json.loads(Path("a.json").read_text())["rows"]
    assert row["trained_on"] == [*"ab"] and not any(row["intervals"].values())
    lines = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert [line["trained_on"] for line in lines] == ["1", "1"]


def test_a_held_out_share_takes_its_copies_along(report):
    write_different("set", 4), add_copies("set", "abcd")
    document = report(f"train set {PAPER} --validate 0.5")
    (row,), fit = document["validation"]["rows"], api.load_model("model.json").fits["trimap"]
    held, seen = ({name[0] for name in names} for names in (row["per_image"], fit.seen))
    assert held.isdisjoint(seen) and len(held) == len(seen) == 2
    assert row["images"] == 2


def test_a_held_out_share_is_new_to_the_starting_weights(command, report):
    write_scenes("set", "abc")
    command(f"train set {PAPER} -o first.json")
    line = f"train set {PAPER} --start first.json --validate 0.5"
    assert "--start equal" in command(line, 1).stderr
    write_scenes("set", "d", 3)
    assert [*report(line)["validation"]["rows"][0]["per_image"]] == ["d"]


def test_a_validation_folder_loses_its_copies_of_training_pictures(command, report):
    write_different("set", 2), add_copies("set", "a", "held")
    assert "cannot validate" in command(f"train set {PAPER} --validate held", 1).stderr
    assert not Path("model.json").exists()
    write_scenes("held", "x", 10)
    document = report(f"train set {PAPER} --validate held")
    assert [*document["validation"]["rows"][0]["per_image"]] == ["x"]
    assert "a1, a2, a3: left out of the validation" in document["warnings"][0]


@pytest.mark.slow
def test_cross_validation_scores_no_picture_whose_copy_it_learned_from(report):
    write_different("set", 3), add_copies("set", "ab")
    save("set/masks/b1.png", 255 - load("set/masks/b1.png"))
    (row,) = report(f"train set {LOOK}")["cross_validation"]["rows"]
    assert [*row["per_image"]] == ["a", "c"]
    assert len(api.load_model("model.json").fits["none"].seen) == 9


@pytest.mark.parametrize("output", ["-o", "--coco"])
@pytest.mark.parametrize("flags", ["", "--certify"])
def test_predictions_are_no_truth(command, look, output, flags):
    write_scenes("set", "ab", 2)
    masks = "masks" if output == "-o" else "masks.json"
    command(f"predict set/images --model {look} {output} {masks}")
    result = command(f"eval --images set/images --masks {masks} --model paper {flags}", 1)
    assert "every mask is an unreviewed prediction" in result.stderr and not result.stdout


@pytest.fixture
def half_predicted(command):
    """A person made the masks of a and b, and `predict` cut those of c and d from a box."""
    write_scenes("set", "abcd")
    for name in "cd":
        Path(f"set/masks/{name}.png").unlink()
        command(f"predict set/images/{name}.png {PREDICT} -o set/masks/{name}.png")


def test_eval_scores_the_reviewed_masks_alone(half_predicted, report):
    document = report("eval set --model paper --certify")
    (row,) = document["rows"]
    assert [*row["per_image"]] == [*"ab"] and "unreviewed" in document["warnings"][0]
    assert row["bounds"]["pascal"] >= betting_bound([0, 0])


def test_prompted_predictions_teach_but_are_never_scored(half_predicted, report):
    document = report(f"train set {PAPER} --validate 0.9")
    assert [*document["validation"]["rows"][0]["per_image"]] == [*"ab"]
    assert api.load_model("model.json").fits["trimap"].seen == {*"cd"}
    assert document["certificate"] is None
    assert report(f"train set {PAPER} --certify")["certificate"]["examples"] == 1
    assert {*"cd"} < {*api.load_model("model.json").fits["trimap"].record["start_images"]}


@pytest.mark.slow
def test_cross_validation_scores_no_prediction(half_predicted, report):
    assert [*report(f"train set {LOOK}")["cross_validation"]["rows"][0]["per_image"]] == [*"ab"]


def test_unprompted_predictions_teach_only_where_there_is_nothing_else(command, report, look):
    write_scenes("set", "abc"), shutil.rmtree("set/masks")
    command(f"predict set/images --model {look} -o set/masks")
    assert report(f"train set {PAPER}")["certificate"] is None
    assert "a person made" in command(f"train set {PAPER} --certify", 1).stderr
    assert "review some" in command(f"train set {PAPER} --validate 0.5", 1).stderr
    assert "review some" in command(f"train {PAPER} --validate set", 1).stderr
    save("set/masks/a.png", scene().mask)
    command(f"train set {PAPER}")
    assert api.load_model("model.json").fits["trimap"].seen == {"a"}


@pytest.fixture
def saved_again(command):
    """Photos whose masks the `paper` model cut, and another program then saved again."""
    for part, ending in (("images", "jpg"), ("trimaps", "png")):
        Path("set", part).mkdir(parents=True)
        for name in ("synthetic01", "synthetic02"):
            shutil.copy(DATA / part / f"{name}.{ending}", f"set/{part}")
    command("predict set --model paper -o cut")
    for path in Path("cut").iterdir():
        save(Path("set/masks", path.name), load(path))


def test_a_prediction_that_lost_its_record_is_known_by_its_outline(saved_again, command, report):
    for rows in ("--model paper", "--predictions cut --certify"):
        assert "the true mask is a prediction" in command(f"eval set {rows}", 1).stderr
    assert "copies of each other" in report("eval set --predictions cut")["warnings"][0]
    shutil.copy(DATA / "masks/synthetic02.png", "set/masks")
    assert [*report("eval set --model paper")["rows"][0]["per_image"]] == ["synthetic02"]


def test_a_prediction_passed_as_an_array_is_known_too():
    model, picture = api.load_model("paper"), load(DATA / "images/synthetic01.jpg")
    prompt = api.Prompt(box=(49, 43, 153, 119))
    with pytest.raises(api.InputError, match="the true mask is a prediction"):
        api.evaluate(model, [picture], [model.segment(picture, prompt).mask], [prompt])


def test_a_suggestion_that_was_accepted_in_the_editor_counts(saved_again, report):
    saved = Save((), Start(None, None, ()), "")
    write_history(Path("set/edits/synthetic01.json"), History((1, 1), 1, (), saved))
    assert [*report("eval set --model paper")["rows"][0]["per_image"]] == ["synthetic01"]


def test_perfect_masks_of_crisp_objects_get_their_bound(report):
    write_scenes("set", "abcdef")
    (row,) = report("eval set --model paper --certify")["rows"]
    assert row["bounds"]["pascal"] == betting_bound([0] * 6)


def test_perfect_masks_of_a_fixed_place_get_their_bound(report):
    for number, noise in enumerate(np.random.default_rng(0).integers(0, 256, (3, 60, 80), "u1")):
        save(f"set/images/{number}.png", noise), save(f"set/masks/{number}.png", scene().mask)
    assert report("eval set --predictions set/masks --certify")["rows"][0]["images"] == 3
