"""COCO JSON, with what CVAT and Detectron2 add to it. `predict --coco` writes it too."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple, TypeVar

from segcli.arrays import Shape
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Category
from segcli.imaging.instances import Instance
from segcli.imaging.polygons import outlines
from segcli.io.atomic import Content, names_folder
from segcli.io.formats import run_lengths
from segcli.io.formats.boxes import Boxes, Object, corners_round
from segcli.io.formats.entry import class_name, raised_flag, size_of
from segcli.io.formats.format import Encoders, Exported, Format, Labelled, Reader
from segcli.io.formats.shapes import ONLY_A_BOX, Canvas, Figure, Shapes, points_of
from segcli.io.labels.class_lists import IGNORED, check_listed
from segcli.io.layout.tree import split_of, split_of_file
from segcli.io.origin import origin_by, record_of
from segcli.io.text import read_json
from segcli.warnings import warn

Keys = dict[str, Any]
Kind = TypeVar("Kind", Boxes, Shapes)

_COMPUTED = ("segmentation", "area", "bbox", "bbox_mode", "image_id", "category_id")
_VOID = {"iscrowd": 1, "attributes": {"ignore": True}}  # Detectron2 refuses `ignore` as a key.
_FEW_CLASSES = 32
_CORNERS_MODE = 0  # With this `bbox_mode`, Detectron2's box is x0, y0, x1, y1.


def _read(
    kind: type[Kind], add: Callable[[Kind, str, Keys, Object], None], document: Keys, path: Path
) -> dict[str, Kind]:
    check_listed(listed := document.get("categories") or [])
    categories = {_id_key(each["id"]): _category(each) for each in listed}
    blank = partial(kind, source=path, listed=_class_names(listed), ids=dict(categories.values()))
    entries: dict[str, Kind] = {}
    images: dict[str, Keys] = {}
    for image in document["images"]:
        # Label Studio lists a picture once for each person who labelled it.
        name, split = str(image["file_name"]), split_of(str(image.get("split")))
        entry = entries.setdefault(name, blank(split=split or split_of_file(path)))
        entry.size = size_of(image, "width", "height") or entry.size
        entry.coco_images.append(image)
        if str(images.setdefault(_id_key(image["id"]), image)["file_name"]) != name:
            raise InputError(f"two images have the id {image['id']}")
    contents = defaultdict(list)
    for number, keys in enumerate(document["annotations"], 1):
        place = f"annotation {number if keys.get('id') is None else keys['id']}"
        if (image := images.get(_id_key(keys.get("image_id")))) is None:
            warn(f"{path}, {place}", "left out, since 'images' lacks its image_id")
            continue
        name, given = str(image["file_name"]), keys.get("category_id")
        unlisted = Category(id=given if isinstance(given, int | str) else None)
        category = categories.get(_id_key(given), unlisted)
        add(entries[name], place, keys, Object(None, category, keys.get("id"), image["id"]))
        contents[name].append((category.name, keys.get("segmentation")))
    for name, entry in entries.items():
        if record := entry.coco_images[0].get("origin"):
            entry.origin = origin_by(record, _content(contents[name]))
    return entries


def _content(objects: Iterable[tuple[str, Any]]) -> bytes:
    """A picture counts as reviewed once the class or the outline of any object has changed."""
    return json.dumps([*objects], sort_keys=True).encode()


def _category(keys: Keys) -> Category:
    if isinstance(keys["id"], list | dict):
        raise TypeError("a category's id is not a number or a text")
    return Category(class_name(keys.get("name")), keys["id"])


def _class_names(listed: list[Keys]) -> tuple[str, ...]:
    """Roboflow lists the whole project as a category 0 above the others, which is no class."""
    names = {_id_key(each["id"]): _category(each).name for each in listed}
    parents = [each.get("supercategory") for each in listed[1:]]
    if "0" in names and parents and all(each == names["0"] for each in parents):
        del names["0"]
    return tuple(names.values())


def _id_key(value: object) -> str:
    """The ids 7, 7.0 and "7" are the same."""
    return str(value).removesuffix(".0")


def _add_box(boxes: Boxes, place: str, keys: Keys, details: Object) -> None:
    attributes = keys["attributes"] if isinstance(keys.get("attributes"), dict) else {}
    is_from_cvat = "occluded" in attributes
    if is_from_cvat and keys.get("iscrowd") and isinstance(keys.get("segmentation"), dict):
        keys = keys | {"iscrowd": 0}
        boxes.warn(place, "taken for one object, since CVAT marks every brushed mask iscrowd")
    if flag := raised_flag(keys, attributes):
        boxes.leave_out(place, f"it is marked {flag}")
        return
    try:
        boxes.add(place, _corners(keys, attributes), details)
    except (TypeError, ValueError, OverflowError):
        boxes.leave_out(place, "it has no 'bbox' of [x, y, width, height], and no polygon")


def _corners(keys: Keys, attributes: Keys) -> list[float]:
    outline = keys.get("segmentation")
    if not keys.get("bbox") and outline and isinstance(outline, list):
        return corners_round(point for ring in outline for point in points_of(ring).tolist())
    x, y, width, height = map(float, keys.get("bbox") or ())
    if keys.get("bbox_mode") == _CORNERS_MODE:
        width, height = width - x, height - y
    # CVAT gives a rotated rectangle as it was before it was turned about its centre.
    angle = 0 if outline else math.radians(float(attributes.get("rotation") or 0))
    if angle and width > 0 and height > 0:
        cosine, sine = abs(math.cos(angle)), abs(math.sin(angle))
        across, down = width * cosine + height * sine, width * sine + height * cosine
        x, y, width, height = x + (width - across) / 2, y + (height - down) / 2, across, down
    return [x, y, x + width, y + height]


def _add_shape(shapes: Shapes, place: str, keys: Keys, details: Object) -> None:
    """A crowd is still of its class. What is flagged in any other way is void."""
    flag = raised_flag(keys | {"iscrowd": 0}, keys.get("attributes"))
    label = IGNORED if flag else details.category.name
    if keys.get("segmentation"):
        shapes.objects.append(Figure(place, (label,), partial(_draw, keys, label)))
    elif keys.get("area") != 0 and not flag:
        shapes.error = f"{shapes.source}, {place}: it {ONLY_A_BOX}"


def _draw(keys: Keys, label: str, canvas: Canvas) -> list[Instance]:
    outline = keys["segmentation"]
    if isinstance(outline, list):
        rings = outline if isinstance(outline[0], list) else [outline]
        drawn = canvas.fill([*map(points_of, rings)])
    elif isinstance(outline, dict) and outline.get("size") == list(canvas.shape):
        drawn = run_lengths.decode(outline.get("counts"), canvas)
    else:
        raise InputError("its segmentation is no polygon, nor run lengths of the picture's size")
    source = {key: value for key, value in keys.items() if key not in _COMPUTED}
    return [replace(drawn, label=label, source=source)]


class CocoImage(NamedTuple):
    """One picture's share of a COCO file, before missing ids are filled in."""

    entries: list[Keys]
    """There is one entry in `images`, unless the input listed the picture more than once."""
    objects: Sequence[Object]
    annotations: Sequence[Keys]  # There is one for each of the objects.
    categories: Sequence[Category] = ()  # These are listed even if no object has them.
    source: Path | None = None  # The picture was listed in this COCO file.


class Coco(Format):
    shapes = Reader(".json", read_json, partial(_read, Shapes, _add_shape), key="annotations")
    boxes = Reader(".json", read_json, partial(_read, Boxes, _add_box), key="annotations")
    uses_class_map = False

    @property
    def shared_paths(self) -> list[Path]:
        return [self.output / "annotations.json" if names_folder(self.output) else self.output]

    def files(self, name: str, image: Path) -> Encoders:
        return {}

    def summary(self, picture: Labelled, files: Mapping[Path, bytes]) -> CocoImage:
        instances = [*picture.labels.objects, *self._void(picture)]
        objects = [
            Object(None, self.categories[self.numbers[each.label]], each.source.get("id"))
            for each in instances
        ]
        annotations = [annotation(each, picture.shape, self.polygons) for each in instances]
        given = next(iter(picture.source.coco_images), {})
        image = {key: value for key, value in given.items() if key != "origin"}
        image["file_name"] = Path(picture.name).with_name(picture.image.name).as_posix()
        image["width"], image["height"] = picture.shape[::-1]
        if picture.split:
            image["split"] = picture.split
        if picture.origin:
            pairs = zip(instances, annotations, strict=True)
            content = _content((each.label, keys["segmentation"]) for each, keys in pairs)
            image["origin"] = record_of(picture.origin, content)
        return CocoImage(
            [image], objects, annotations, (), picture.source.source if given else None
        )

    def shared_files(self, pictures: Iterable[Exported]) -> dict[Path, Content]:
        listed = self.categories[1:]
        images = (each.summary._replace(categories=listed) for each in pictures)
        return {self.shared_paths[0]: write_coco(images)}

    def _void(self, picture: Labelled) -> list[Instance]:
        """Void is a crowd of each class, since COCO's tools neither learn from nor score crowds."""
        void, held = picture.labels.void, dict.fromkeys(e.label for e in picture.labels.objects)
        names = self.numbers if len(self.numbers) <= _FEW_CLASSES else held or self.classes[1:2]
        return [replace(void, label=name, source=_VOID) for name in names if void.area]


def annotation(instance: Instance, shape: Shape, polygons: bool = False) -> Keys:
    """Give all of an object's keys but its ids. COCO's crowds are always run lengths."""
    x0, y0, x1, y1 = instance.corners if instance.pixels.size else (0, 0, 0, 0)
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
        categories |= {_category(each): each for each in document.get("categories") or []}
    return licences, categories


def _categories(images: Sequence[CocoImage], listed: dict[Category, Keys]) -> dict[Category, Keys]:
    """Give each category's entry. One that a source listed may have been renamed since."""
    lists = dict.fromkeys(tuple(image.categories) for image in images)
    wanted = dict.fromkeys(chain(*lists, (o.category for each in images for o in each.objects)))
    by_id = {_id_key(each.id): each for each in wanted if each.id is not None}
    entries = {
        key if key in wanted else by_id.get(_id_key(key.id), key): entry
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
    taken = set(map(_id_key, ids))
    free = (number for number in count(1) if _id_key(number) not in taken)
    return [next(free) if each is None else each for each in ids]


def _are_unique(ids: list[Any]) -> bool:
    given = [_id_key(each) for each in ids if each is not None]
    return len(set(given)) == len(given)
