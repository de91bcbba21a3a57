import numpy as np
import pytest

from segcli.errors import InputError
from segcli.io.formats.picture import read_box_picture
from segcli.warnings import collecting
from tests.scenes import save

BOX, OTHER = (10, 5, 40, 30), (50, 35, 70, 55)


def drawn(*boxes, inside=255, outside=0):
    pixels = np.full((60, 80), outside, np.uint8)
    for x0, y0, x1, y1 in boxes:
        pixels[y0:y1, x0:x1] = inside
    return pixels


def corners(boxes):
    assert boxes.error is None
    return [each.box for each in boxes.objects]


PICTURES = {
    "white.png": drawn(BOX),
    "white.jpg": drawn(BOX),
    "ones.png": drawn(BOX, inside=1),
    "grabcut.bmp": drawn(BOX, inside=128, outside=64),
    "outline.png": drawn(BOX) - drawn((11, 6, 39, 29)),
    "red.png": np.dstack([drawn(BOX), drawn(), drawn()]),
    "layer.png": np.dstack([drawn(), drawn(BOX)]),
}


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_of_a_box(tmp_path, name):
    assert corners(read_box_picture(save(tmp_path / name, PICTURES[name]))) == [BOX]


def test_pictures_of_several_boxes_or_of_the_frame(tmp_path):
    assert corners(read_box_picture(save(tmp_path / "a.png", drawn(BOX, OTHER)))) == [BOX, OTHER]
    frame = save(tmp_path / "a.png", drawn(outside=128))
    assert corners(read_box_picture(frame)) == [(0, 0, 80, 60)]


@pytest.mark.parametrize("pixels", [drawn(), 255 - drawn(BOX)], ids=["empty", "inverted"])
def test_pictures_without_a_bright_box(tmp_path, pixels):
    with pytest.raises(InputError, match="white on black"):
        read_box_picture(save(tmp_path / "a.png", pixels))


@pytest.mark.parametrize(("count", "expected"), [(20, 0), (300, 1)])
def test_hundreds_of_boxes_are_pointed_out(tmp_path, count, expected):
    specks = drawn()
    specks[::3, ::4].flat[:count] = 255
    with collecting() as warnings:
        assert len(corners(read_box_picture(save(tmp_path / "a.png", specks)))) == count
    assert sum(f"{count} boxes" in each.cause for each in warnings) == expected
