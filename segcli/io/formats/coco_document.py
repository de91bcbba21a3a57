"""Writing a COCO document and settling its ids, for `export` and for `predict --coco`."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from segcli.arrays import Shape
from segcli.errors import naming
from segcli.imaging.class_list import Category
from segcli.imaging.instances import Instance
from segcli.imaging.polygons import outlines
from segcli.io.formats import run_lengths
from segcli.io.formats.boxes import Object
from segcli.io.formats.entry import class_name
from segcli.io.text import read_json

Keys = dict[str, Any]


class CocoImage(NamedTuple):
    """One picture's share of a COCO file, before missing ids are filled in."""

    entries: list[Keys]
    """There is one entry in `images`, unless the input listed the picture more than once."""
    objects: Sequence[Object]
    annotations: Sequence[Keys]  # There is one for each of the objects.
    categories: Sequence[Category] = ()  # These are listed even if no object has them.
    source: Path | None = None  # The picture was listed in this COCO file.


def annotation(instance: Instance, shape: Shape, polygons: bool = False) -> Keys:
    """Give all of an object's keys but its ids. COCO's crowds are always run lengths."""
    x0, y0, x1, y1 = instance.corners if instance.cover.size else (0, 0, 0, 0)
    outline = (
        [each.round(2).ravel().tolist() for each in outlines(instance)]
        if polygons and not instance.source.get("iscrowd")
        else run_lengths.encode(instance, shape)
    )
    keys = {"segmentation": outline, "area": instance.area, "bbox": [x0, y0, x1 - x0, y1 - y0]}
    score = {} if instance.score is None else {"score": instance.score}
    return keys | {"iscrowd": 0} | {k: v for k, v in instance.source.items() if k != "id"} | score


def write_coco(images: Iterable[CocoImage]) -> IO[bytes]:
    """Write a temporary file. Ids go back as they came, so it can be scored against the input.

    The annotations wait on the disk until all ids are known, so they take up no memory.
    """
    document, kept = TemporaryFile(), []  # noqa: SIM115 (its reader closes it)
    with TemporaryFile() as waiting:
        for image in images:
            waiting.writelines(f"{json.dumps(each)}\n".encode() for each in image.annotations)
            kept.append(image._replace(annotations=()))
        head, references = _with_ids(kept)
        document.write(f'{json.dumps(head)[:-1]}, "annotations": ['.encode())
        waiting.seek(0)
        for place, (ids, line) in enumerate(zip(references, waiting, strict=True)):
            start = f"{',' * bool(place)}\n{json.dumps(ids)[:-1]}, "
            document.write(start.encode() + line[1:-1])
    document.write(b"]}\n")
    return document


def _with_ids(images: Sequence[CocoImage]) -> tuple[Keys, list[Keys]]:
    """Give all of the file but its annotations, and the three ids of each annotation."""
    licences, listed = _from_sources(images)
    categories = _categories(images, listed)
    keeps_ids = _are_unique([each.get("id") for image in images for each in image.entries])
    own = [image.entries if keeps_ids else image.entries[:1] for image in images]
    image_ids = iter(_filled_in([each.get("id") for each in chain(*own)]))
    own = [[each | {"id": next(image_ids)} for each in entries] for entries in own]
    ids = iter(_filled_in([each.id for image in images for each in image.objects]))
    references = [
        {
            "id": next(ids),
            "image_id": each.image_id if len(entries) > 1 else entries[0]["id"],
            "category_id": categories[each.category]["id"],
        }
        for image, entries in zip(images, own, strict=True)
        for each in image.objects
    ]
    head = {"info": {"description": "Masks from segcli"}, "licenses": licences}
    return head | {"images": [*chain(*own)], "categories": [*categories.values()]}, references


def _from_sources(images: Sequence[CocoImage]) -> tuple[list[Any], dict[Category, Keys]]:
    """Read the licences and categories of the COCO files that these images came from."""
    licences: list[Any] = []
    categories: dict[Category, Keys] = {}
    for source in dict.fromkeys(each.source for each in images if each.source):
        with naming(source):
            document = read_json(source)
        licences = licences or document.get("licenses") or []
        categories |= {category_of(each): each for each in document.get("categories") or []}
    return licences, categories


def _categories(images: Sequence[CocoImage], listed: dict[Category, Keys]) -> dict[Category, Keys]:
    """Give each category's entry. One that a source listed may have been renamed since."""
    lists = dict.fromkeys(tuple(image.categories) for image in images)
    wanted = dict.fromkeys(chain(*lists, (o.category for each in images for o in each.objects)))
    by_id = {id_key(each.id): each for each in wanted if each.id is not None}
    entries = {
        key if key in wanted else by_id.get(id_key(key.id), key): entry
        for key, entry in listed.items()
    }
    keys = [*dict.fromkeys([*entries, *wanted])]
    ids = _filled_in([key.id for key in keys])
    return {
        key: entries.get(key, {}) | {"id": id, "name": key.name}
        for key, id in zip(keys, ids, strict=True)
    }


def _filled_in(ids: list[Any]) -> list[Any]:
    """Give a free number to each id that is missing. If ids clash, all are numbered anew."""
    ids = ids if _are_unique(ids) else [None] * len(ids)
    taken = set(map(id_key, ids))
    free = (number for number in count(1) if id_key(number) not in taken)
    return [next(free) if each is None else each for each in ids]


def _are_unique(ids: list[Any]) -> bool:
    given = [id_key(each) for each in ids if each is not None]
    return len(set(given)) == len(given)


def category_of(keys: Keys) -> Category:
    if isinstance(keys["id"], list | dict):
        raise TypeError("a category's id is not a number or a text")
    return Category(class_name(keys.get("name")), keys["id"])


def id_key(value: object) -> str:
    """The ids 7, 7.0 and "7" are the same."""
    return str(value).removesuffix(".0")
