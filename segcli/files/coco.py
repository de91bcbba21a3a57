"""Writing masks as a COCO data set. They are run-length encoded, since polygons lose holes."""

import json
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from segcli.arrays import Bools
from segcli.files.boxes import Category


class CocoImage(NamedTuple):
    file_name: str
    shape: tuple[int, ...]
    id: int | None  # where the boxes came from a COCO file
    objects: list[tuple[Category, dict[str, Any]]]


def annotation(mask: Bools) -> dict[str, Any]:
    """The keys of a COCO annotation that follow from its mask."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    box = [columns[0], rows[0], np.ptp(columns) + 1, np.ptp(rows) + 1] if len(rows) else [0] * 4
    return {
        "segmentation": {"size": list(mask.shape), "counts": _compress(_runs(mask))},
        "area": int(np.count_nonzero(mask)),
        "bbox": [int(value) for value in box],
        "iscrowd": 0,
    }


def coco_text(images: Sequence[CocoImage]) -> str:
    """Ids that came with the boxes are kept, so the result can be scored against their file."""
    categories = list(dict.fromkeys(category for image in images for category, _ in image.objects))
    category_ids = dict(zip(categories, _ids([each.id for each in categories]), strict=True))
    numbered = list(zip(_ids([image.id for image in images]), images, strict=True))
    ids = count(1)
    document = {
        "info": {"description": "Masks from segcli"},
        "images": [
            {"id": number, "file_name": name, "width": shape[1], "height": shape[0]}
            for number, (name, shape, *_) in numbered
        ],
        "categories": [{"id": number, "name": each.name} for each, number in category_ids.items()],
        "annotations": [
            {"id": next(ids), "image_id": number, "category_id": category_ids[category], **keys}
            for number, image in numbered
            for category, keys in image.objects
        ],
    }
    return json.dumps(document) + "\n"


def _ids(given: list[int | None]) -> list[int]:
    known = [number for number in given if number is not None]
    return known if len(set(known)) == len(given) else list(range(1, len(given) + 1))


def _runs(mask: Bools) -> list[int]:
    """Lengths down the columns, starting with background."""
    flat = mask.ravel("F")
    changes = np.flatnonzero(np.diff(flat, prepend=False))
    runs: list[int] = np.diff(changes, prepend=0, append=flat.size).tolist()
    return runs


def _compress(runs: list[int]) -> str:
    """COCO's text form: each run less the one two before, as signed 5-bit groups from '0'."""
    characters = []
    for place, run in enumerate(runs):
        rest = run - runs[place - 2] if place > 2 else run
        more = True
        while more:
            group, rest = rest & 31, rest >> 5
            more = rest != (-1 if group & 16 else 0)
            characters.append(chr(48 + group + 32 * more))
    return "".join(characters)
