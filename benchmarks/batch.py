"""Memory and speed of `segcli predict` on thousands of pictures.

    python -m benchmarks.batch [--images 2000] [--model local]

The pictures are generated. Memory is the peak sum over the command and its workers, read from
/proc, so this runs on Linux only.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

SHAPE = (360, 480)
DISTINCT = 20


def write_scene(folder: Path, seed: int) -> None:
    """A textured blob on another texture, and its trimap."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(SHAPE) - np.reshape(SHAPE, (2, 1, 1)) / 2
    depth = 110 + 20 * np.sin(5 * np.arctan2(rows, columns) + seed) - np.hypot(rows, columns)
    inside, outside = rng.uniform(60, 200, (2, 3))
    texture = gaussian_filter(rng.normal(0, 150, (*SHAPE, 3)), (2, 2, 0))
    picture = np.where(depth[..., None] > 0, inside, outside) + texture
    trimap = np.select([depth > 10, depth > -14], [255, 128], 0)
    Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(folder / f"{seed}.jpg", quality=90)
    Image.fromarray(trimap.astype(np.uint8)).save(folder / f"{seed}.png")


def link_batch(scenes: Path, folder: Path, count: int) -> None:
    for part, ending in (("images", "jpg"), ("trimaps", "png")):
        (folder / part).mkdir(parents=True)
        for number in range(count):
            os.link(scenes / f"{number % DISTINCT}.{ending}", folder / part / f"{number}.{ending}")


def resident_bytes(pid: str) -> int:
    """Of a process and its descendants."""
    try:
        pages = int(Path("/proc", pid, "statm").read_text().split()[1])
        lists = [path.read_text() for path in Path("/proc", pid).glob("task/*/children")]
    except OSError:  # it has just ended
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(resident_bytes, " ".join(lists).split()))


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one whole run of segcli."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "segcli", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        while True:
            peak = max(peak, resident_bytes(str(process.pid)))
            try:
                _, said = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                continue
    if process.returncode:
        raise click.ClickException(said)
    return time.perf_counter() - start, peak / 1e6


@click.command(help=__doc__)
@click.option("--images", type=click.IntRange(min=DISTINCT), default=2000, show_default=True)
@click.option("--model", default="local", show_default=True)
def main(images: int, model: str) -> None:
    few, results = images // 10, {}
    print("| Pictures | Workers | Seconds | Peak MB |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for seed in range(DISTINCT):
            write_scene(root, seed)
        for count in (few, images):
            link_batch(root, root / str(count), count)
            for jobs in (1, 2):
                folder = root / str(count)
                options = ("-o", folder / f"masks-{jobs}", "--model", model, "--jobs", jobs)
                seconds, peak = results[count, jobs] = measure("predict", folder, *options)
                print(f"| {count} | {jobs} | {seconds:.1f} | {peak:.0f} |", flush=True)
    speedup = results[images, 1][0] / results[images, 2][0]
    growth = max(results[images, jobs][1] / results[few, jobs][1] for jobs in (1, 2))
    print(f"\nTwo workers are {speedup:.2f} times as fast as one.")
    print(f"Ten times the pictures take at most {growth:.2f} times the memory.")


if __name__ == "__main__":
    main()
