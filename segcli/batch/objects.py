"""A picture's objects, as they go into the COCO file and the tables of a whole run."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from segcli.arrays import Shape
from segcli.errors import InputError
from segcli.imaging.class_list import Category
from segcli.imaging.image import Image
from segcli.imaging.instances import UNNAMED
from segcli.imaging.measures import Row, Table, table_of
from segcli.imaging.numbered import numbered
from segcli.io.atomic import from_start
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import Dataset
from segcli.io.datasets.pairing import in_coco_files
from segcli.io.formats.boxes import Object
from segcli.io.formats.coco_document import CocoImage, annotation, write_coco
from segcli.io.layout.names import LAYOUTS
from segcli.io.object_record import ObjectRecord
from segcli.io.origin import Origin, Review, joined, stamped
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.warnings import collecting, warn


def measured(example: FileExample, record: ObjectRecord, image: Image) -> Table:
    """No pixel counts twice."""
    objects = numbered(record.objects, image.shape)
    pairs = zip(record.objects, objects.areas, strict=True) if record.are_boxed else ()
    if any(cut.area and not area for cut, area in pairs):
        warn(example, "has a box that repeats another, and so gets no row")
    return table_of(objects, image)


def picture_rows(
    pictures: Iterable[tuple[str, Sequence[Row], Review]], classes: Sequence[str]
) -> list[Row]:
    """The table of pictures, from each one's name, the totals of its frames, and its review.

    Each class has columns of its own, if there are several.
    """
    frames = [(name, each, review) for name, totals, review in pictures for each in totals]
    keys = [*dict.fromkeys(key for _, totals, _ in frames for key in totals)]
    names = [*dict.fromkeys([*classes, *(key.partition(":")[2] for key in keys if ":" in key)])]
    shared = [key for key in keys if ":" not in key]
    columns = [f"{key}:{name}" for name in names for key in shared if key != "t" and names[1:]]
    is_reviewed = any(review.expected_loss is not None for *_, review in frames)

    def row(name: str, totals: Row, review: Review) -> Row:
        cells = {"name": name} | {key: totals.get(key) for key in shared}
        if is_reviewed:
            cells |= {
                "expected_loss": review.expected_loss,
                "unfamiliar": int(bool(review.unfamiliar)),
            }
        # A class that is absent has a size of 0, unless the picture has no such unit.
        return cells | {
            e: totals.get(e, 0 if e.partition(":")[0] in totals else None) for e in columns
        }

    return [row(*each) for each in frames]


def categories_of(model: Model) -> list[Category]:
    """List a model's classes that make objects, with their ids in the set that it learned from."""
    fits = (fit for kind, fit in sorted(model.fits.items(), key=lambda pair: pair[0] != NONE))
    learned = [
        Category(*each) for fit in islice(fits, 1) for each in fit.record.get("categories", [])
    ]
    if not model.classes:
        return learned if len(learned) == 1 else [Category()]
    return [Category(name, dict(learned).get(name)) for name in model.classes[1:]]


def coco_image(
    example: FileExample, shape: Shape, record: ObjectRecord, categories: Sequence[Category]
) -> CocoImage:
    """Make an annotation for each box or, without boxes, for each object found.

    `categories` are those of the set that the model learned from.
    """
    boxes, known = example.boxes(shape), {each.name: each for each in categories}
    if len(categories) == 1:
        known[UNNAMED] = categories[0]

    def with_id(category: Category) -> Category:
        return known.get(category.name, category) if category.id is None else category

    if record.are_boxed:
        instances = record.objects[: len(boxes.objects)]
        objects = [each._replace(category=with_id(each.category)) for each in boxes.objects]
        listed = [] if boxes.coco_images else [with_id(Category(name)) for name in boxes.listed]
    else:
        instances = record.objects
        objects = [Object(None, with_id(Category(each.label))) for each in instances]
        listed = [*categories]
    file = str(PurePosixPath(example.name).with_name(example.image.name))
    size = {"width": shape[1], "height": shape[0]}
    entries = [each | size for each in boxes.coco_images or [{"file_name": file}]]
    annotations = [annotation(each, shape) for each in instances]
    return CocoImage(
        entries, objects, annotations, listed, boxes.source if boxes.coco_images else None
    )


def with_image_ids(images: Mapping[str, CocoImage], dataset: Dataset) -> list[CocoImage]:
    """Take the ids of a COCO file beside the pictures, so the result can be scored against it."""
    folder, listed = dataset.pictures.folder, None
    for root in (folder, *[folder.parent] * (folder.name in LAYOUTS["images"])):
        with suppress(InputError), collecting():
            listed = listed or in_coco_files(dataset.pictures, root, "shapes")

    def with_id(name: str, image: CocoImage) -> CocoImage:
        if image.source or not (listed and name in listed.found):
            return image
        given = listed.found[name][0].coco_images[0]
        return image._replace(entries=[image.entries[0] | {"id": given["id"]}])

    return [with_id(*each) for each in images.items()]


def coco_file(images: Sequence[CocoImage], origins: Sequence[Origin]) -> bytes:
    with from_start(write_coco(images)) as file:
        return stamped(file.read(), joined(origins, "coco"))
