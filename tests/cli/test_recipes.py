"""The manual's recipes, run as they are written."""

import csv
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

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
