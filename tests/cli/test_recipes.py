"""The manual's recipes, run as they are written."""

import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import roifile
from PIL import Image
from rasterio.features import shapes
from rasterio.warp import transform_geom

from tests.instruments import (
    UTM,
    balls,
    banded,
    column,
    lit,
    overlap,
    save_imagej,
    save_map,
    save_scan,
)
from tests.scenes import PAIR_BOXES, load, pair, save, scene, write, write_gardens, yolo_line

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text("utf-8")


@pytest.fixture
def follow(command):
    def run(heading):
        (section,) = (each for each in MANUAL.split("\n## ") if each.startswith(heading))
        lines = re.findall(r"^segcli (.*)", section.replace("\\\n", ""), re.MULTILINE)
        return [command(shlex.join(shlex.split(line))) for line in lines]

    return run


def test_a_segmentation_set(follow):
    write("boxed/data.yaml", "names: [plum, fig]")
    for split in ("train", "val"):
        save(f"boxed/images/{split}/a.jpg", pair()[0])
        write(f"boxed/labels/{split}/a.txt", "".join(map(yolo_line, (1, 0), PAIR_BOXES)))
    assert not any("Warning" in each.stderr for each in follow("From a detection set"))
    lines = Path("segmented/labels/val/a.txt").read_text().splitlines()
    assert [line[0] for line in lines] == ["1", "0"] and len(lines[0].split()) > 20


def test_counting(follow):
    write_gardens(Path("labelled"), range(3)), write_gardens(Path("new"), [7])
    Path("plates").mkdir(), Path("new/images").rename("plates/monday")
    follow("Counting")
    rows, truth = (
        list(csv.DictReader(Path("cells.csv").read_text().split())),
        load("new/masks/7.png"),
    )
    assert len(rows) == load("numbers/monday/7.png").max()
    for number, name in ((1, "berry"), (2, "leaf")):
        area = sum(int(row["area"]) for row in rows if row["class"] == name)
        assert area == pytest.approx((truth == number).sum(), rel=0.1)


def test_product_photos(follow):
    save("teddy.jpg", Image.fromarray(scene().picture).resize((800, 600)))
    save("photos/a.png", scene().picture), save("trimaps/a.png", scene().trimap)
    follow("Product photos")
    for pixels, side in ((load("teddy-white.jpg"), 320), (load("shop/a.png"), 32)):
        assert np.allclose(pixels.shape[:2], side, rtol=0.2) and pixels[0, 0].min() > 250


def test_fluorescence(follow, command):
    for seed in range(3):
        values, numbers = banded(seed, 2, count=7, apart=1.6)
        save_imagej(f"stained/images/{seed}.tif", values, "CYX", (0.5, 0.5))
        save(f"drawn/{seed}.png", numbers)
    command("export --images stained/images --masks drawn --to imagej -o stained/masks")
    for copy in Path("stained/masks").glob("*.tif"):
        copy.unlink()
    save_imagej("wells/a.tif", banded(9, 2)[0], "CYX", (0.5, 0.5))
    follow("A folder of fluorescence")
    assert column("wells.csv", "diameter_um") == pytest.approx([7] * 4, rel=0.1)
    assert len(roifile.roiread("outlines/a.zip")) == 4


def test_a_satellite_scene(follow):
    bands, lakes = banded(0, 5, shape=(120, 150), count=8, radius=10)
    save_map("region/images/scene.tif", bands)
    drawn = np.zeros(lakes.shape, np.uint8)
    drawn[:, :90] = 1 + (lakes[:, :90] > 0)
    features = [
        {"geometry": transform_geom(UTM["crs"], "EPSG:4326", each), "properties": {"class": name}}
        for number, name in ((1, "land"), (2, "water"))
        for each, _ in shapes(drawn, drawn == number, transform=UTM["transform"])
    ]
    write("region/masks/scene.geojson", json.dumps({"features": features}))
    follow("A satellite scene")
    assert overlap(load("water.tif"), lakes) > 0.9
    assert column("lakes.csv", "area_m2") == pytest.approx([31_416] * 8, rel=0.1)


def test_scans(follow):
    for seed, root in enumerate(["scans/images"] * 2 + ["patients"]):
        organ = balls(seed, (20, 22, 24), 1, 6).astype(np.uint8)
        save_scan(f"{root}/{seed}.nii.gz", lit(organ, seed), np.diag([2, 2, 2, 1]))
        if root != "patients":
            save_scan(f"scans/masks/{seed}.nii.gz", organ, np.diag([2, 2, 2, 1]))
    write("scans/classes.txt", "background\norgan")
    follow("A set of scans")
    assert column("volumes.csv", "volume_mm3") == pytest.approx([8 * organ.sum()], rel=0.1)
