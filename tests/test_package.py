import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.scenes import save, scene

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


@pytest.mark.parametrize("command", ["", "train", "eval", "predict", "export", "infer", "edit"])
def test_help_imports_nothing_heavy(command):
    result = python("-X", "importtime", "-m", "segcli", *command.split(), "--help")
    imported = set(re.findall(r"\| +(\w+)", result.stderr))
    assert "click" in imported
    assert not imported & {"numpy", "scipy", "PIL", "rich", "flask", "loky", "matplotlib"}


@pytest.mark.slow
def test_the_wheel_works_away_from_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    assert str(tmp_path) in python("-c", "import segcli; print(segcli)", cwd=tmp_path).stdout
    python("-m", "segcli", "train", "--features", "paper", "--iterations", 2, cwd=tmp_path)
    result = python(
        "-m", "segcli", "eval", "--model", "model.json", "--html", "a.html", cwd=tmp_path
    )
    assert "24 images" in result.stdout
    pages = [path.relative_to(ROOT) for path in ROOT.glob("segcli/editor/**/*.js")]
    assert pages
    assert all((tmp_path / page).exists() for page in pages)


@pytest.mark.skipif(not shutil.which("make"), reason="no make on PATH")
@pytest.mark.parametrize("version", [(3, 10), (3, 14)])
def test_make_names_the_pythons_that_work_before_it_installs(tmp_path, version):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys, platform; sys.version_info = {version}"
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}, "text": True}
    result = subprocess.run(
        ["make", "demo", f"PYTHON={sys.executable}"], capture_output=True, **options
    )
    assert result.returncode and "3.11, 3.12 or 3.13" in result.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize("prompt", ["--trimap trimap.png", "--box 2,2,78,58", "--box 14,6,62,52"])
def test_a_trimap_or_a_box_does_not_wait_for_scipy(tmp_path, prompt):
    save(tmp_path / "a.png", scene().picture)
    save(tmp_path / "trimap.png", scene().trimap)
    command = f"-X importtime -m segcli predict a.png -o m.png {prompt}"
    said = python(*command.split(), cwd=tmp_path).stderr
    assert "maxflow" in said and "scipy" not in said
