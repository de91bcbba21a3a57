"""Inputs that are made for the benchmarks of speed."""

from pathlib import Path

import numpy as np
from PIL import Image

SIDE, PITCH, BOXES = 1000, 31, 1000


def many_boxes(folder: Path) -> list:
    """A megapixel of discs, and a box of 22×22 pixels round each. Gives `predict`'s arguments."""
    rows, columns = np.indices((SIDE, SIDE)) % PITCH - PITCH // 2
    colours = np.where(np.hypot(rows, columns)[..., None] < 8, (220, 150, 60), (25, 40, 90))
    picture = colours + np.random.default_rng(0).normal(0, 6, colours.shape)
    Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(folder / "a.png")
    corners = np.transpose(np.divmod(np.arange(BOXES), SIDE // PITCH)) * PITCH + 4
    (folder / "boxes.csv").write_text("".join(f"a,{x},{y},{x + 22},{y + 22}\n" for y, x in corners))
    return [folder / "a.png", "--box", folder / "boxes.csv"]


def enlarged(example, megapixels: float, folder: Path) -> list:
    """A larger copy of a picture and of its trimap. Gives `predict`'s arguments."""
    with Image.open(example.image) as picture, Image.open(example.trimap) as trimap:
        factor = (megapixels * 1e6 / picture.width / picture.height) ** 0.5
        size = round(picture.width * factor), round(picture.height * factor)
        picture.resize(size, Image.Resampling.BICUBIC).save(folder / "large.jpg", quality=92)
        trimap.resize(size, Image.Resampling.NEAREST).save(folder / "trimap.png")
    return [folder / "large.jpg", "--trimap", folder / "trimap.png"]


def mosaic(pictures: Path, megapixels: float, folder: Path) -> Path:
    """A square that repeats the first of these grey pictures."""
    picture, side = np.asarray(Image.open(min(pictures.iterdir()))), round(1000 * megapixels**0.5)
    repeated = np.pad(picture, [(0, side - each) for each in picture.shape], "wrap")
    Image.fromarray(repeated).save(folder / "mosaic.png", compress_level=1)
    return folder / "mosaic.png"


def fibres(folder: Path, slant: int) -> Path:
    """A data folder: 200 numbered lines run down 20 megapixels, and so far across as `slant`."""
    numbers, rows = np.zeros((4000, 5000), np.uint16), np.arange(4000)[:, None]
    for number in range(200):
        numbers[rows, 12 * number + rows * slant // 4000 + np.arange(5)] = number + 1
    for part, values in ("masks", numbers), ("images", (numbers > 0) * np.uint8(200)):
        (folder / part).mkdir()
        Image.fromarray(values).save(folder / part / "a.png")
    return folder


def linked(files: list[Path], folder: Path, count: int | None = None) -> Path:
    """A folder of links to these files; with a `count`, to so many, in turn and by number."""
    folder.mkdir(parents=True)
    for number in range(count or len(files)):
        file = files[number % len(files)]
        name = f"{number:03}{file.suffix}" if count else file.name
        (folder / name).symlink_to(file.resolve())
    return folder
