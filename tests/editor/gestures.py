"""Edits as the page sends them, placed for the disc of `tests.scenes.scene`."""

import json

from tests.scenes import BOX


def box(corners=BOX, tool="extra-box", **more):
    return {"tool": tool, "box": list(corners), **more}


def stroke(tool, *points, radius=1.5, **more):
    return {"tool": tool, "points": [list(point) for point in points], "radius": radius, **more}


def click(side, x, y):
    return {"tool": f"{side}-click", "points": [[x + 0.5, y + 0.5]]}


ON_DISC = stroke("foreground", (30, 28), (42, 28))
OFF_DISC = stroke("background", (8, 55), (70, 55))
CLEAR, EMPTY, RECUT = ({"tool": tool} for tool in ("clear", "empty", "recut"))
QUICKLY = ("--iterations", 1, "--jobs", 1, "--method", "ssvm-hamming")


def stored(folder, name="a"):
    return json.loads((folder / "edits" / f"{name}.json").read_text())["edits"]


def stored_tools(folder, name="a"):
    return [edit["tool"] for edit in stored(folder, name)]


def contents(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
