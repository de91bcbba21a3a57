"""Pictures that are read by window give what they would give whole."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from msgspec import structs

import segcli
from segcli.imaging import lazy
from segcli.io.images.source import Source
from tests.instruments import balls, lit, overlap, save_imagej, save_map
from tests.scenes import CLASSES, garden, snapshot

OUTPUTS = "-o {0}/masks --instances {0}/numbers --confidence {0}/sure --objects {0}/o.csv"
OUTPUTS += " --geojson {0}/lines"
CLEANUP = "--min-area 120 --fill-holes 30"


def assert_same_by_window(command, make_all_large, options=""):
    command(f"predict new --model m.json {OUTPUTS.format('whole')} {options}")
    make_all_large()
    command(f"predict new --model m.json {OUTPUTS.format('parts')} {options}")
    for name in "masks", "numbers", "sure":
        whole, parts = (tifffile.imread(f"{each}/{name}/a.tif") for each in ("whole", "parts"))
        assert whole.any() and np.abs(whole.astype(int) - parts).max() <= (name == "sure")
    assert Path("whole/o.csv").read_text() == Path("parts/o.csv").read_text()
    whole, parts = (json.loads(Path(e, "lines/a.geojson").read_text()) for e in ("whole", "parts"))
    assert whole["features"] == parts["features"]
    assert (
        "1 already there"
        in command(f"predict new --model m.json -o parts/masks --resume {options}").stderr
    )


@pytest.mark.parametrize("options", ["", CLEANUP])
@pytest.mark.parametrize("separate", [False, True])
def test_a_raster_has_no_seams(command, grey_model, make_all_large, separate, options):
    if separate:
        grey_model()
    values = lit(balls(0, (230, 260), 150, apart=1.5)).astype(np.int16)
    values[5::23, 4::19], values[90:120, :70] = 300, -9999
    save_map("new/a.tif", values, nodata=-9999, compress="deflate")
    assert_same_by_window(command, make_all_large, options)


@pytest.mark.parametrize("options", ["", CLEANUP, "--largest"])
def test_classes_at_another_working_size_have_none(command, make_all_large, options):
    model = segcli.train(
        *zip(*map(garden, range(4)), strict=True), classes=CLASSES, quick=True, iterations=5
    )
    plan = structs.replace(model.classifier.plan, zoom=0.7)
    model.with_classifier(replace(model.classifier, plan=plan)).save("m.json")
    save_map("new/a.tif", np.moveaxis(garden(9, (210, 250), 60)[0], -1, 0), tiled=True)
    assert_same_by_window(command, make_all_large, options)


@pytest.mark.parametrize("separate", [False, True])
def test_a_volume_has_none(command, grey_model, make_all_large, separate):
    if separate:
        grey_model()
    save_imagej("new/a.tif", lit(balls(0, (30, 50, 56), 12)), "ZYX", (1, 1, 1))
    assert_same_by_window(command, make_all_large)


def test_an_object_that_is_larger_than_any_halo_stays_one(
    command, grey_model, make_all_large, monkeypatch
):
    grey_model(), make_all_large()
    monkeypatch.setattr("segcli.decoders.objects.blocks._MOST_PIXELS", 0)
    monkeypatch.setattr("segcli.decoders.objects.blocks._HALOS", {2: 1})
    # With these weights, whatever hangs together is one object.
    monkeypatch.setattr(
        "segcli.inference.tree_cut.Hierarchy.best_cut",
        lambda own, _: ~np.isin(np.arange(len(own)), own.pairs),
    )
    river = np.abs(np.arange(120)[:, None] - 60 - 40 * np.sin(np.arange(400) / 30)) < 9
    save_map("a.tif", lit(river))
    command("predict a.tif --model m.json --instances n.tif")
    assert np.unique(tifffile.imread("n.tif")[river]).tolist() in ([1], [0, 1])


def test_training_and_predicting_never_read_it_whole(command, make_all_large, monkeypatch):
    mask, read, windows = balls(0, (400, 400), 60) > 0, Source._raster, []
    labels = np.full(mask.shape, 255, np.uint8)
    labels[:90, 110:290] = mask[:90, 110:290]
    save_map("set/images/a.tif", lit(mask)), save_map("set/masks/a.tif", labels, nodata=255)
    make_all_large()
    monkeypatch.setattr("segcli.io.datasets.parts._SIDES", {2: (100, 100)})
    monkeypatch.setattr("segcli.io.labels.summary._SIDES", {2: 100})
    monkeypatch.setattr("segcli.imaging.excerpts._SIDE", 4)
    monkeypatch.setattr(Source, "_raster", lambda own, t, e: windows.append(e) or read(own, t, e))
    said = command("train set --quick --iterations 5 -o m.json").stderr
    assert "only 2 of its 16 tiles" in said
    assert max(rows.stop - rows.start for rows, _ in windows) == 100
    monkeypatch.setattr(lazy, "MOST_IN_MEMORY", 399 * 400)
    monkeypatch.setattr("segcli.decoders.tiled.tiles", lambda shape, *_: lazy.tiles(shape, 40, 8))
    monkeypatch.setattr("segcli.plan.adapting._TEST_SIDE", 40)
    command("predict set/images --model m.json -o out --objects o.csv")
    assert overlap(tifffile.imread("out/a.tif"), mask) > 0.9
    assert (
        "must be held whole"
        in command("predict set/images --model m.json --overlay x", status=1).stderr
    )


def test_a_run_that_is_stopped_leaves_no_file(command, grey_model, make_all_large, monkeypatch):
    save_map("new/a.tif", lit(balls(0, (230, 260))))
    make_all_large()

    def half_copied(source, target):
        target.write(source.read(50))
        raise KeyboardInterrupt

    monkeypatch.setattr("segcli.io.atomic.shutil.copyfileobj", half_copied)
    command("predict new --model m.json -o out", status=1)
    assert not snapshot(Path("out"))
