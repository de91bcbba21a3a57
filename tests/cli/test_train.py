import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from segcli.learning.pac_bayes import PacBayes
from segcli.model.loading import load_model
from segcli.training.config import CHOICES
from tests.scenes import load, save

DATA = Path(__file__).parents[2] / "data"
WITHOUT_LOOK = ["--config", "plain.toml"]


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("plain.toml").write_text("look = false")


@pytest.fixture
def quick(segcli):
    """A few steps with the paper's features; later flags win."""
    flags = ["--features", "paper", "--iterations", 6, "--jobs", 1]
    return lambda *arguments, **options: segcli("train", *flags, *arguments, **options)


def record(path="model.json", kind="trimap"):
    return load_model(path).fits[kind].record


def losses(segcli, *arguments, measure="grabcut"):
    result = segcli("eval", *arguments, "--jobs", 1, "--json", "-")
    return [row[measure] for row in json.loads(result.stdout)["rows"]]


@pytest.mark.slow
def test_training_on_the_sample_beats_equal_weights(segcli, quick):
    quick("--split", "odd", "--iterations", 150)
    quick("--split", "odd", "--iterations", 0, "-o", "equal.json")
    learned, equal = losses(
        segcli, "--split", "even", "--model", "model.json", "--model", "equal.json"
    )
    assert load_model("equal.json").fits["trimap"].posteriors[0].mean.tolist() == [1] * 6
    assert learned < 0.8 * equal


@pytest.mark.slow
def test_masks_alone_are_enough_to_beat_the_bundled_weights(segcli):
    flags = ["--images", DATA / "images", "--masks", DATA / "masks", "--prompt", "box"]
    result = segcli(
        "train", *flags, "--split", "odd", "--iterations", 100, "--jobs", 1, *WITHOUT_LOOK
    )
    assert "Simulating box prompts from the masks of 12 pictures" in result.stderr
    models = ["--model", "model.json", "--model", "local"]
    learned, bundled = losses(segcli, *flags, "--split", "even", *models)
    assert learned < 0.85 * bundled


def test_the_run_is_recorded_with_no_certificate(quick, folder):
    result = quick(folder, "--seed", 7, "--plot", "curve.png")
    stored = record()
    assert (stored["images"], stored["config"]["seed"]) == (["a", "b", "c"], 7)
    assert stored["certificate"] is None
    assert "eval --certify or train --certify" in result.stdout
    assert "edge_90" in result.stdout
    assert load("curve.png").std() > 0
    assert not Path("model.json.partial").exists()


@pytest.mark.parametrize("method", CHOICES["method"])
def test_every_method_gives_a_working_model(segcli, quick, folder, method):
    quick(folder, "--method", method)
    assert losses(segcli, folder, "--model", "model.json")[0] < 0.02
    has_posterior = method.startswith("pac-bayes")
    sampling = [
        "predict",
        folder,
        "--model",
        "model.json",
        "--samples",
        1,
        "-o",
        "out",
        "--jobs",
        1,
    ]
    result = segcli(*sampling, status=0 if has_posterior else 1)
    assert has_posterior or "posterior" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting", ['update = "paper"', 'gamma_prior = "half-normal"', 'unary_posterior = "logistic"']
)
def test_settings_change_what_is_learned(quick, setting):
    Path("a.toml").write_text(setting)
    quick("--split", "odd", "-o", "plain.json")
    quick("--split", "odd", "--config", "a.toml")
    (ours,), (plain,) = (
        load_model(f"{n}.json").fits["trimap"].posteriors for n in ("model", "plain")
    )
    assert ours.kl() != plain.kl()


@pytest.mark.slow
def test_one_seed_gives_one_model_however_the_work_is_spread(quick, folder):
    flags = [folder, "--features", "local", *WITHOUT_LOOK]
    quick(*flags, "-o", "one.json")
    quick(*flags, "-o", "two.json", "--jobs", 2)
    quick(*flags, "-o", "other.json", "--seed", 1)
    one, two, other = (Path(f"{name}.json").read_text() for name in ("one", "two", "other"))
    assert one == two != other


def test_an_interrupted_run_resumes_to_the_same_model(quick, folder, monkeypatch):
    flags = [folder, "--features", "local", *WITHOUT_LOOK]
    quick(*flags, "-o", "whole.json")
    steps, estimate = [], PacBayes.__call__

    def interrupted(*arguments):
        steps.append(1)
        if len(steps) == 10:
            raise KeyboardInterrupt
        return estimate(*arguments)

    monkeypatch.setattr(PacBayes, "__call__", interrupted)
    quick(*flags, status=1)
    assert not Path("model.json").exists()
    assert "other settings" in quick(*flags, "--seed", 1, "--resume", status=1).stderr
    quick(*flags, "--resume")
    assert len(steps) == 3 * 6 + 1
    assert Path("model.json").read_text() == Path("whole.json").read_text()


@pytest.mark.slow
def test_the_users_loss_steers_the_masks(segcli, quick):
    manual = (DATA.parent / "docs" / "train.md").read_text("utf-8")
    Path("my_losses.py").write_text(
        re.search(r"```python\n(.*?)```", manual, re.S)[1]
        + "def percent(mask, truth):\n    return 100 * (mask != truth).mean() + 2\n"
    )
    quick("--split", "odd", "--iterations", 60, "-o", "plain.json")
    quick("--split", "odd", "--iterations", 60, "--loss", "my_losses:cautious")
    flags = ["--split", "even", "--model", "model.json", "--model", "plain.json"]
    own, plain = losses(
        segcli, *flags, "--loss", "my_losses:cautious", measure="my_losses:cautious"
    )
    assert own < 0.9 * plain
    assert "must be a number in [0, 1]" in quick("--loss", "my_losses:percent", status=1).stderr


@pytest.mark.slow
def test_a_model_gathers_prompts_and_its_prior_precedes_its_data(quick, folder):
    quick(folder, "-o", "first.json")
    quick(folder, "--start", "first.json", "--prompt", "box")
    assert set(load_model("model.json").fits) == {"trimap", "box"}
    first = load_model("first.json").fits["trimap"].posteriors[0].parts[0]
    for data, prior_mean in ((folder, [1, 1]), (DATA, first.mean.tolist())):
        quick(data, "--start", "first.json", "--iterations", 0)
        unaries = load_model("model.json").fits["trimap"].posteriors[0].parts[0]
        assert (unaries.mean.tolist(), unaries.prior_mean.tolist()) == (
            first.mean.tolist(),
            prior_mean,
        )


@pytest.mark.slow
def test_training_learns_how_far_to_trust_a_prior(segcli):
    """This network's masks are always too fat."""
    for path in (DATA / "masks").iterdir():
        fat = np.minimum(gaussian_filter(load(path).astype(float), 3) * 5, 255)
        save(Path("priors", path.name), fat.astype(np.uint8))
    flags = [DATA, "--prior", "priors", "--prompt", "prior"]
    segcli("train", *flags, "--split", "odd", "--iterations", 80, "--jobs", 1, *WITHOUT_LOOK)
    rivals = ["--model", "model.json", "--model", "local", "--predictions", "priors"]
    learned, bundled, alone = losses(segcli, *flags, "--split", "even", *rivals, measure="pascal")
    assert learned < bundled < alone


def test_a_bad_file_costs_only_its_picture(quick, folder):
    (folder / "masks" / "b.png").write_bytes(b"not a picture")
    assert "b.png" in quick(folder, status=1).stderr
    assert record()["images"] == ["a", "c"]


def test_nothing_usable_writes_nothing(quick, folder):
    shutil.rmtree(folder / "trimaps")
    shutil.copytree(folder / "masks", folder / "trimaps")
    assert "nothing to learn from" in quick(folder, status=1).stderr
    assert not list(Path().glob("model*"))


def test_the_model_never_overwrites_an_input(quick, folder):
    assert "is an input" in quick(folder, "-o", folder / "masks" / "a.png", status=1).stderr


@pytest.mark.parametrize(
    ("output", "cause"), [(".", "Is a directory"), ("scenes/boxes.csv/m.json", "cannot write in")]
)
def test_an_output_that_cannot_be_written_fails_before_the_work(quick, folder, output, cause):
    result = quick(folder, "-o", output, "--loss", "math:pow", status=1)
    assert cause in result.stderr


def test_diverging_weights_are_one_clear_line(quick):
    Path("a.toml").write_text('update = "paper"\nkl_weight = 100')
    assert "diverged" in quick("--config", "a.toml", status=1).stderr


def test_fixed_weights_need_no_other_flag(segcli, folder):
    segcli("train", folder, "--method", "fixed", "--jobs", 1)
    assert load_model("model.json").fits["trimap"].posteriors[0].mean[2] == 25
