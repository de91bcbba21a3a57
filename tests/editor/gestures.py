"""Edits as the page sends them, placed for the disc of `tests.scenes.scene`."""

from tests.scenes import BOX


def box(corners=BOX, tool="box", **more):
    return {"tool": tool, "box": list(corners), **more}


def stroke(tool, *points, radius=1.5):
    return {"tool": tool, "points": [list(point) for point in points], "radius": radius}


def click(side, x, y):
    return {"tool": f"{side}-click", "points": [[x + 0.5, y + 0.5]]}


ON_DISC = stroke("foreground", (30, 28), (42, 28))
OFF_DISC = stroke("background", (8, 55), (70, 55))
CLEAR = {"tool": "clear"}
QUICKLY = ("--iterations", 1, "--jobs", 1, "--method", "ssvm-hamming")


def contents(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
