"""`eval --certify` and `train --certify`. The bounds' arithmetic is tested in `tests/learning`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import segcli as api
from segcli.learning.bound import betting_bound
from segcli.learning.pac_bayes import PacBayes
from tests.scenes import load, save, scene, write_folder, write_gardens

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_folder(Path("all"), "abcdef")


@pytest.fixture
def evaluate(segcli):
    flags = ["eval", "--certify", "--jobs", 1]
    return lambda line, status=0: segcli(*flags, *line.split(), status=status)


@pytest.fixture
def train(segcli):
    flags = ["train", "--features", "paper", "--iterations", 6, "--jobs", 1]
    return lambda line, status=0: segcli(*flags, *line.split(), status=status)


def words(text):
    return " ".join(text.split())


def fit(kind="trimap", path="model.json"):
    return api.load_model(path).fits[kind]


def test_every_row_and_loss_gets_a_bound(evaluate):
    line = "all --model paper --predictions all/trimaps --brier --loss tests.cli.test_eval:area"
    table = evaluate(f"{line} --json a.json --html a.html").stdout
    for row in json.loads(Path("a.json").read_text())["rows"]:
        assert [*row["bounds"]] == ["grabcut", "pascal", "boundary", line.split()[-1], "brier"]
        for loss, bound in row["bounds"].items():
            losses = [each[loss] for each in row["per_image"].values()]
            assert row[loss] <= bound == betting_bound(losses)
            assert row["bounds_if_picked"][loss] == betting_bound(losses, 0.025)
            assert row["pictures_to_halve"][loss] >= 6 * (bound < 1)
            assert (
                f"{100 * bound:.2f}" in table and f"{100 * bound:.2f}" in Path("a.html").read_text()
            )
    for said in ("95% confidence", "video", "best of these 2 rows", "never saw these pictures"):
        assert said in words(table) and said in Path("a.html").read_text()
    assert "simulated" not in table


@pytest.mark.parametrize("line", ["--images all/images --masks all/masks", "all --prompt clicks"])
def test_simulated_prompts_are_owned_up_to(evaluate, line):
    document = json.loads(evaluate(f"{line} --model paper --json -").stdout)
    assert "simulated" in " ".join(document["statement"])
    assert [*document["rows"][0]["bounds"]] == ["grabcut", "pascal", "boundary"]


def test_a_tool_gains_nothing_by_skipping_hard_pictures(evaluate):
    shutil.copytree("all/masks", "theirs")
    Path("theirs/a.png").unlink()
    Path("theirs/b.png").write_bytes(b"")
    (row,) = json.loads(evaluate("all --predictions theirs --json -", 1).stdout)["rows"]
    assert row["bounds"]["pascal"] == pytest.approx(betting_bound([0, 0, 0, 0, 1, 1]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "source", "shrinking", "is_refused"),
    [
        ("synthetic01.png", "synthetic01", 1, True),
        ("renamed.bmp", "synthetic01", 1, True),
        ("synthetic01.jpg", "synthetic01", 2, True),
        ("renamed.jpg", "synthetic01", 2, True),
        ("synthetic01.png", "synthetic02", 1, False),
    ],
)
def test_training_pictures_are_known_by_content(
    train, evaluate, name, source, shrinking, is_refused
):
    Path("one.txt").write_text("synthetic01")
    train("--split one.txt -o first.json")
    train("all --start first.json")
    for part, ending, target in (("images", "jpg", name), ("masks", "png", f"{name[:-3]}png")):
        with Image.open(DATA / part / f"{source}.{ending}") as image:
            size = [side // shrinking for side in image.size]
            save(Path("new", part, target), image.resize(size, Image.Resampling.NEAREST))
    result = evaluate("new --model model.json -o out", int(is_refused))
    assert ("model: trained on 1 of these 1" in result.stderr) == is_refused != Path("out").exists()


def test_an_older_model_knows_its_pictures_by_name(train, evaluate):
    train("all --split odd")
    document = json.loads(Path("model.json").read_text())
    del document["prompts"]["trimap"]["training"]["fingerprints"]
    Path("older.json").write_text(json.dumps(document))
    evaluate("all --split even --model older.json")
    train("all --split even --start older.json")
    assert "trained on 3 of these 6" in evaluate("all --model older.json", 1).stderr
    assert "trained on 6 of these 6" in evaluate("all --model model.json", 1).stderr


def test_the_bundled_model_knows_its_pictures_by_content(evaluate, shared):
    for part, source in {"images": "data/106024.jpg", "masks": "segmentation/106024.bmp"}.items():
        save(Path("new", part, "mine.png"), load(shared / "grabcut" / source))
    assert "local: trained on 1" in evaluate("new", 1).stderr


def test_python_knows_the_pictures_of_a_model_from_files(train):
    train("all --split odd")
    model, scenes = api.load_model("model.json"), [*map(scene, range(6))]
    pictures, masks = [each.picture for each in scenes], [each.mask for each in scenes]
    row = api.evaluate(model, pictures[1::2], masks[1::2], certify=True)
    assert row["bounds"]["pascal"] == betting_bound(
        [s["pascal"] for s in row["per_image"].values()]
    )
    with pytest.raises(api.InputError, match="trained on 3 of these 6"):
        api.evaluate(model, pictures, masks, certify=True)


def test_the_certificate_is_printed_and_stored(train):
    said = words(train("--images all/images --masks all/masks --certify --json a.json").stdout)
    stored, (posterior,) = fit().record["certificate"], fit().posteriors
    assert json.loads(Path("a.json").read_text())["certificate"] == stored
    assert (stored["examples"], stored["kl"], fit().seen) == (3, posterior.kl(), {*"abcdef"})
    assert stored["risk"] < stored["bound"] < 1 and f"bound {stored['bound']:.2%}" in said
    assert "video" in said and "simulated" in said and "drawn from the posterior" in said


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--features local --quick"])
def test_the_prior_and_the_look_never_see_the_hidden_half(train, flags):
    """The bound rests on it, so wrong labels there raise the risk and leave the prior alone."""

    def prior_and_certificates():
        train(f"all --certify {flags}")
        document = json.loads(Path("model.json").read_text())
        fits = document["prompts"].values()
        weights = [stage["edges"] for each in fits for stage in each["stages"]]
        rest = [each["training"]["certificate"] for each in fits]
        return ([each["prior_mean"] for each in weights], document["appearances"]), rest

    prior, certificates = prior_and_certificates()
    for name in {*"abcdef"} - {*fit("none" if flags else "trimap").record["start_images"]}:
        save(Path(f"all/masks/{name}.png"), np.roll(load(f"all/masks/{name}.png"), 4, axis=1))
    same, others = prior_and_certificates()
    assert same == prior
    for before, after in zip(certificates, others, strict=True):
        assert after["risk"] > before["risk"] + 0.1 and after["examples"] == 3


def test_copies_of_a_picture_count_once(train):
    for part in ("images", "masks", "trimaps"):
        for name in "cdef":
            shutil.copy(f"all/{part}/a.png", f"all/{part}/{name}.png")
    train("all --certify")
    assert fit().record["certificate"]["examples"] == 1
    assert fit().record["start_images"] in (["b"], [*"acdef"])
    assert "two different pictures" in train("all --certify --split odd", 1).stderr


def test_the_bound_rests_on_no_picture_behind_the_start(train):
    Path("some.txt").write_text("a\nb\nc\nd\ne")
    train("all --split some.txt -o first.json")
    train("all --start first.json --certify")
    assert (fit().record["certificate"]["examples"], fit().record["start_images"]) == (
        1,
        [*"abcde"],
    )
    assert "--start equal" in train("all --start model.json --certify", 1).stderr


@pytest.mark.slow
def test_the_bundled_weights_are_no_prior_for_their_own_pictures(train, shared):
    Path("two.txt").write_text("106024\n153077")
    line = f"{shared}/grabcut --split two.txt --features local --config plain.toml --iterations 0"
    Path("plain.toml").write_text("look = false")
    assert "starting from equal weights" in train(f"{line} --certify").stderr
    assert fit().weights()[0].tolist() == [1] * len(fit().weights()[0])


def test_classes_are_certified_with_no_prompt(train, evaluate):
    write_gardens(Path("gardens"), range(8)), write_gardens(Path("new"), range(8, 16))
    train("gardens --features local --prompt none --quick --certify")
    found = fit("none").record["certificate"]
    (row,) = json.loads(evaluate("new --model model.json --prompt none --json -").stdout)["rows"]
    assert found["risk"] == pytest.approx(row["pascal"], abs=0.05)
    assert row["pascal"] < row["bounds"]["pascal"] < found["bound"]
    assert "trained on 8" in evaluate("gardens --model model.json --prompt none", 1).stderr


@pytest.mark.slow
def test_the_kl_weight_holds_the_posterior_to_its_prior(train):
    kls = []
    for weight in (0, 10):
        train(f"--split odd --certify --iterations 20 --kl-weight {weight}")
        kls.append(fit().record["certificate"]["kl"])
    assert kls[1] < kls[0] / 5


def test_a_baseline_has_nothing_to_certify(train):
    assert "eval --certify" in train("all --certify --method ssvm-zero", 1).stderr


def test_a_run_interrupted_in_its_posterior_resumes(train, monkeypatch):
    train("all --certify -o whole.json")
    steps, estimate = [], PacBayes.__call__

    def interrupted(*arguments):
        steps.append(1)
        if len(steps) == 9:
            raise KeyboardInterrupt
        return estimate(*arguments)

    monkeypatch.setattr(PacBayes, "__call__", interrupted)
    train("all --certify", 1)
    train("all --certify --resume")
    assert len(steps) == 2 * 6 + 1
    assert Path("model.json").read_text() == Path("whole.json").read_text()
