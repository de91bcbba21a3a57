"""Small scenes with known answers, and ways to save them."""

import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from segcli.imaging.classes import as_sides
from segcli.io.images.pictures import read_with_raster

SHAPE = (60, 80)
BOX = (14, 6, 62, 52)
STROKE_COLOURS = [(0, 0, 0), (255, 255, 207), (219, 0, 0)]


class Scene(NamedTuple):
    picture: np.ndarray
    mask: np.ndarray  # 0 or 255
    trimap: np.ndarray
    strokes: np.ndarray  # 0 unmarked, 1 foreground, 2 background


def scene(seed=0):
    """An orange disc on dark blue, off centre so that a flip shows."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(SHAPE)
    radius = np.hypot(rows - 28, columns - 36 - seed % 3)
    colours = np.where((radius < 16)[..., None], (220, 150, 60), (25, 40, 90))
    picture = (colours + rng.normal(0, 6, colours.shape)).clip(0, 255).astype(np.uint8)
    trimap = np.select([radius < 11, radius < 22], [255, 128], 0).astype(np.uint8)
    strokes = np.zeros(SHAPE, np.uint8)
    strokes[26:30, 28:46], strokes[53:57, 4:76] = 1, 2
    return Scene(picture, (radius < 16) * np.uint8(255), trimap, strokes)


def save(path, pixels, palette=None, **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(np.ravel(palette).tolist())
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def load(path):
    with Image.open(path) as image:
        return np.array(image)


def raw_png(width, height, depth, colour_type, rows, *extra):
    """For the PNGs that Pillow does not write: 16-bit colour, or a header that lies."""

    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = [b"IHDR" + header, *extra, b"IDAT" + pixels, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def save_turned(path, picture):
    """Stored on its side, with the EXIF orientation that stands it up."""
    stored = Image.fromarray(np.rot90(picture))
    stored.getexif()[0x0112] = 6
    return save(path, stored, exif=stored.getexif())


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_folder(root, names):
    for seed, name in enumerate(names):
        picture, mask, trimap, strokes = scene(seed)
        save(root / "images" / f"{name}.png", picture)
        save(root / "masks" / f"{name}.png", mask)
        save(root / "trimaps" / f"{name}.png", trimap)
        save(root / "scribbles" / f"{name}.png", strokes, STROKE_COLOURS)
    lines = ["name,x0,y0,x1,y1", *(",".join(map(str, [name, *BOX])) for name in names)]
    (root / "boxes.csv").write_text("\n".join(lines), "utf-8")
    return root


CLASSES = ("ground", "berry", "leaf")


def garden(seed, shape=(48, 64), count=4):
    """Red berries and green leaves, anywhere on grey, with their class numbers."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices(shape)
    classes = np.zeros(shape, np.uint8)
    for number in range(count):
        y, x = rng.uniform(0, shape)
        classes[np.hypot(rows - y, columns - x) < 8] = 1 + number % 2
    colours = np.array([(110, 110, 120), (200, 60, 50), (60, 170, 70)])[classes]
    return (colours + rng.normal(0, 12, colours.shape)).clip(0, 255).astype(np.uint8), classes


def write_gardens(root, seeds):
    for seed in seeds:
        picture, classes = garden(seed)
        save(root / "images" / f"{seed}.png", picture)
        save(root / "masks" / f"{seed}.png", classes)
    (root / "classes.txt").write_text("\n".join(CLASSES), "utf-8")
    return root


PAIR_BOXES = [(4, 10, 44, 50), (34, 10, 74, 50)]


def pair(seed=0):
    """Two orange discs that touch, with the number of each pixel's disc."""
    rows, columns = np.indices(SHAPE)
    radii = np.hypot(rows - 30, columns - np.reshape([24, 53], (2, 1, 1)))
    numbers = np.where(radii.min(axis=0) < 16, 1 + radii.argmin(axis=0), 0).astype(np.uint8)
    colours = np.where(numbers[..., None] > 0, (220, 150, 60), (25, 40, 90))
    noise = np.random.default_rng(seed).normal(0, 6, colours.shape)
    return (colours + noise).clip(0, 255).astype(np.uint8), numbers


def yolo_line(number, box):
    (x0, y0), (x1, y1) = np.reshape(box, (2, 2)) / SHAPE[::-1]
    return f"{number} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n"


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def discs(*values, step=18, radius=6, dtype=np.uint8):
    """A mask with a row of discs, one for each value. At a `step` of 12 or less they touch."""
    mask, (rows, columns) = np.zeros(SHAPE, dtype), np.indices(SHAPE)
    for place, value in enumerate(values):
        mask[np.hypot(rows - 30, columns - 12 - step * place) <= radius] = value
    return mask


def read_picture(path):
    return read_with_raster(path)[0].picture


def sides_of(example, shape):
    """Its true object as 0 and 255, with 128 for void."""
    return as_sides(example.class_map(shape))


def clumps(seed):
    """Four pairs of touching discs that are brightest in the middle, with each pixel's disc."""
    rng, (rows, columns) = np.random.default_rng(seed), np.indices((96, 96))
    cells = rng.permutation([*np.ndindex(2, 2)])
    middles, angles = 48 * cells + 24 + rng.uniform(-3, 3, (4, 2)), rng.uniform(0, 3, 4)
    steps = 8 * np.column_stack([np.sin(angles), np.cos(angles)])
    y, x = np.vstack([middles - steps, middles + steps]).T[..., None, None]
    radii = np.hypot(rows - y, columns - x)
    numbers = np.where(radii.min(axis=0) < 10, 1 + radii.argmin(axis=0), 0).astype(np.uint16)
    light = np.where(numbers, 220 - radii.min(axis=0) ** 2, 30) + rng.normal(0, 5, rows.shape)
    return light.clip(0, 255).astype(np.uint8), numbers
