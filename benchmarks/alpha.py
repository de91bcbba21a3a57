"""Soft alpha: its error on the matting photos, with a trimap and with a box, and its cost.

python -m benchmarks.alpha [--data DIR] [--split odd|even] [trimaps|boxes|crisp|colours|large]...

The solver's settings were chosen on the `odd` halves, and the bundled model learned from them.
"""

import tempfile
import time
from pathlib import Path

import click
import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

from benchmarks import batch, datasets
from segcli import Prompt, load_model
from segcli.arrays import UNKNOWN
from segcli.imaging.cutout import cutout
from segcli.imaging.matting.alpha import matte
from segcli.imaging.matting.foreground import soft_cutout
from segcli.imaging.morphology import bounds

LARGE = (6000, 4000)


def photos(data, splits):
    """Each one's name, picture, trimap and true alpha."""
    names = sorted(e.name for split in splits for e in datasets.examples(data, "matting", split))
    for name in names:
        picture, trimap, truth = (
            np.asarray(Image.open(data / "matting" / folder / f"{name}.png").convert(mode))
            for folder, mode in (("images", "RGB"), ("trimaps", "L"), ("masks", "L"))
        )
        yield name, picture, trimap, truth / 255


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def cut(picture, prompt):
    """The mask, the matte and the seconds that the matte took."""
    result = load_model("local").segment(picture, prompt)
    inputs = picture, result.mask, result.confidence(), prompt.marks(picture.shape[:2])
    alpha, seconds = timed(matte, *inputs, is_trimap=prompt.trimap is not None)
    return result.mask, alpha / 255, seconds


def show(header, rows):
    rows = [*rows, ["mean", *np.mean([row[1:] for row in rows], axis=0)]]
    shown = [[name, *(f"{value:.2f}" for value in values)] for name, *values in rows]
    print(datasets.table(header, shown), end="\n\n", flush=True)


def trimaps(data, splits):
    """The mean absolute error in the unknown band, in percent."""
    from pymatting import estimate_alpha_cf

    rows = []
    for name, picture, trimap, truth in photos(data, splits):
        mask, alpha, seconds = cut(picture, Prompt(trimap=trimap))
        peer, peer_seconds = timed(estimate_alpha_cf, picture / 255, trimap / 255)
        alphas = alpha, cutout(picture, mask)[..., 3] / 255, peer
        errors = [100 * np.abs(each - truth)[trimap == UNKNOWN].mean() for each in alphas]
        rows.append([name, *errors, seconds, peer_seconds])
    show(["Photo", "Matte", "Hard cut-out", "pymatting", "Matte, s", "pymatting, s"], rows)


def boxes(data, splits):
    """The same over the whole picture, from a box round the true alpha."""
    rows = []
    for name, picture, _, truth in photos(data, splits):
        down, across = bounds(truth > 0.05, margin=0.01)
        box = across.start, down.start, across.stop, down.stop
        mask, alpha, seconds = cut(picture, Prompt(box=box))
        rows.append([name, *(100 * np.abs(each - truth).mean() for each in (alpha, mask)), seconds])
    show(["Photo, from a box", "Matte", "Mask", "Matte, s"], rows)


def crisp(data, splits):
    """The GrabCut loss of the matte cut at a half, and translucency away from the outline."""
    rows = []
    for task in ("box", "lasso"):
        scores = []
        for prompted in (e for split in splits for e in datasets.prompted(data, task, split)):
            view, prompt, _, truth = prompted.read()
            mask, alpha, _ = cut(view.picture, prompt)
            wrong = [(m != truth.foreground)[truth.unknown].mean() for m in (alpha > 0.5, mask)]
            far = distance_transform_edt(mask) + distance_transform_edt(~mask) > 3
            scores.append([*wrong, (far & (np.abs(alpha - 0.5) < 0.47)).mean()])
        rows.append([task, *(f"{100 * each:.2f}" for each in np.mean(scores, axis=0))])
    print(datasets.table(["GrabCut", "Matte at a half", "Mask", "Haze"], rows), end="\n\n")


def colours(data, splits):
    """The error of the object's colour in blended pixels, in levels of 255, weighted by alpha.

    The photos' true colours are not known, so each true alpha blends two GrabCut pictures.
    """
    from pymatting import estimate_foreground_ml

    pool = iter(datasets.prompted(data, "lasso", "odd"))
    rows = []
    for name, _, _, truth in photos(data, splits):
        front, back = (
            np.asarray(Image.fromarray(next(pool).read().view.picture).resize(truth.shape[::-1]))
            for _ in range(2)
        )
        cover = truth[..., None]
        picture = np.rint(cover * front + (1 - cover) * back).astype(np.uint8)
        ours = soft_cutout(picture, np.rint(255 * truth).astype(np.uint8))[..., :3]
        found = ours, picture, 255 * estimate_foreground_ml(picture / 255, truth)
        errors = [np.abs(each - front.astype(float)).mean(axis=2) for each in found]
        rows.append([name, *(np.average(each, weights=truth * (truth < 1)) for each in errors)])
    show(["Alpha of", "Soft cut-out", "The picture's colours", "pymatting"], rows)


def large(data, splits):
    """Whole runs of the command on GT13, which has the widest band, at 24 megapixels."""
    _, picture, trimap, _ = next(each for each in photos(data, ["odd"]) if each[0] == "GT13")
    enlarged = np.asarray(Image.fromarray(picture).resize(LARGE, Image.Resampling.BICUBIC))
    grain = np.random.default_rng(0).integers(-3, 4, enlarged.shape, np.int16)
    rows = []
    with tempfile.TemporaryDirectory() as name:
        photo, marks, mask, alpha, rgba = (
            Path(name, each) for each in ("photo.jpg", "t.png", "mask.png", "m.png", "c.png")
        )
        Image.fromarray((enlarged + grain).clip(0, 255).astype(np.uint8)).save(photo, quality=92)
        Image.fromarray(trimap).resize(LARGE, Image.Resampling.NEAREST).save(marks)
        prompts = {"trimap": ("--trimap", marks), "box": ("--box", "600,0,6000,4000")}
        outputs = {
            "hard": ("--cutout", rgba),
            "soft": ("--matte", alpha, "--cutout", rgba, "--soft"),
        }
        for kind, prompt in prompts.items():
            for edge, flags in outputs.items():
                seconds, peak = batch.measure("predict", photo, *prompt, "-o", mask, *flags)
                rows.append([kind, edge, f"{seconds:.0f}", f"{peak:.0f}"])
                for written in (mask, alpha, rgba):
                    written.unlink(missing_ok=True)
    print(datasets.table(["Prompt", "Cut-out", "Seconds", "Peak MB"], rows), end="\n\n")


PARTS = {part.__name__: part for part in (trimaps, boxes, crisp, colours, large)}


@click.command(help=__doc__)
@datasets.data_option
@click.option("--split", type=click.Choice(["odd", "even"]), help="Both, unless one is named.")
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(data, split, parts):
    for part in parts or PARTS:
        PARTS[part](data, [split] if split else ["odd", "even"])


if __name__ == "__main__":
    main()
