import json

import numpy as np
import pytest

from segcli.errors import InputError
from segcli.files.annotations.picture import read_box_picture
from segcli.files.annotations.readers import read_box_json
from segcli.files.annotations.table import read_box_table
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


def table(tmp_path, text):
    (tmp_path / "boxes.csv").write_bytes(text.encode())
    return read_box_table(tmp_path / "boxes.csv")


def document(tmp_path, content):
    (tmp_path / "a.json").write_text(json.dumps(content))
    return read_box_json(tmp_path / "a.json")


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


@pytest.mark.parametrize(
    "text",
    [
        "name,x0,y0,x1,y1\na,10,5,40,30\n",
        "a,10,5,40,30",
        "\ufeffName;X0;Y0;X1;Y1\r\na;10,0;5,2;39,6;30\r\n;;;;\r\n",
        'sep=,\nMy boxes\n\n"image", "x1", "y1", "x2", "y2"\n"a", 10, 5, 40.0, 30\n',
        "left\ttop\tright\tbottom\tfile\n10\t5\t40\t30\ta\n",
        "name,x0,y0,x1,y1\n,px,px,px,px\na,10.125,5.1,40,30\nb,,,,",
        ",name,x (px),y (px),width,height\n0,a,10,5,30,25\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na,80,60,cat,10,5,40,30\n",
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    assert {name: corners(boxes) for name, boxes in table(tmp_path, text).items()} == {"a": [BOX]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b;10;5;x;30", "not a number"),
        ("b;10;5;40", "empty"),
        ("b;10;5;1.200;30", "thousands or a decimal"),
        ("b;10,5;5;1.200;30", "thousands or a decimal"),
        ("b;0.1;0.1;0.5;0.5", "fractions"),
        ("b;50;35;20;20", "not a width and height"),
    ],
)
def test_a_bad_row_costs_only_its_picture(tmp_path, row, cause):
    boxes = table(tmp_path, f"name;x0;y0;x1;y1\na;10;5;40;30\n{row}\na;50;35;70;55")
    assert corners(boxes["a"]) == [BOX, OTHER]
    assert "boxes.csv, line 3" in boxes["b"].error and cause in boxes["b"].error


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,a,b,c,d\na,10,5,40,30", "expected the columns"),
        ("name,x0,y0,x1,y1\na,10,5,1,400,30", "line 2 has more cells"),
    ],
)
def test_tables_that_cannot_be_trusted(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table(tmp_path, text)


def test_coco(tmp_path):
    boxes = [{"bbox": [10, 5, 30, 25]}, {"bbox": [50.2, 35, 19.9, 20]}, {"iscrowd": 1}]
    content = {
        "images": [{"id": 7, "file_name": "a.jpg", "width": 80, "height": 60}],
        "categories": [{"id": 3, "name": "cat"}],
        "annotations": [{"image_id": 7, "category_id": 3} | box for box in boxes],
    }
    found = document(tmp_path, content)["a.jpg"]
    assert corners(found) == [BOX, OTHER]
    assert (found.size, found.image_id, found.objects[0].category) == ((80, 60), 7, ("cat", 3))


def test_labelme(tmp_path):
    shapes = [
        {"shape_type": "rectangle", "points": [[40, 30], [10, 5]]},
        {"shape_type": "polygon", "points": [[10, 5], [40, 9], [20, 30]]},
        {"shape_type": "circle", "points": [[60, 45], [66, 53]]},
        {"shape_type": "point", "points": [[1, 1]]},
    ]
    found = document(tmp_path, {"shapes": shapes, "imagePath": "a.jpg"})
    assert corners(found["a.jpg"]) == [BOX, BOX, OTHER]


@pytest.mark.parametrize("content", [[], 3, {"annotations": []}, {"shapes": [{"points": "x"}]}])
def test_other_json_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"a\.json: "):
        document(tmp_path, content)
