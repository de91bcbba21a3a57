"""Writes the synthetic sample beside this file: `python data/generate.py`."""

from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from segcli.io.atomic import write_bytes, write_text
from segcli.io.images.encoding import jpeg, mask_png, png, scribbles_png
from segcli.prompts import simulate

SHAPE = (150, 200)
SCENES = 24


def noise(rng, grain):
    field = gaussian_filter(rng.standard_normal(SHAPE), grain)
    return field / field.std()


def blob(rng):
    """A lobed shape near the middle."""
    y, x = np.indices(SHAPE) - np.multiply(SHAPE, rng.uniform(0.42, 0.58, 2))[:, None, None]
    angle = np.arctan2(y, x)
    lobes = sum(
        rng.uniform(0, 0.4 / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in range(2, 8)
    )
    return np.hypot(y, x / rng.uniform(1, 1.4)) < rng.uniform(34, 44) * (1 + lobes)


def scene(rng):
    """A grainy object on smoother ground, each flecked with the other, under shared stains."""
    mask = blob(rng)
    ground, shift = rng.uniform(85, 170, 3), rng.normal(size=3)
    shift *= 45 / np.linalg.norm(shift)
    flecks = noise(rng, 1.6) > 1.4
    opacity = gaussian_filter(1.0 * (mask ^ flecks), 0.4)[..., None]
    grain = noise(rng, 0.5)[..., None] * 14
    blotches = noise(rng, 1.8)[..., None] * shift * 0.25
    stains = (noise(rng, 9) > 0.5)[..., None] * rng.normal(0, 16, 3)
    picture = ground + opacity * (shift + grain) + blotches + stains
    picture += rng.normal(0, 6, picture.shape)
    return picture.clip(0, 255).astype(np.uint8), mask


def write_sample(folder, scenes=SCENES, seed=0):
    rng = np.random.default_rng(seed)
    boxes = ["name,x0,y0,x1,y1"]
    for number in range(1, scenes + 1):
        name = f"synthetic{number:02}"
        picture, mask = scene(rng)
        truth = mask * np.uint8(255)
        strokes = simulate.scribbles(truth, rng, 2, 3)
        write_bytes(folder / "images" / f"{name}.jpg", jpeg(picture))
        write_bytes(folder / "masks" / f"{name}.png", mask_png(mask))
        write_bytes(folder / "trimaps" / f"{name}.png", png(simulate.trimap(truth, rng)))
        write_bytes(folder / "scribbles" / f"{name}.png", scribbles_png(strokes))
        boxes.append(",".join([name, *map(str, simulate.box(truth, rng))]))
    write_text(folder / "boxes.csv", "\n".join(boxes) + "\n")


if __name__ == "__main__":
    write_sample(Path(__file__).parent)
