"""Edits as the page sends them, placed for the disc of `tests.scenes.scene`."""

import json

from tests.scenes import BOX


def box(corners=BOX, tool="extra-box", **more):
    return {"tool": tool, "box": list(corners), **more}


def stroke(tool, *points, radius=1.5, **more):
    return {"tool": tool, "points": [list(point) for point in points], "radius": radius, **more}


def click(side, x, y, **more):
    return {"tool": f"{side}-click", "points": [[x + 0.5, y + 0.5]], **more}


def line(tool, *points, **more):
    return stroke(tool, *points, radius=0.5, **more)


def lesson(label, *points, **more):
    return stroke("teach", *points, label=label, **more)


def polygon(x0, y0, x1, y1, **more):
    return {"tool": "polygon", "points": [[x0, y0], [x1, y0], [x1, y1], [x0, y1]], **more}


ON_DISC = stroke("foreground", (30, 28), (42, 28))
OFF_DISC = stroke("background", (8, 55), (70, 55))
CLEAR, EMPTY, RECUT = ({"tool": tool} for tool in ("clear", "empty", "recut"))
LESSONS = lesson(1, (26, 28), (46, 28)), lesson(0, (8, 55), (70, 55))
QUICKLY = ("--iterations", 1, "--jobs", 1, "--method", "ssvm-hamming")


def stored(folder, name="a"):
    return json.loads((folder / "edits" / f"{name}.json").read_text())["edits"]


def stored_tools(folder, name="a"):
    return [edit["tool"] for edit in stored(folder, name)]


def contents(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
