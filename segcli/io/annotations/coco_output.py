"""The COCO file of `predict`, which answers the one that its boxes came from."""

import json
from collections.abc import Sequence
from itertools import chain, count
from typing import Any, NamedTuple

from segcli.errors import naming
from segcli.io.annotations.boxes import Boxes, Category
from segcli.io.annotations.coco import INFO, category_of, id_key
from segcli.io.text import read_json

Keys = dict[str, Any]


class CocoImage(NamedTuple):
    file_name: str
    shape: tuple[int, ...]
    boxes: Boxes
    annotations: list[Keys]  # one for each of the boxes' objects
    categories: Sequence[Category] = ()  # to be listed, even if no object has them


def coco_text(images: Sequence[CocoImage]) -> str:
    """What came from a COCO file goes back as it came, so the result can be scored against it."""
    licences, listed = _listed(images)
    categories, category_ids = _categories(images, listed)
    keeps_ids = _are_unique([each.get("id") for image in images for each in _entries(image)])
    entries: list[Keys] = []
    annotations: list[Keys] = []
    for number, image in enumerate(images, 1):
        own = _entries(image) if keeps_ids else [_entries(image)[0] | {"id": number}]
        entries += own
        for each, keys in zip(image.boxes.objects, image.annotations, strict=True):
            ids = {"id": each.id, "image_id": each.image_id if keeps_ids else number}
            annotations.append(ids | {"category_id": category_ids[each.category]} | keys)
    if not _are_unique([each["id"] for each in annotations]):
        annotations = [each | {"id": number} for number, each in enumerate(annotations, 1)]
    document = {"info": INFO, "licenses": licences}
    document |= {"images": entries, "categories": categories, "annotations": annotations}
    return json.dumps(document) + "\n"


def _entries(image: CocoImage) -> list[Keys]:
    size = {"width": image.shape[1], "height": image.shape[0]}
    return [each | size for each in image.boxes.coco_images or [{"file_name": image.file_name}]]


def _listed(images: Sequence[CocoImage]) -> tuple[list[Any], dict[Category, Keys]]:
    """The licences and categories of the COCO files behind these images, used or not."""
    licences: list[Any] = []
    categories: dict[Category, Keys] = {}
    for source in dict.fromkeys(each.boxes.source for each in images if each.boxes.coco_images):
        assert source is not None
        with naming(source):
            document = read_json(source)
        licences = licences or document.get("licenses") or []
        categories |= {category_of(each): each for each in document.get("categories") or []}
    return licences, categories


def _categories(
    images: Sequence[CocoImage], listed: dict[Category, Keys]
) -> tuple[list[Keys], dict[Category, Any]]:
    """The entries, and each category's id. One that came without an id gets a free number."""
    entries = dict(listed)
    used = (each.category for image in images for each in image.boxes.objects)
    for category in chain(*(image.categories for image in images), used):
        entries.setdefault(category, {"id": category.id, "name": category.name})
    given = [category.id for category in entries if category.id is not None]
    if not _are_unique(given):  # several files number their categories differently
        entries, given = {key: each | {"id": None} for key, each in entries.items()}, []
    taken = set(map(id_key, given))
    free = (number for number in count(1) if id_key(number) not in taken)
    ids = {key: next(free) if each["id"] is None else each["id"] for key, each in entries.items()}
    return [each | {"id": ids[key]} for key, each in entries.items()], ids


def _are_unique(ids: list[Any]) -> bool:
    return None not in ids and len(set(map(id_key, ids))) == len(ids)
