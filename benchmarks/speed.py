"""Seconds and peak memory of whole processes, on one core. Linux only.

python -m benchmarks.speed [--data DIR] [--sam]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from PIL import Image

from benchmarks import datasets

OPENCV = """
import sys, pathlib, cv2, numpy as np
cv2.setNumThreads(1)
folder, out = map(pathlib.Path, sys.argv[1:])
for path in sorted((folder / "data").iterdir()):
    lasso = cv2.imread(str(next((folder / "lasso").glob(path.stem + ".*"))), 0)
    labels = np.select([lasso == 255, lasso == 128], [cv2.GC_FGD, cv2.GC_PR_FGD]).astype(np.uint8)
    cv2.grabCut(cv2.imread(str(path)), labels, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    cv2.imwrite(str(out / (path.stem + ".png")), labels % 2 * 255)
"""


def run(*arguments):
    """Wall seconds and peak megabytes."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *map(str, arguments)], **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise click.ClickException(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def segcli(*arguments):
    return run("-m", "segcli", *arguments, "--jobs", 1)


def enlarged(example, megapixels, folder):
    """Flags that predict an enlarged copy of a picture from its trimap."""
    with Image.open(example.image) as picture, Image.open(example.trimap) as trimap:
        factor = (megapixels * 1e6 / picture.width / picture.height) ** 0.5
        size = round(picture.width * factor), round(picture.height * factor)
        picture.resize(size, Image.Resampling.BICUBIC).save(folder / "large.jpg", quality=92)
        trimap.resize(size, Image.Resampling.NEAREST).save(folder / "trimap.png")
    return [folder / "large.jpg", "--trimap", folder / "trimap.png", "-o", folder / "mask.png"]


def repeated(examples, count, folder):
    for part, key in (("images", "image"), ("masks", "mask"), ("trimaps", "trimap")):
        (folder / part).mkdir(parents=True)
        for number in range(count):
            source = getattr(examples[number % len(examples)], key).resolve()
            (folder / part / f"{number}{source.suffix}").symlink_to(source)
    return folder


def measurements(data, scratch, with_sam):
    grabcut, examples = data / "grabcut", datasets.examples(data, "lasso", "all")
    if with_sam:
        os.environ["SEGCLI_CACHE"] = str(scratch / "cache")
        flags = ["predict", *enlarged(examples[0], 0.15, scratch), "--model", "sam"]
        yield "`sam`, one picture, embedding included", segcli(*flags)
        return
    yield "OpenCV, the 50 lasso images", run("-c", OPENCV, grabcut, scratch)
    for model in ("paper", "local"):
        flags = ["--model", model, "-o", scratch / model]
        yield f"`{model}`, the 50 lasso images", segcli("predict", grabcut, *flags)
    for size in (2.4, 24):
        flags = enlarged(next(each for each in examples if each.name == "flower"), size, scratch)
        yield f"`local`, one photo of {size} megapixels", segcli("predict", *flags)
    train = ["train", "-o", scratch / "model.json"]
    yield "Training `local` on `odd`", segcli(*train, grabcut, "--split", "odd")
    yield (
        "Training `local` on 500 images",
        segcli(*train, repeated(examples, 500, scratch / "many")),
    )


@click.command()
@datasets.data_option
@click.option("--sam", "with_sam", is_flag=True, help="Measure the sam model instead.")
def main(data, with_sam):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print(datasets.table(["Process", "Seconds", "Peak MB"], []))
    with tempfile.TemporaryDirectory() as scratch:
        for name, (seconds, megabytes) in measurements(data, Path(scratch), with_sam):
            print(f"| {name} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
