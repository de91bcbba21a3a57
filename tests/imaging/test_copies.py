"""Which pictures count as copies of each other, and which do not."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from segcli.imaging.copies import among, originals
from segcli.imaging.fingerprint import Fingerprint
from segcli.imaging.view import View
from tests.scenes import garden, load, scene

PHOTOS = [load(Path(__file__).parents[2] / f"data/images/synthetic0{n}.jpg") for n in range(1, 5)]


def jpeg(picture, quality=75, format="JPEG"):
    file = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(picture)).save(file, format, quality=quality)
    return load(file)


def resized(picture, size):
    return np.asarray(Image.fromarray(picture).resize(size))


def fingerprints(pictures, prefix=""):
    return [
        Fingerprint.of(f"{prefix}{number}", View.of(np.atleast_3d(each)))
        for number, each in enumerate(pictures)
    ]


def field(seed, spot=None):
    """A microscope's unevenly lit, noisy field, with at most one small object."""
    rows, columns = np.indices((192, 192))
    light = 60 + 100 * np.exp(-((rows - 90) ** 2 + (columns - 110) ** 2) / 8000)
    if spot:
        light += 60 * (np.hypot(rows - spot[0], columns - spot[1]) < 2)
    return (light + np.random.default_rng(seed).normal(0, 2, light.shape)).astype(np.uint8)


def vignetted(number):
    """A faint spot, each time further right, on a ground that darkens towards the corners."""
    rows, columns = np.indices((256, 256))
    spot = np.hypot(rows - 56, columns - 24 - 16 * number) < 2.5
    light = 1 - 0.35 * (np.hypot(rows - 128, columns - 128) / 128) ** 2
    return (np.random.default_rng(number).normal(150 - 30 * spot, 3) * light).astype(np.uint8)


def crop(number):
    """Each is a pixel larger than the last, round a noisy disc that fills the same part of it."""
    side = 100 + number
    inside = np.hypot(*(np.indices((side, side)) - side / 2)) < side / 4
    return np.random.default_rng(number).normal(60 + 100 * inside, 8).astype(np.uint8)


def disc(column, colour=(220, 130, 40), ground=(40, 80, 150)):
    """Always under the same noise."""
    rows, columns = np.indices((72, 96))
    colours = np.where(np.hypot(rows - 30, columns - column)[..., None] < 12, colour, ground)
    return (colours + np.random.default_rng(0).normal(0, 4, colours.shape)).astype(np.uint8)


CHANGES = {
    "renamed": lambda p: p,
    "fine jpeg": lambda p: jpeg(p, 95),
    "coarse jpeg": lambda p: jpeg(p, 50),
    "16 bits": lambda p: p * np.uint16(257),
    "12 bits with an offset": lambda p: p * np.uint16(15) + 100,
    "floats": lambda p: p / np.float32(255),
    "grey": lambda p: np.asarray(Image.fromarray(p).convert("L")),
    "halved": lambda p: resized(p, (p.shape[1] // 2, p.shape[0] // 2)),
    "every other pixel": lambda p: p[::2, ::2],
    "squared": lambda p: jpeg(resized(p, (256, 256))),
    "mirrored": lambda p: p[:, ::-1],
    "turned": lambda p: jpeg(np.rot90(p)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_recognised(change):
    pictures = [*PHOTOS, scene().picture, garden(0)[0], field(0, (40, 50)), disc(30)]
    ours, copies = fingerprints(pictures), fingerprints(map(CHANGES[change], pictures), "copy ")
    assert [*originals(ours + copies).values()] == [each.name for each in ours] * 2
    assert among(copies, ours[1:]) == copies[1:]


@pytest.mark.parametrize("format", ["JPEG", "WEBP"])
@pytest.mark.parametrize("ground", [(60, 140, 60), (108, 108, 108)], ids=["green", "grey"])
def test_a_lossy_copy_is_recognised_by_its_colours_where_brightness_is_even(ground, format):
    pictures = [disc(column, (200, 70, 60), ground) for column in (20, 24, 40)]
    ours, copies = (
        fingerprints(pictures),
        fingerprints((jpeg(p, 75, format) for p in pictures), "c"),
    )
    assert [*originals(ours + copies).values()] == [each.name for each in ours] * 2


DIFFERENT = {
    "crops of other sizes round like objects": crop,
    "such crops saved as JPEG": lambda n: jpeg(crop(n)),
    "a faint spot on a shaded ground": lambda n: jpeg(vignetted(n)),
    "the same object under other noise": lambda n: scene(3 * n).picture,
    "blank fields of one microscope": field,
    "sparse fields saved as JPEG": lambda n: jpeg(field(n, (20 + 28 * n, 40))),
    "an object that moves by one pixel": lambda n: disc(30 + n),
    "objects of other colours": lambda n: disc(30, [(220, 130, 40), (60, 220, 60), 240][n]),
    "flat colours": lambda n: np.full((9, 9, 3), 20 * n, np.uint8),
    "single pixels": lambda n: np.full((1, 1), n, np.uint8),
}


@pytest.mark.parametrize("kind", DIFFERENT)
def test_similar_pictures_are_no_copies(kind):
    pictures = fingerprints(map(DIFFERENT[kind], range(3 if "other colours" in kind else 6)))
    assert len({*originals(pictures).values()}) == len(pictures)
    assert not among(pictures[1:], pictures[:1])


def test_slices_of_a_stack_are_no_copies(shared):
    slices = fingerprints(map(load, sorted(shared.glob("sets/membranes/train/images/*"))[:4]))
    assert len({*originals(slices).values()}) == len(slices)


def test_a_record_with_no_thumbnail_still_knows_its_picture():
    older = [Fingerprint(each.name, each.pixels, each.slopes) for each in fingerprints(PHOTOS[:2])]
    for pictures in (
        fingerprints(PHOTOS, "renamed "),
        fingerprints(resized(each, (100, 75)) for each in PHOTOS),
        fingerprints((jpeg(each, 90) for each in PHOTOS), "renamed "),
    ):
        assert among(pictures, older) == pictures[:2]
