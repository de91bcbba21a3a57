"""Writes the synthetic samples beside this file: `python data/generate.py`."""

from pathlib import Path

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter, label

from segcli.io.atomic import write_bytes, write_text
from segcli.io.images.encoding import jpeg, numbers_png, png
from segcli.io.labels.scribbles import scribbles_png
from segcli.prompts import simulate

SHAPE = (150, 200)
SCENES = 24
TRAY = (224, 224)
TRAYS = 16


def noise(rng, grain, shape=SHAPE):
    field = gaussian_filter(rng.standard_normal(shape), grain)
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


def bean(rng, centre):
    """A bent oval. Each pixel gets its distance from the middle, which is 1 on the outline."""
    y, x = np.indices(TRAY) - centre[:, None, None]
    angle, length = rng.uniform(0, np.pi), rng.uniform(13, 18)
    along = (x * np.cos(angle) + y * np.sin(angle)) / length
    across = (y * np.cos(angle) - x * np.sin(angle)) / (length * rng.uniform(0.6, 0.75))
    return np.hypot(along, across + rng.uniform(-0.3, 0.3) * along**2)


def heap(rng):
    """Yield beans one by one. Most lean on another, and none hides much of one."""
    numbers, count, wanted = np.zeros(TRAY, int), 0, rng.integers(20, 51)
    while count < wanted:
        radius = bean(rng, rng.uniform(8, np.subtract(TRAY, 8)))
        inside = radius < 1
        touches = numbers[binary_dilation(inside)].any()
        if np.mean(numbers[inside] > 0) < 0.12 and (touches or rng.random() < 0.15):
            after = np.where(inside, count + 1, numbers)
            if all(label(after == each)[1] == 1 for each in np.unique(numbers[inside]) if each):
                numbers, count = after, count + 1
                yield radius


def tray(rng):
    """Speckled beans on cloth, lit from one side, with each pixel's bean."""
    cloth = rng.uniform((70, 85, 95), (100, 115, 130))
    picture = cloth + (noise(rng, 14, TRAY) * 6 + noise(rng, 0.9, TRAY) * 4)[..., None]
    numbers, light = np.zeros(TRAY, np.uint16), rng.uniform(0, 2 * np.pi)
    for number, radius in enumerate(heap(rng), 1):
        inside, height = radius < 1, np.sqrt(np.clip(1 - radius**2, 0, 1))
        down, across = np.gradient(gaussian_filter(height, 1.5))
        shade = 0.62 + 0.38 * height + 0.8 * (down * np.sin(light) + across * np.cos(light))
        speckles = 1 - 0.22 * gaussian_filter(1.0 * (noise(rng, 1.1, TRAY) > 1), 0.5)
        colour = np.array([215, 170, 125]) * rng.uniform(0.85, 1.1) + rng.normal(0, 5, 3)
        shadow, cover = (gaussian_filter(1.0 * inside, blur)[..., None] for blur in (2, 0.5))
        picture *= 1 - 0.35 * shadow
        picture += cover * (colour * (shade * speckles)[..., None] - picture)
        numbers[inside] = number
    picture += rng.normal(0, 3, TRAY)[..., None]
    return picture.clip(0, 255).astype(np.uint8), numbers


def write_beans(folder, trays=TRAYS, seed=0):
    rng = np.random.default_rng(seed)
    for number in range(1, trays + 1):
        picture, numbers = tray(rng)
        write_bytes(folder / "images" / f"beans{number:02}.jpg", jpeg(picture))
        write_bytes(folder / "masks" / f"beans{number:02}.png", numbers_png(numbers))


def write_sample(folder, scenes=SCENES, seed=0):
    rng = np.random.default_rng(seed)
    boxes = ["name,x0,y0,x1,y1"]
    for number in range(1, scenes + 1):
        name = f"synthetic{number:02}"
        picture, mask = scene(rng)
        truth = mask * np.uint8(255)
        strokes = simulate.scribbles(truth, rng, 2, 3)
        write_bytes(folder / "images" / f"{name}.jpg", jpeg(picture))
        write_bytes(folder / "masks" / f"{name}.png", png(truth))
        write_bytes(folder / "trimaps" / f"{name}.png", png(simulate.trimap(truth, rng)))
        write_bytes(folder / "scribbles" / f"{name}.png", scribbles_png(strokes))
        boxes.append(",".join([name, *map(str, simulate.box(truth, rng))]))
    write_text(folder / "boxes.csv", "\n".join(boxes) + "\n")


if __name__ == "__main__":
    write_sample(Path(__file__).parent)
    write_beans(Path(__file__).parent / "beans")
