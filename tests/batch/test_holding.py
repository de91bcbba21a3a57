"""A picture is decoded once in a run, unless memory forbids."""

import pickle
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from segcli.batch.holding import HeldExample, hold
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.io.layout.sources import Sources
from segcli.training.cases import cases_for
from segcli.training.classifier.learner import ClassifierLearner
from segcli.training.config import Config
from segcli.warnings import collecting
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers
from tests.loading import to_score
from tests.scenes import SHAPE, save, scene, sides_of, write_folder, write_gardens

TRAIN = "train set --quick --iterations 2"


@pytest.fixture
def opened(monkeypatch):
    """Counts how often a decoder has opened each file."""
    from segcli.io.images import decoding

    counts, original = Counter(), decoding.opened

    def counting(path):
        counts[Path(path)] += 1
        return original(path)

    monkeypatch.setattr(decoding, "opened", counting)
    return lambda folder: {n for path, n in counts.items() if path.parent.name == folder}


def held(folder, memory=10**9, jobs=1):
    with Workers(jobs) as workers:
        return hold(to_score(Sources(folder)).examples, workers, Monitor(), memory)


@pytest.mark.parametrize(
    "line",
    [
        f"{TRAIN} --validate other",
        f"{TRAIN} --prompt none --validate 0.3",
        "eval set --model paper --model local -o out",
    ],
)
def test_train_and_eval_decode_each_picture_once(command, opened, line):
    write_folder(Path("set"), "abc"), write_gardens(Path("other"), [0])
    Path("other/classes.txt").unlink()
    command(line)
    assert opened("images") == {1} and opened("trimaps") <= {1}
    assert opened("masks") <= {1, 2}  # the meaning of all masks is settled first


def test_predict_decodes_each_picture_once(command, opened):
    write_folder(Path("set"), "ab")
    command("predict set --model paper -o out --overlay over --cutout cut --objects o.csv")
    assert opened("images") == opened("trimaps") == {1}


def test_the_model_does_not_depend_on_what_is_held(command, monkeypatch):
    write_folder(Path("set"), "abc")
    command(TRAIN)
    monkeypatch.setattr("segcli.batch.holding._MEMORY", 0)
    command(f"{TRAIN} -o unheld.json")
    assert Path("model.json").read_text() == Path("unheld.json").read_text()


@pytest.mark.parametrize("jobs", [1, 2])
def test_examples_beyond_the_memory_stay_on_the_disk(folder, jobs):
    examples = held(folder, memory=60_000, jobs=jobs)
    assert [isinstance(each, HeldExample) for each in examples] == [True, True, False]
    assert not any(isinstance(each, HeldExample) for each in held(folder, 1000, jobs))


def test_what_workers_send_back_holds_no_second_copy(folder):
    examples, config = held(folder), Config(prompt="trimap")
    with Workers(2) as workers:
        read = ClassifierLearner(config, Classes(), workers).read(examples)
        _, cases = cases_for(examples, config, workers, Monitor())
    for kept in (read, [each.example for each in cases]):
        assert {*map(id, kept)} == {*map(id, examples)}


def test_large_pictures_are_not_sent_between_processes(folder):
    for name in "abc":
        save(folder / f"images/{name}.png", np.zeros((1200, 1200, 3), np.uint8))
    assert all(isinstance(each, HeldExample) for each in held(folder, jobs=1))
    assert not any(isinstance(each, HeldExample) for each in held(folder, jobs=2))


@pytest.mark.parametrize("mixed", ["ignore", "background", "foreground"])
def test_a_held_example_gives_what_its_files_gave(folder, mixed):
    mask = scene().mask.copy()
    mask[0, :3] = 128
    save(folder / "masks/a.png", mask)
    plain, example = to_score(Sources(folder)).examples[0], held(folder)[0]
    classes, example = plain.class_map(SHAPE, mixed), pickle.loads(pickle.dumps(example))
    shutil.rmtree(folder)
    assert np.array_equal(example.class_map(SHAPE, mixed), classes)
    assert np.array_equal(sides_of(example, SHAPE), mask)
    assert np.array_equal(example.view().picture, scene().picture)
    assert np.array_equal(example.prompt(SHAPE).trimap, scene().trimap)


def test_nothing_that_a_caller_computes_stays_behind(folder):
    example = held(folder)[0]
    example.view().scaled((30, 40))
    assert not example.view().cache


def test_warnings_and_failures_come_when_their_part_is_needed(folder):
    save(folder / "trimaps/a.png", scene().trimap, palette=np.arange(255, -1, -1).repeat(3))
    (folder / "trimaps/b.png").write_bytes(b"no picture")
    (folder / "images/c.png").write_bytes(b"no picture")
    with collecting() as warnings:
        a, b, c = held(folder)
        assert not warnings and b.class_map(b.view().shape).any()
        a.prompt(SHAPE)
        assert "shows 0 as white" in next(iter(warnings)).cause
    with pytest.raises(InputError, match=r"trimaps.b\.png: not a readable"):
        b.prompt(SHAPE)
    with pytest.raises(InputError, match=r"images.c\.png: not a readable"):
        c.view()
