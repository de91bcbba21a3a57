"""How true `segcli export`'s polygons are, and how its time and memory grow.

python -m benchmarks.export [--data DIR] [--images 3000]
"""

import contextlib
import io
import os
import tempfile
from pathlib import Path

import click
import cv2
import numpy as np
from PIL import Image
from pycocotools.coco import COCO

from benchmarks import datasets
from benchmarks.batch import DISTINCT, SHAPE, measure
from segcli.io.labels.masks import read_mask

FORMATS = (["coco"], ["coco", "--polygons"], ["yolo"], ["labelme"], ["voc"])


def by_pycocotools(root):
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO(root / "annotations.json")
    for number, image in coco.imgs.items():
        masks = map(coco.annToMask, coco.imgToAnns[number])
        yield Path(image["file_name"]).stem, sum(masks) > 0


def by_opencv(root, to_pixels):
    for path in (root / "images").iterdir():
        size = Image.open(path).size
        mask = np.zeros(size[::-1], np.uint8)
        for line in (root / "labels" / f"{path.stem}.txt").read_text().splitlines():
            points = np.array(line.split()[1:], float).reshape(-1, 2) * size
            cv2.fillPoly(mask, [to_pixels(points).astype(np.int32)], 1)
        yield path.stem, mask > 0


def fidelity(horses, root):
    measure("export", horses, "--to", "coco", "--polygons", "-o", root / "coco")
    measure("export", horses, "--to", "yolo", "-o", root / "yolo")
    readers = {
        "COCO, by pycocotools": by_pycocotools(root / "coco"),
        "YOLO, by `fillPoly`, points cut to whole pixels": by_opencv(root / "yolo", np.trunc),
        "YOLO, by `fillPoly`, points rounded": by_opencv(root / "yolo", np.round),
    }
    for reader, drawn in readers.items():
        pairs = [(mask, read_mask(horses / "masks" / f"{name}.png") > 128) for name, mask in drawn]
        ious = [(mask & truth).sum() / (mask | truth).sum() for mask, truth in pairs]
        yield reader, f"{np.mean(ious):.3f}", f"{min(ious):.3f}"


def write_cells(folder, seed):
    """A picture of about forty cells, and its mask."""
    rng, mask = np.random.default_rng(seed), np.zeros(SHAPE, np.uint8)
    for x, y in rng.uniform(0, SHAPE[::-1], (50, 2)):
        cv2.ellipse(mask, ((x, y), rng.uniform(12, 40, 2).tolist(), rng.uniform(0, 180)), 255, -1)
    Image.fromarray(mask // 2 + rng.integers(0, 30, SHAPE, np.uint8)).save(folder / f"{seed}.jpg")
    Image.fromarray(mask).save(folder / f"{seed}.png")


def growth(images, root):
    counts = images // 10, images
    for seed in range(DISTINCT):
        write_cells(root, seed)
    for count in counts:
        for part, ending in (("images", "jpg"), ("masks", "png")):
            (folder := root / str(count) / part).mkdir(parents=True)
            for number in range(count):
                os.link(root / f"{number % DISTINCT}.{ending}", folder / f"{number}.{ending}")
    for to in FORMATS:
        (few, small), (many, large) = (
            measure("export", data, "--to", *to, "-o", data / "".join(to), "--jobs", 1)
            for data in (root / str(count) for count in counts)
        )
        yield " ".join(to), f"{few:.1f}", f"{many:.1f}", f"{small:.0f}", f"{large:.0f}"


@click.command(help=__doc__)
@datasets.data_option
@click.option("--images", type=click.IntRange(min=10), default=3000, show_default=True)
def main(data, images):
    with tempfile.TemporaryDirectory() as name:
        rows = fidelity(data / "sets" / "horses" / "test", Path(name))
        print(datasets.table(["Polygons", "Mean IoU", "Least"], rows), end="\n\n")
        sizes = [f"{unit}, {n}" for unit in ("Seconds", "Peak MB") for n in (images // 10, images)]
        print(datasets.table(["Format", *sizes], growth(images, Path(name))))


if __name__ == "__main__":
    main()
