"""The learned look: with no prompt beside a random forest, under prompts, and at scale.

python -m benchmarks.look [--data DIR] [sets|prompts|scale]...

Commands are timed whole, on all cores. Memory is the peak sum over a command and its workers, read
from /proc, so this runs on Linux only.
"""

import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
from PIL import Image

from benchmarks import datasets, peers
from benchmarks.batch import measure
from benchmarks.timing import python
from segcli import load_model
from segcli.io.datasets.loader import Needs, load
from segcli.io.layout.sources import Sources
from segcli.learning.posteriors import Point, Product

SETS = ("horses", "blood", "membranes", "streets")
FOREST_SCRIPT = """
import pickle, sys
from pathlib import Path
import numpy as np
from PIL import Image
forest, images, masks = pickle.loads(Path(sys.argv[1]).read_bytes()), *map(Path, sys.argv[2:])
masks.mkdir(exist_ok=True)
for path in sorted(images.iterdir()):
    labels = forest(np.asarray(Image.open(path).convert("RGB")))
    Image.fromarray(labels).save(masks / f"{path.stem}.png")
"""


def evaluate(*arguments):
    command = [sys.executable, "-m", "segcli", "eval", *map(str, arguments), "--json", "-"]
    return json.loads(subprocess.run(command, capture_output=True).stdout)["rows"]


def loss(row):
    """Per picture for two labels, and over the whole set for several."""
    return f"{100 * (1 - row['mean_iou'] if 'mean_iou' in row else row['pascal']):.1f}"


def without_cut(path, target):
    """Each pixel takes the look's likeliest class."""
    model = load_model(path)
    unaries, edges = (part.mean for part in model.fits["none"].posteriors[0].parts)
    weights = Product((Point(np.ones_like(unaries)), Point(np.full_like(edges, 1e-9))))
    model.with_fit("none", replace(model.fits["none"], posteriors=(weights,))).save(target)


def forest_command(folder, work):
    """Trains it, and gives the arguments of a Python that masks the test pictures."""
    examples = load(Sources(folder / "train"), Needs("classes")).examples
    pictures = [each.view().picture for each in examples]
    maps = [e.class_map(picture.shape[:2]) for e, picture in zip(examples, pictures, strict=True)]
    (work / "forest.pickle").write_bytes(pickle.dumps(peers.Forest(pictures, maps)))
    return "-c", FOREST_SCRIPT, work / "forest.pickle", folder / "test/images", work / "forest"


def one_set(folder, work):
    work.mkdir()
    full, quick, alone = (work / f"{name}.json" for name in ("full", "quick", "alone"))
    train = ("train", folder / "train", "--prompt", "none", *datasets.LOCAL, "-o")
    seconds = [measure(*train, full)[0], measure(*train, quick, "--quick")[0]]
    python(*forest_command(folder, work))
    without_cut(full, alone)
    models = ("--model", alone, "--model", full, "--model", quick, "--predictions", work / "forest")
    *ours, forest = map(loss, evaluate(folder / "test", "--prompt", "none", *models))
    return [forest, *ours, *(f"{each:.1f}" for each in seconds), f"{full.stat().st_size / 1e6:.2f}"]


def sets(data, work):
    titles = ["Random forest", "The look alone", "With its cut", "`--quick`", "`train`, s"]
    titles += ["`train --quick`, s", "Model, MB"]
    columns = [one_set(data / "sets" / name, work / name) for name in SETS]
    return datasets.table(["", *SETS], zip(titles, *columns, strict=True))


def prompts(data, work):
    """Plain training beside the same with `look = false`, and the bundled model."""
    (work / "plain.toml").write_text("look = false")
    horses, grabcut, rows = data / "sets/horses", data / "grabcut", []
    tasks = [("horses", [horses / "train"], [horses / "test"], "box", "pascal")]
    for kind in ("trimap", "box", "scribbles", "clicks"):
        halves = ([grabcut, "--split", half] for half in ("odd", "even"))
        tasks.append(
            ("GrabCut", *halves, kind, "grabcut" if kind in ("trimap", "box") else "pascal")
        )
    for name, train, test, kind, measured in tasks:
        plain, looking = (work / f"{name}-{kind}-{each}.json" for each in ("plain", "look"))
        flags = ("train", *train, "--prompt", kind, "--loss", measured, *datasets.LOCAL, "-o")
        measure(*flags, plain, "--config", work / "plain.toml")
        measure(*flags, looking)
        found = evaluate(
            *test, "--prompt", kind, "--model", "local", "--model", plain, "--model", looking
        )
        is_used = "yes" if load_model(looking).fits[kind].decoder.uses_pixel_classifier else "no"
        rows.append(
            [name, kind, measured, *(f"{100 * row[measured]:.2f}" for row in found), is_used]
        )
    return datasets.table(
        ["Set", "Prompt", "Loss", "Bundled", "No look", "With a look", "Look used"], rows
    )


def scale(data, work):
    """Training on 500 pictures, and a 24-megapixel mosaic with the slowest kinds of model."""
    rows = []
    for name in ("membranes", "streets"):
        source, many, model = (
            data / "sets" / name / "train",
            work / f"many-{name}",
            work / f"{name}.json",
        )
        for part in ("images", "masks"):
            (many / part).mkdir(parents=True)
            files = sorted((source / part).absolute().iterdir())
            for number in range(500):
                file = files[number % len(files)]
                (many / part / f"{number:03}{file.suffix}").symlink_to(file)
        for file in source.glob("classes.txt"):
            (many / file.name).symlink_to(file.absolute())
        rows.append(
            [
                f"Training on 500 {name}",
                *measure("train", many, "--prompt", "none", *datasets.LOCAL, "-o", model),
            ]
        )
        picture = np.asarray(Image.open(min((source / "images").iterdir())).convert("RGB"))
        Image.fromarray(np.tile(picture, (12, 13, 1))[:4000, :6000]).save(work / "large.jpg")
        outputs = ("-o", work / name / "mask.png", "--confidence", work / name / "confidence.png")
        rows.append(
            [
                f"24 megapixels of {name}",
                *measure("predict", work / "large.jpg", "--model", model, *outputs),
            ]
        )
    return datasets.table(
        ["", "Seconds", "Peak MB"], [[a, f"{b:.0f}", f"{c:.0f}"] for a, b, c in rows]
    )


main = datasets.command(__doc__, sets, prompts, scale)

if __name__ == "__main__":
    main()
