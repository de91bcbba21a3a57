"""YOLO's and PASCAL VOC's boxes."""

from pathlib import Path

import pytest

from segcli.errors import InputError
from segcli.io.layout.sources import Sources
from segcli.warnings import unshown
from tests.loading import to_cut
from tests.scenes import BOX, SHAPE, save, scene, write, yolo_line

pytestmark = pytest.mark.usefixtures("warnings")
LINE = yolo_line(1, BOX)
VOC = """<annotation><size><width>80</width><height>60</height></size><object><name> pêche </name>
<part><name>stone</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox></part>
<difficult>1</difficult>
<bndbox><xmin>15</xmin><ymin>7.0</ymin><xmax>62</xmax><ymax>52</ymax></bndbox></object></annotation>"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    (tmp_path / "set").mkdir()
    monkeypatch.chdir(tmp_path / "set")
    save("images/a.png", scene().picture)

    def boxes(source="labels", images="images"):
        (example,) = to_cut(Sources(images=Path(images), boxes=Path(source))).examples
        return [(each.box, each.category.name) for each in example.boxes(SHAPE).objects]

    return boxes


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        b"\xef\xbb\xbf" + LINE.replace("\n", "\r\n\r\n").encode(),
        LINE.encode("utf-16"),
        LINE.replace(" ", "\t"),
        LINE.replace("1 ", "1.0 ", 1).strip(),
        LINE.strip() + " 0.87",  # a prediction's confidence
        LINE.strip() + " 0.87 1",  # and its track
        "1 0.175 0.1 0.775 0.5 0.5 8.66667e-1",  # a polygon
    ],
)
def test_yolo_lines(read, text):
    write("labels/a.txt", text)
    assert read() == read("labels/a.txt", "images/a.png") == read(".") == [(BOX, "1")]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("labels/classes.txt", "cat\r\nno\r\n"),
        ("classes.txt", "cat\nno"),
        ("obj.names", "cat\nno"),
        ("data.yaml", "names: [cat, no]"),
        ("pets.yaml", "names:\n  1: no\n  0: cat"),
    ],
)
def test_yolo_class_names(read, file, text):
    write("labels/a.txt", LINE), write(file, text)
    assert read() == [(BOX, "no")]
    assert not unshown()


def test_keypoints_are_no_polygon(read):
    write("labels/a.txt", LINE.strip() + " 0.3 0.3 0.4 0.4")
    write("data.yaml", "kpt_shape: [2, 2]\nnames: [cat, dog]")
    assert read("data.yaml") == [(BOX, "dog")]


def test_yaml_builds_no_objects(read):
    write("labels/a.txt", LINE)
    write("data.yaml", "x: !!python/object/apply:os.mkdir [made]\nnames: [cat, dog]")
    assert read() == [(BOX, "dog")] and not Path("made").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_voc_counts_pixels_from_one(read, encoding):
    write("Annotations/a.xml", f'<?xml version="1.0" encoding="{encoding}"?>{VOC}'.encode(encoding))
    assert read("Annotations") == read("Annotations/a.xml", "images/a.png") == [(BOX, "pêche")]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("labels/a.txt", LINE + "0 38 29 48 46", "line 2: it is in pixels"),
        ("labels/a.txt", "cat 0.5 0.5 0.2 0.2", "line 1: expected a class number"),
        ("labels/a.txt", "0 0,5 0,5 0,2 0,2", "line 1: expected a class number"),
        ("data.yaml", "names: [cat", "data.yaml: not valid YAML"),
        ("data.yaml", "names: [[cat]]", "its names must be a list"),
        ("data.yaml", "names: " + "[" * 5000, "not valid YAML"),
        ("xml/a.xml", VOC[:-5], "not valid XML"),
        ("xml/a.xml", VOC.replace(">80<", ">90<"), "is 90×60, but"),
        ("xml/a.xml", "<annotations/>", "not PASCAL VOC's XML"),
        ("xml/a.xml", '<!DOCTYPE a [<!ENTITY e "e">]>' + VOC, "defines XML entities"),
        (
            "xml/a.xml",
            '<!DOCTYPE a [<!ENTITY e SYSTEM "data.yaml">]>' + VOC,
            "defines XML entities",
        ),
    ],
)
def test_bad_files_name_their_cause(read, file, text, cause):
    write("labels/a.txt", LINE), write(file, text)
    with pytest.raises(InputError, match=cause):
        read("xml" if file.startswith("xml") else "labels")


def test_a_note_beside_a_picture_of_a_box_changes_nothing(read):
    write("boxes/a.txt", "drawn on Monday"), save("boxes/a.png", scene().mask)
    assert read("boxes") == [((21, 13, 52, 44), "object")]


def test_a_table_in_a_text_file_is_still_a_table(read):
    save("images/7.png", scene().picture), write("boxes.txt", "7\t14\t6\t62\t52")
    assert read("boxes.txt", "images/7.png") == [(BOX, "object")]


def test_a_triangle_that_ends_at_the_edge_is_no_tracked_box(read):
    write("labels/a.txt", "0 0.1 0.2 0.9 0.2 0.5 1")
    assert read() == [((8, 12, 72, 60), "0")]


def test_two_lists_of_classes_that_differ(read):
    write("labels/a.txt", LINE), write("a.yaml", "names: [a, b]"), write("b.yaml", "names: [c, d]")
    with pytest.raises(InputError, match=r"call the right one data\.yaml"):
        read("b.yaml")


def test_an_empty_note_among_other_files_is_no_empty_picture(read):
    save("images/b.png", scene().picture), write("boxes/b.txt", "")
    save("boxes/a.png", scene().mask)
    assert len(read("boxes")) == 1  # and b is left out
