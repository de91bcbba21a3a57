from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcli.errors import InputError
from segcli.io.formats.table import read_box_table
from segcli.io.layout.folders import Pictures

BOX, OTHER = (10, 5, 40, 30), (50, 35, 70, 55)
PICTURES = Pictures([Path("/val", f"{name}.png") for name in "a12"])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(text, encoding="utf-8", name="boxes.csv"):
        (folder / name).write_bytes(text.encode(encoding))
        return read_box_table(folder / name, PICTURES)

    return read


def corners(entries):
    assert not any(boxes.error for boxes in entries.values())
    return {
        name: [each.box for each in boxes.objects]
        for name, boxes in entries.items()
        if boxes.objects
    }


@pytest.mark.parametrize(
    "text",
    [
        "name,x0,y0,x1,y1\na,10,5,40,30\n",
        "a,10,5,40,30",
        "name,x0,y0,x1,y1\na\0\0,10,5,40,30",
        "\ufeffName;X0;Y0;X1;Y1\r\na;10,0;5,2;39,6;30\r\n;;;;\r\n",
        'sep=,\nMy boxes\n\n"image", "x1", "y1", "x2", "y2"\n"a", 10, 5, 40.0, 30\n',
        "left\ttop\tright\tbottom\tfile\n10\t5\t40\t30\ta\n",
        "name,x0,y0,x1,y1\n,px,px,px,px\na,10.125,5.1,40,30\nb,,,,",
        "name,x0,y0,x1,y1\nname,x0,y0,x1,y1\na,10,5,40,30",
        'name,x0,y0,x1,y1,note\na,10,5,40,30,"two\nlines"',
        ",name,x (px),y (px),width,height\n0,a,10,5,30,25\n",
    ],
)
def test_tables_as_spreadsheets_save_them(table, text):
    assert corners(table(text)) == {"a": [BOX]}


@pytest.mark.parametrize(
    ("encoding", "delimiter", "newline"),
    [
        ("utf-8-sig", ",", "\r\n"),
        ("utf-8-sig", ";", "\r\n"),
        ("utf-16", "\t", "\r\n"),
    ],
)
def test_excels_unicode_choices(table, encoding, delimiter, newline):
    text = "name,x0,y0,x1,y1,label\na,10,5,40,30,crème brûlée\n"
    entries = table(text.replace(",", delimiter).replace("\n", newline), encoding)
    assert corners(entries) == {"a": [BOX]} and entries["a"].labels == ["crème brûlée"]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("cp1252", "\r\n"), ("mac_roman", "\r"), ("cp850", "\r\n")]
)
def test_excels_other_choices_are_read_unless_they_have_accents(table, encoding, newline):
    text = f"name,x0,y0,x1,y1,label{newline}a,10,5,40,30,"
    assert corners(table(text + "cream", encoding)) == {"a": [BOX]}
    with pytest.raises(InputError, match=r"line 2 is not Unicode.*save it as UTF-8"):
        table(text + "crème brûlée", encoding)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("boxes.csv", "name,x0,y0,x1,y1\n" + "a" * 131_073, "line 2 is longer than 131,072"),
        ("boxes.csv", "name,x0,y0,x1,y1" + ",c" * 9995 + "\na,1,1,9,9" * 2001, "20,000,000 cells"),
        ("boxes.prn", "name x0 y0 x1 y1" + " c" * 9995 + "\n" * 2001, "20,000,000 cells"),
    ],
    ids=["long", "wide", "wide and formatted"],
)
def test_a_table_past_its_limits_is_refused(table, name, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text, name=name)


def test_long_cells_and_thousands_of_columns_are_read(table):
    titles = ",".join(["(" * 100_000, "width,height", *(f"c{n}" for n in range(3000))])
    cells = ",".join(["1" * 100_000 + "x", "9" * 5000, "9" * 5000])
    assert corners(table(f"name,x0,y0,x1,y1,{titles}\na,10,5,40,30,{cells}")) == {"a": [BOX]}


def test_excels_formatted_text(table):
    text = "name    x0      y0      x1      y1      label\n"
    text += "my cat        10       5      40      30old cat\n"
    entries = table(text, name="boxes.prn")
    assert (
        corners(entries) == {"my cat": [BOX]}
        and entries["my cat"].objects[0].category.name == "old cat"
    )


@pytest.mark.parametrize(
    "columns",
    [
        "width=80 height=60 x=10 y=5 w=30 h=25",
        "W=80 H=60 x=10 y=5 width=30 height=25",
        "width=80 height=60 xmin=10 ymin=5 xmax=40 ymax=30",
        "width=30 height=25 left=10 top=5 right=40 bottom=30",
        "width=80 height=60 bbox_x=10 bbox_y=5 bbox_width=30 bbox_height=25",
        "x_center=25 y_center=17.5 width=30 height=25",
        "X=26 Y=19 BX=10 BY=5 Width=30 Height=25",
        "x1=20 y1=5 x2=40 y2=12 x3=30 y3=30 x4=10 y4=20",
        "x0=10 y0=5 x1=40 y1=30 left=10 top=5 right=40 bottom=30",
    ],
)
@given(data=st.data())
def test_the_box_is_chosen_from_the_whole_header(table, columns, data):
    pairs = data.draw(st.permutations([each.split("=") for each in f"name=a {columns}".split()]))
    assert corners(table("\n".join(map(",".join, zip(*pairs, strict=True))))) == {"a": [BOX]}


@pytest.mark.parametrize(
    ("columns", "name", "label"),
    [
        ("id=2 image_id=1", "1", "object"),
        ("id=2 image_id=1 category_id=2", "1", "2"),
        ("image_id=1 name=cat class=2", "1", "cat"),
        ("image_id=1 file_name=a.png", "a.png", "object"),
        ("image_id=1 filename=absent", "absent", "object"),
        ("id=1 frame=7", "7", "object"),
        ("id=1 Datei=a.png name=cat", "a.png", "cat"),
        ("image=a mask=a_mask.png", "a", "object"),
        ("path=photos name=a", "a", "object"),
        ("Nr=7 Bild=a", "a", "object"),
        ("Nr=1 Bild=absent.png", "absent.png", "object"),
        ("image_id=1 Datei=a.png", "a.png", "object"),
        ("Label=a.png Area=2", "a.png", "object"),
        ("Label=2.png:0036-0070 Slice=1", "2.png:0036-0070", "object"),
        ("Label=a Unnamed:0=1", "a", "object"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_name_is_chosen_from_the_whole_header(table, columns, name, label, order):
    pairs = [each.split("=") for each in f"{columns} x0=10 y0=5 x1=40 y1=30".split()][::order]
    entries = table("\n".join(map(",".join, zip(*pairs, strict=True))))
    assert corners(entries) == {name: [BOX]} and entries[name].objects[0].category.name == label


def test_a_bad_cell_does_not_sway_the_choice_of_columns(table):
    entries = table("name,width,height,x,y,w,h\na,80,60,10,5,30,25\nb,n/a,60,50,35,20,20")
    assert corners(entries) == {"a": [BOX], "b": [OTHER]}


def test_thousands_may_be_set_off_by_a_space(table):
    assert corners(table("name;x0;y0;x1;y1\na;10;5;1\xa0370;1 200")) == {"a": [(10, 5, 1370, 1200)]}


def test_one_plain_decimal_settles_the_whole_table(table):
    entries = table("a,10.125,5.000,40.333,30.000\na,50.25,35,70,55")
    assert corners(entries) == {"a": [BOX, OTHER]}


@pytest.mark.parametrize(
    ("column", "value", "name"),
    [
        ("split", "train", "train/a.png"),
        ("path", "train/a.png", "train/a.png"),
        ("folder", "Desktop", "a.png"),
    ],
)
def test_a_column_of_folders_counts_if_it_bears_on_this_one(table, column, value, name):
    assert list(table(f"{column},filename,x0,y0,x1,y1\n{value},a.png,10,5,40,30")) == [name]


@pytest.mark.parametrize("column", ["folder", "split"])
def test_a_column_may_tell_namesakes_apart(table, column):
    entries = table(f"{column},name,x0,y0,x1,y1\ntrain,a,10,5,40,30\nval,a,50,35,70,55")
    assert corners(entries) == {"train/a": [BOX], "val/a": [OTHER]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b;10;5;x;30", "not a number"),
        ("b;10;5;40", "empty"),
        ("b;10;5;1.200;30", "thousands or a decimal"),
        ("b;10,5;5;1.200;30", "thousands or a decimal"),
        ("b;50;35;20;20", "not a width and height"),
    ],
)
def test_a_bad_row_costs_only_its_picture(table, row, cause):
    entries = table(f"name;x0;y0;x1;y1\na;10;5;40;30\n{row}\na;50;35;70;55")
    error = entries.pop("b").error
    assert (
        corners(entries) == {"a": [BOX, OTHER]} and "boxes.csv, line 3" in error and cause in error
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,50,35,20,0,0", "no area"),
        ("a,n/a,n/a,n/a,n/a,0", "no numbers"),
        ("a,0.1,0.1,0.5,0.5,0", "fractions"),
        ("a,0.7,0.8,0.5,0.4,0", "fractions"),
        ("a,0,0,1,1,0", "fractions"),
        ("a,50,35,20,20,TRUE", "marked is_crowd"),
    ],
)
def test_a_row_that_is_no_object_costs_only_itself(table, row, cause):
    entries = table(f"name,x,y,w,h,is_crowd\n{row}\na,10,5,30,25,0")
    ((place, said),) = entries["a"].warnings
    assert corners(entries) == {"a": [BOX]} and "line 2" in place and cause in said


def test_a_rotated_box_is_refused(table):
    entries = table("name,x,y,w,h,angle\na,9,9,9,9,0.0\nb,10,5,30,25,45")
    assert not entries["a"].error and "line 3: its angle cannot be applied" in entries["b"].error


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,a,b,c,d\na,10,5,40,30", "expected the columns"),
        ("x0,y0,x1,y1,class\n10,5,40,30,cat", "no column names the picture"),
        ("id,x0,y0,x1,y1,count\n2,10,5,40,30,1", "call the one that does filename"),
        ("name,x1,y1,w1,h1,x2,y2,w2,h2\na,1,1,5,5,9,9,5,5", "w1 suggests several boxes"),
        ("name,xmin,ymin,xmax,ymax,xmin.1\na,1,1,5,5,9", "xmin.1 suggests several boxes"),
        ("name,x0,y0,x1,y1\na,10,5,1,400,30", "line 2 has more cells"),
        ("name,x (%),y (%),w (%),h (%)\na,10,5,40,30", "not in pixels"),
        ("name,x,y,w,h\n,µm,µm,µm,µm\na,10,5,40,30", "line 2: 'µm' is not in pixels"),
        ("image,x,y,width,height,original_width\na,10,5,40,30,640", "percent"),
        ("image_id,name,x0,y0,x1,y1\n1,2,10,5,40,30", "both image_id and name"),
        ("name,x,y,w,h,width,height\na,1,1,30,70,80,60", "could be the box"),
        ("name,x0,y0,x1,y1,left,top,right,bottom\na,1,1,9,9,2,2,8,8", "could be the box"),
        ("name,x0,y0,x1,y1\na,10,5,40,30\nname,x,y,w,h\na,5,5,9,9", "line 3 starts a second"),
        ("a,10,5,40,30\nname,x0,y0,x1,y1\na,5,5,9,9", "line 1 has a box above"),
        ('name,x0,y0,x1,y1,note\na,10,5,40,30,"5 wide\na,5,5,9,9,', "not closed"),
    ],
)
def test_tables_that_cannot_be_trusted(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text)
