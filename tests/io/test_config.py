from pathlib import Path

import pytest

from segcli.batch.config import read_config
from segcli.errors import InputError
from segcli.training.config import CHOICES, Config
from segcli.warnings import unshown

CONFIGS = Path(__file__).parents[2] / "configs"


def test_a_flag_overrides_the_file_which_overrides_the_default(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text("seed = 3\r\niterations = 9\r\nshape = 5", "utf-8-sig")
    assert read_config(path, {"seed": 0, "iterations": None}) == Config(iterations=9, shape=5.0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("iteration = 5", "unknown key 'iteration'; did you mean iterations"),
        ("[train]\nseed = 1", "unknown key 'train'"),
        ('seed = "1"', "seed: expected int, got str"),
        ("seed = true", "seed: expected int, got bool"),
        ("rate = nan", "rate: expected float >="),
        ("iterations = -1", "iterations: expected int >= 0"),
        ('method = "svm"', "method must be one of"),
        ("loss = pascal", "line 1"),
        ("\nseed" + ".a" * 40_000 + " = 1", "line 2 has more than 200 dots"),
        ("[a" + ' . "a"' * 201 + "]", "line 1 has more than 200 dots"),
        ("[a" + ".a" * 40 + "]\na" + ".a" * 40 + " = 1", "nested more than 64 deep"),
        ("a = " + "{a = " * 9000 + "1" + "}" * 9000, "nested more than 64 deep"),
        ("# a comment\n" * 10_000, "larger than 100,000 bytes"),
        ("seed = 0x" + "f" * 5000, "seed has more than 100 digits"),
        ('edge_posterior = "gaussian"', "graph cut cannot take"),
        ('method = "fixed"\nfeatures = "local"', "paper's features"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_config_names_the_file_and_the_cause(tmp_path, text, cause):
    path = tmp_path / "a.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"a.toml: .*{cause}"):
        read_config(path, {})


def test_every_method_has_its_config():
    found = {path.stem: read_config(path, {}).method for path in CONFIGS.glob("*.toml")}
    assert found == {method: method for method in CHOICES["method"]}


@pytest.mark.parametrize("value", ["true", "false"])
def test_a_config_of_an_earlier_release_opens_without_its_warm_start(tmp_path, warnings, value):
    (path := tmp_path / "a.toml").write_text(f"warm_start = {value}\nseed = 3")
    assert read_config(path, {}) == Config(seed=3)
    assert len(unshown()) == (value == "true")
