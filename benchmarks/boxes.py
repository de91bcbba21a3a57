"""Memory and speed of `segcli predict` on one generated megapixel with 1,000 small boxes.

    python -m benchmarks.boxes

It runs on Linux only, as `benchmarks.batch` does.
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.batch import measure

SIDE, PITCH, BOXES = 1000, 31, 1000


def write_scene(folder: Path) -> None:
    """A grid of discs, a box of 22×22 pixels round each, and a stroke of either side."""
    rows, columns = np.indices((SIDE, SIDE)) % PITCH - PITCH // 2
    colours = np.where(np.hypot(rows, columns)[..., None] < 8, (220, 150, 60), (25, 40, 90))
    picture = colours + np.random.default_rng(0).normal(0, 6, colours.shape)
    Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(folder / "a.png")
    strokes = np.zeros((SIDE, SIDE), np.uint8)
    strokes[14:17, 12:18], strokes[:2] = 1, 2
    Image.fromarray(strokes).save(folder / "strokes.png")
    corners = np.transpose(np.divmod(np.arange(BOXES), SIDE // PITCH)) * PITCH + 4
    (folder / "boxes.csv").write_text("".join(f"a,{x},{y},{x + 22},{y + 22}\n" for y, x in corners))


def main() -> None:
    print("| 1,000 boxes | Seconds | Peak MB |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_scene(folder)
        command = (
            "predict",
            folder / "a.png",
            "--box",
            folder / "boxes.csv",
            "-o",
            folder / "m.png",
        )
        for title, more in {
            "Alone": (),
            "With scribbles": ("--scribbles", folder / "strokes.png"),
        }.items():
            seconds, peak = measure(*command, *more)
            print(f"| {title} | {seconds:.1f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
