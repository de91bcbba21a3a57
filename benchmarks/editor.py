"""Time from a stroke to its mask, through the editor's server, on one core. Linux only.

    python -m benchmarks.editor [--model local]

The picture is scikit-image's coffee cup, scaled. A box is corrected stroke by stroke; each time
covers storing the stroke and receiving the marks and the mask. This command times 24 megapixels.
`benchmarks.speed` times 640×480 beside OpenCV, which gets the same marks and five iterations.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, Request, build_opener

import click
import cv2
import msgspec
import numpy as np
from PIL import Image, ImageOps
from skimage import data

from benchmarks.timing import Cost, on_cores
from segcli.arrays import BACKGROUND, FOREGROUND
from segcli.editor.display import TILE
from segcli.io.images.pictures import read_with_raster
from segcli.prompts.boxes import Box
from segcli.prompts.drawing import Drawing, Edit
from segcli.prompts.prompt import Prompt

SMALL, LARGE = (640, 480), (5657, 4243)
EDITS = (  # on the small picture: the cup and its saucer, then strokes against that mask
    Edit("extra-box", box=Box(44, 14, 544, 474), new=True),
    Edit("background", ((375, 330), (390, 360)), 4),
    Edit("foreground", ((70, 60), (100, 90)), 4),
    Edit("background", ((290, 165), (330, 170)), 4),
    Edit("foreground", ((500, 50), (520, 90)), 4),
    Edit("background", ((225, 310), (235, 340)), 4),
    Edit("foreground", ((70, 430), (110, 450)), 4),
    Edit("background", ((100, 260), (110, 300)), 4),
)


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def write_photo(path, size):
    """With grain, or an enlarged photo would be smoother than any camera's."""
    photo = np.asarray(ImageOps.fit(Image.fromarray(data.coffee()), size), np.int16)
    grain = np.random.default_rng(0).integers(-4, 5, photo.shape, np.int16)
    Image.fromarray((photo + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92)


@contextmanager
def editor(folder, model):
    """Yields a function that makes the page's requests for the folder's one picture."""
    command = ["-m", "segcli", "edit", folder, "--model", model, "--port", "0", "--no-browser"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *command], text=True, **streams) as server:
        origin, _, token = server.stdout.readline().strip().partition("/?")
        opener = build_opener(ProxyHandler({}))

        def send(path, body=None):
            headers = {"Origin": origin, "Content-Type": "application/json"}
            payload = None if body is None else json.dumps(body).encode()
            request = Request(f"{origin}/pictures{path}?{token}", payload, headers)
            with opener.open(request) as response:
                return response.read()

        try:
            key = json.loads(send(""))["pictures"][0]["key"]
            yield lambda route, body=None: send(f"/{key}{route}", body)
        finally:
            server.terminate()


def stroke_time(send, edits):
    """The median of the strokes that change the mask: one that agrees with it needs no cut."""

    def stroke(count):
        body["edits"] = msgspec.to_builtins(edits[:count])
        body.update(json.loads(send("/draft", body)))
        send("/marks", body)
        masks.append(send("/preview", body))

    body, times, masks = {"revision": json.loads(send("/open", {}))["revision"]}, [], []
    stroke(1)
    for count in range(2, len(edits) + 1):
        seconds = timed(stroke, count)
        times += [seconds] * (masks[-1] != masks[-2])
    return median(times)


def grabcut_time(picture, edits):
    drawing = Drawing(picture.shape[:2]).after(edits)
    marks = Prompt(box=edits[0].box, scribbles=drawing.scribbles()).marks(drawing.shape)
    sides = [marks == BACKGROUND, marks == FOREGROUND]
    mask = np.select(sides, [cv2.GC_BGD, cv2.GC_FGD], cv2.GC_PR_FGD).astype(np.uint8)
    return timed(cv2.grabCut, picture, mask, None, None, None, 5, cv2.GC_INIT_WITH_MASK)


def small_stroke(folder):
    write_photo(folder / "cup.jpg", SMALL)
    with editor(folder, "local") as send:
        return Cost(stroke_time(send, EDITS))


def opencv_stroke(folder):
    cv2.setNumThreads(1)
    write_photo(folder / "cup.jpg", SMALL)
    picture, counts = read_with_raster(folder / "cup.jpg")[0].picture, range(2, len(EDITS) + 1)
    return Cost(median(grabcut_time(picture, EDITS[:count]) for count in counts))


def first_view(send):
    """Fetches the tiles of the smallest level, which show the whole picture."""
    opened = json.loads(send("/open", {}))
    level = opened["levels"] - 1
    columns, rows = (range(-(-side // (TILE << level))) for side in opened["size"])
    for cell in product(rows, columns):
        send("/photo", {"tile": [0, 0, level, *cell], "channels": opened["channels"]})


def large_picture(folder, model):
    write_photo(folder / "cup.jpg", LARGE)
    edits = [edit.scaled(LARGE[0] / SMALL[0]) for edit in EDITS]
    with editor(folder, model) as send:
        print(f"24 MP, opening: {timed(first_view, send):.2f} s")
        print(f"24 MP, stroke to preview: {stroke_time(send, edits):.2f} s")
        body = json.loads(send("/open", {}))
        print(f"24 MP, full-size mask: {timed(send, '/mask', body):.2f} s")
        print(f"24 MP, saving it: {timed(send, '/save', body):.2f} s")
    with Image.open(folder / "masks/cup.png") as mask:
        print(f"24 MP, saved mask: {mask.width}×{mask.height}")


@click.command(help=__doc__)
@click.option("--model", default="local")
def main(model):
    with tempfile.TemporaryDirectory() as folder, on_cores(1):
        large_picture(Path(folder), model)


if __name__ == "__main__":
    main()
