import json
import math
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.processes import running

# Rain, a sprinkler with three settings, and wet grass, which never happens without either.
GARDEN = """BAYES
3
2 3 2
3
1 0
1 1
3 0 1 2

2  0.8 0.2
3  0.5 0.3 0.2
12 1 0  0.5 0.5  0.1 0.9   0.2 0.8  0.1 0.9  0 1
"""
WET = np.array([[0, 0.5, 0.9], [0.8, 0.9, 1]]) * np.outer([0.8, 0.2], [0.5, 0.3, 0.2])


@pytest.fixture(autouse=True)
def garden(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "garden.uai").write_text(GARDEN)
    (tmp_path / "wet").write_text("1 2 1")
    (tmp_path / "impossible").write_text("3 0 0 1 0 2 1")


@pytest.fixture
def infer(segcli):
    return lambda options, status=0: segcli("infer", "garden.uai", *options.split(), status=status)


def test_map(infer):
    answer = json.loads(infer("--task map --json -").stdout)
    assert answer == {"labels": [0, 0, 0], "score": pytest.approx(math.log(0.4)), "optimal": True}


def test_lp_with_evidence(infer):
    answer = json.loads(infer("--task lp --evidence wet --json -").stdout)
    assert answer == {"label_sets": [[0], [2], [1]], "score": pytest.approx(math.log(WET.max()))}


def test_marginals_with_evidence(infer):
    result = infer("--task mar --evidence wet --json -")
    answer = json.loads(result.stdout)
    rain, sprinkler, wet = answer["marginals"]
    assert rain == pytest.approx(WET.sum(axis=1) / WET.sum(), abs=2e-3)
    assert sprinkler == pytest.approx(WET.sum(axis=0) / WET.sum(), abs=2e-3)
    assert wet == [0, 1]
    assert 0 <= answer["log_z_bound"] - math.log(WET.sum()) <= answer["gap"]
    assert answer["converged"]
    assert not result.stderr


@pytest.mark.parametrize(
    ("task", "summary"), [("map", "score -1.93"), ("lp", "0 of 3 undecided"), ("mar", "log Z <=")]
)
def test_text_is_printed_beside_a_json_file(infer, tmp_path, task, summary):
    lines = infer(f"--task {task} --evidence wet --json out.json").stdout.splitlines()
    assert summary in lines[0]
    assert [line.split()[0] for line in lines[2:]] == ["0", "1", "2"]
    assert json.loads((tmp_path / "out.json").read_text())


def test_exact_marginals_with_evidence(infer):
    result = infer("--task mar --exact-marginals --evidence wet --json -")
    rain, sprinkler = (pytest.approx(WET.sum(axis) / WET.sum(), abs=1e-12) for axis in (1, 0))
    assert json.loads(result.stdout) == {
        "marginals": [rain, sprinkler, [0, 1]],
        "log_z": pytest.approx(math.log(WET.sum()), abs=1e-12),
        "exact": True,
    }
    assert not result.stderr


def test_exact_marginals_as_text_beside_a_json_file(infer, tmp_path):
    lines = infer("--task mar --exact-marginals --json out.json").stdout.splitlines()
    assert lines[0] == "log Z = 0.000000, exact"
    assert lines[2].split() == ["0", "0.8000", "0.2000"]
    assert json.loads((tmp_path / "out.json").read_text())["exact"]


def test_an_exact_oracle_does_not_claim_exact_marginals(infer):
    answer = json.loads(infer("--task mar --exact --json -").stdout)
    assert set(answer) == {"marginals", "log_z_bound", "gap", "oracle_calls", "converged"}


@pytest.mark.parametrize("option", ["--gap 1", "--max-calls 20000", "--exact", "--time-limit 9"])
def test_exact_marginals_refuse_the_options_of_frank_wolfe(infer, option):
    result = infer(f"--task mar --exact-marginals {option}", status=2)
    assert f"{option.split()[0]} steers Frank-Wolfe" in result.stderr


@pytest.mark.parametrize("task", ["map", "lp"])
def test_exact_marginals_go_with_mar(infer, task):
    result = infer(f"--task {task} --exact-marginals", status=2)
    assert "--exact-marginals goes with --task mar" in result.stderr


def test_stopping_early_warns_on_standard_error(infer):
    result = infer("--task mar --gap 1e-9 --max-calls 30 --json -")
    assert not json.loads(result.stdout)["converged"]
    assert "the gap is still" in result.stderr


@pytest.fixture
def glass(tmp_path):
    """A spin glass on 60 variables, all joined: one exact oracle call would take hours."""
    pairs = [(i, j) for i in range(60) for j in range(i)]
    scopes = "".join(f"2 {i} {j}\n" for i, j in pairs)
    couplings = np.exp(np.random.default_rng(0).normal(size=len(pairs)))
    tables = "".join(f"4 {agree} 1 1 {agree}\n" for agree in couplings)
    (tmp_path / "glass.uai").write_text(f"MARKOV 60 {'2 ' * 60} {len(pairs)}\n{scopes}{tables}")


def test_too_wide_for_exact_marginals_names_the_way_out(segcli, glass, tmp_path):
    options = ["--task", "mar", "--exact-marginals", "--json", "out.json"]
    result = segcli("infer", "glass.uai", *options, status=1)
    assert "glass.uai: the network is too wide" in result.stderr
    assert "leave out --exact-marginals" in result.stderr
    assert not result.stdout and not (tmp_path / "out.json").exists()


def test_the_time_limit_ends_an_oracle_call(segcli, glass):
    result = segcli(
        *["infer", "glass.uai", "--task", "mar", "--exact", "--time-limit", "0.5", "--json", "-"]
    )
    answer = json.loads(result.stdout)
    assert not answer["converged"] and np.sum(answer["marginals"]) == pytest.approx(60)
    assert "raise --time-limit" in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")
def test_ctrl_c_ends_an_oracle_call_and_gives_the_answer_so_far(glass):
    reader, terminal = os.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": terminal}
    options["env"] = os.environ | {"TERM": "xterm"}
    line = [
        sys.executable,
        *["-m", "segcli", "infer", "glass.uai", "--task", "mar", "--exact", "--json", "-"],
    ]
    with running(line, **options) as process:
        os.close(terminal)
        shown = b""
        while b"oracle calls" not in shown:
            shown += os.read(reader, 4096)
        os.killpg(process.pid, signal.SIGINT)
        printed, _ = process.communicate(timeout=60)  # ends only once the solver has ended too
    os.close(reader)
    assert process.returncode == 130 and len(json.loads(printed)["marginals"]) == 60


@pytest.mark.parametrize("task", ["map", "lp", "mar", "mar --exact-marginals"])
def test_impossible_evidence_names_both_files(infer, task):
    result = infer(f"--task {task} --evidence impossible", status=1)
    assert "garden.uai given impossible: every labelling has probability zero" in result.stderr


def test_a_missing_file_is_a_failed_input(infer):
    assert "absent: No such file" in infer("--task map --evidence absent", status=1).stderr


@pytest.mark.parametrize(
    "options", ["", "--task mar --gap nan", "--task map --exact", "--task lp --time-limit 1"]
)
def test_wrong_usage(infer, options):
    assert "Usage" in infer(options, status=2).stderr
