"""The last lines of `make demo`, from the files that it wrote into demo/."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from segcli.imaging.components import components


def scores(folder):
    (row,) = json.loads(Path(folder, "scores.json").read_bytes())["rows"]
    return row


def bean_counts():
    """For each picture that training left out: the beans found, the true ones, and their clumps."""
    with Path("demo/beans/objects.csv").open(newline="") as file:
        found = Counter(row["name"] for row in csv.DictReader(file))
    for path in sorted(Path("data/beans/masks").glob("*.png"))[1::2]:
        numbers = np.asarray(Image.open(path))
        yield found[path.stem], len(np.unique(numbers[numbers > 0])), components(numbers > 0)[1]


def in_columns(counts):
    return "".join(f"{count:4}" for count in counts)


fit = json.loads(Path("demo/model.json").read_bytes())["prompts"]["none"]
row, beans = scores("demo"), scores("demo/beans")["objects"]
masks = [*Path("demo/masks").glob("*.png")]
found, true, clumps = zip(*bean_counts(), strict=True)

print(f"""
Learned   From {len(fit["training"]["images"])} pictures and their true masks: what the object \
looks like, and how to cut it out.
Masked    {len(masks)} pictures, with no box, stroke or click.
How good  On the {row["images"]} that it had not seen, the masks overlap the true ones by \
{1 - row["pascal"]:.1%} (IoU).
Open      demo/report.html shows those masks and their errors. The results for all pictures are
          in demo/masks, demo/overlays and demo/cutouts.

Counted   A second model learned to tell touching beans apart. In {len(true)} pictures that it had \
not seen:
            found     {in_columns(found)}   in all {sum(found)}
            true      {in_columns(true)}   in all {sum(true)}, which lie in {sum(clumps)} clumps
How good  A picture's count is off by {beans["count_error"]:.1%} on average, and the object \
accuracy is {beans["accuracy"]:.1%}.
Open      demo/beans/report.html shows the errors. Each bean is outlined in demo/beans/overlays,
          numbered in demo/beans/instances, and measured in demo/beans/objects.csv.

To use your own pictures: docs/walkthrough.md""")
