"""Objects that a model tells apart stay apart in every output."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pycocotools.coco import COCO

from segcli import Prompt, load_model
from segcli.imaging.overlay import OUTLINE
from segcli.io.datasets.loader import EXPORTING
from segcli.io.datasets.loader import load as load_data
from segcli.io.datasets.objects import labels_of
from segcli.io.layout.sources import Sources
from tests import halves
from tests.scenes import PAIR_BOXES, SHAPE, garden, load, pair, save, snapshot, write

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
PREDICT = "predict images --model m.json"


@pytest.fixture(autouse=True)
def pictures(command, monkeypatch):
    halves.register(monkeypatch)
    halves.halving_model().save("m.json")
    for seed, name in enumerate("ab", 5):
        save(f"images/{name}.png", pair(seed)[0])


@pytest.fixture
def gardens():
    halves.halving_model(with_classes=True).save("m.json")
    for seed, name in enumerate("ab", 5):
        save(f"images/{name}.png", garden(seed, SHAPE)[0])


def rows(path, name="a"):
    with Path(path).open(newline="") as file:
        return [row for row in csv.DictReader(file) if row.pop("name") == name]


def as_text(objects):
    return [{key: str(value) for key, value in row.items()} for row in objects]


def objects_in(sources):
    """The class and the pixels of each object of the first picture."""
    labels = labels_of(load_data(sources, EXPORTING).examples[0], SHAPE)
    pairs = enumerate(labels.all_objects, 1)
    return sorted((e.label, np.flatnonzero(labels.instances == n).tolist()) for n, e in pairs)


def test_all_outputs_have_both_discs(command):
    outputs = "-o masks --instances n --objects o.csv --coco c.json --overlay v"
    said = command(f"{PREDICT} {outputs}").stderr
    assert said.splitlines()[-1] == "Found 4 objects in 2 pictures."
    numbers, table, coco = load("n/a.png"), rows("o.csv"), COCO("c.json")
    assert numbers.dtype == np.uint16 and (numbers == pair()[1]).all()
    assert (load("masks/a.png") == 255 * (numbers > 0)).all()
    assert [int(row["area"]) for row in table] == np.bincount(numbers.ravel())[1:].tolist()
    assert tuple(float(row["score"]) for row in table) == halves.SCORES
    for number, score in enumerate(halves.SCORES, 1):
        assert (coco.annToMask(coco.anns[number]) == (numbers == number)).all()
        assert coco.anns[number]["score"] == score
    assert (load("v/a.png")[30, 38:40] == OUTLINE).all()


@pytest.mark.usefixtures("gardens")
def test_with_classes_the_count_and_the_overlay_show_each_object(command):
    said = command("predict images/a.png --model m.json --objects o.csv --overlay v.png").stderr
    classes = [row["class"] for row in rows("o.csv")]
    berries, leaves = classes.count("berry"), classes.count("leaf")
    assert said.endswith(f"Found {berries + leaves} objects: {berries} berry, {leaves} leaf.\n")
    assert berries >= 2 <= leaves and (load("v.png") == 255).all(axis=2).sum() > 40


def test_python_gives_what_the_command_writes(command):
    boxes = " ".join(f"--box {','.join(map(str, box))}" for box in PAIR_BOXES)
    cases = [
        ("m.json", "", None),
        ("local", boxes, Prompt(box=PAIR_BOXES)),
        ("local", "--box 4,10,74,50", Prompt(box=(4, 10, 74, 50))),
    ]
    for (model, options, prompt), count in zip(cases, [2, 2, 1], strict=True):
        command(f"predict images/a.png --model {model} {options} --instances n.png --objects o.csv")
        result = load_model(model).segment(load("images/a.png"), prompt)
        assert (result.instances == load("n.png")).all() and result.instances.max() == count
        assert as_text(result.objects) == rows("o.csv")


@pytest.mark.parametrize("format", ["coco", "yolo", "labelme", "voc"])
@pytest.mark.parametrize("with_classes", [False, True])
def test_export_keeps_them_apart(command, request, format, with_classes):
    if with_classes:
        request.getfixturevalue("gardens")
    command(f"{PREDICT} -o masks")
    command(f"export --images images --masks masks --to {format} -o out/")
    result = load_model("m.json").segment(load("images/a.png"))
    right = [
        (row["class"], np.flatnonzero(result.instances == row["object"]).tolist())
        for row in result.objects
    ]
    coco = Sources(images=Path("images"), masks=Path("out/annotations.json"))
    assert objects_in(coco if format == "coco" else Sources(Path("out"))) == sorted(right)


def test_boxes_in_the_folder_only_name_the_objects(command):
    command(f"{PREDICT} -o masks")
    write("boxes.csv", "image,label,x0,y0,x1,y1\na.png,fig,4,10,74,50\nb.png,fig,4,10,74,50")
    assert [label for label, _ in objects_in(Sources(Path()))] == ["fig", "fig"]


@pytest.mark.parametrize("first", ["", "--objects first.csv"])
def test_resuming_gives_the_files_of_one_run(command, monkeypatch, first):
    command(f"{PREDICT} -o whole --objects whole.csv --coco whole.json")
    command(f"predict images/a.png --model m.json -o masks/ {first}")
    said = command(f"{PREDICT} -o masks --objects o.csv --coco c.json --resume").stderr
    assert "1 written, 1 already there" in said and "Found 4 objects" in said
    assert Path("o.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert Path("c.json").read_bytes() == Path("whole.json").read_bytes()
    monkeypatch.setattr("segcli.batch.predictor.CutPicture", None)
    assert "Found 4 objects" in command(f"{PREDICT} -o masks --resume").stderr


def test_workers_give_the_same_files(command, segcli, monkeypatch):
    write("sitecustomize.py", halves.IN_A_NEW_PROCESS)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    command(f"{PREDICT} --objects one.csv")
    segcli(*PREDICT.split(), "--objects", "two.csv", "--jobs", 2)
    assert Path("one.csv").read_bytes() == Path("two.csv").read_bytes()


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_table(command, segcli):
    distributed = pytest.importorskip("distributed")
    command(f"{PREDICT} --objects one.csv")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **local
    ) as cluster:
        on_cluster = "--scheduler", cluster.scheduler_address
        said = segcli(*PREDICT.split(), "--objects", "two.csv", *on_cluster).stderr
    assert "Found 4 objects" in said
    assert Path("one.csv").read_bytes() == Path("two.csv").read_bytes()


def test_the_clean_up_acts_on_each_object(command):
    picture = pair()[0]
    picture[:20, 39:] = picture[0, 0]
    save("images/a.png", picture)
    command(f"{PREDICT} --largest -o masks --instances n")
    assert (load("n/a.png") == (pair()[1] == 1)).all()
    assert ((load("masks/a.png") > 0) == (pair()[1] == 1)).all()


def test_too_many_objects_for_a_png_go_into_a_tiff(command, monkeypatch):
    command(f"{PREDICT} --instances n")
    with monkeypatch.context() as patch:
        patch.setattr("segcli.io.images.encoding.MOST_IN_PNG", 1)
        assert "in place of a PNG" in command(f"{PREDICT} --instances n").stderr
        numbers = tifffile.imread("n/a.tif")
        assert numbers.dtype == np.uint32 and (numbers == pair()[1]).all()
        assert sorted(each.name for each in snapshot(Path("n"))) == ["a.tif", "b.tif"]
        assert "2 already there" in command(f"{PREDICT} --instances n --resume").stderr
        tifffile.imwrite("c.tif", pair()[0])
        said = command("predict c.tif --model m.json --instances c.png", status=1).stderr
        assert "too many for a PNG" in said and (tifffile.imread("c.tif") == pair()[0]).all()
    command("predict images/a.png --model m.json --instances named.tif")
    assert tifffile.imread("named.tif").dtype == np.uint16


def test_a_persons_mask_is_divided_by_its_own_objects_or_else_by_the_models(command):
    thirds = (pair()[1] > 0) * (1 + np.arange(SHAPE[1]) // 27).astype(np.uint16)
    save("masks/a.png", thirds), save("masks/b.png", thirds.clip(max=1))
    write("edits/a.json", json.dumps({}))
    command(f"{PREDICT} -o masks --instances n")
    assert (load("n/a.png") == thirds).all() and (load("n/b.png") == pair()[1]).all()


def test_a_model_that_finds_components_says_no_count(command):
    assert "Found" not in command("predict images --box 4,10,74,50 --objects o.csv").stderr
