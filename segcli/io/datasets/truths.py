"""Finding true masks, which may be pictures, or shapes in another tool's format."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from segcli.editor.folder.edits import read_history
from segcli.errors import InputError
from segcli.io.datasets.folders import Pictures, is_mask
from segcli.io.datasets.partners import (
    Partners,
    data_set,
    format_folder,
    has_partners,
    in_coco_files,
    in_folder,
    in_table,
)
from segcli.io.datasets.sources import EDITS, Sources
from segcli.io.formats.readers import read_shapes, readers
from segcli.io.formats.shapes import Shapes
from segcli.io.images.formats import ENDINGS
from segcli.io.origin import read_origin
from segcli.warnings import warn

Truths = dict[str, Partners]
"""By the field of a `FileExample` that they fill: "mask", "shapes" or both."""

_TRIED = 20  # files of shapes, to tell a set of outlines from one of boxes


def find_truths(sources: Sources, with_backgrounds: bool, pictures: Pictures) -> Truths:
    """With no folder of their own they lie beside their pictures, or as another tool left them."""
    if sources.is_edited and (sources.masks is None or sources.masks.parent == sources.data):
        truths = find_all_truths(sources, pictures)
    elif sources.masks:
        truths = _truths_in(pictures, sources.masks)
    else:
        truths = _truths_among(sources, pictures)
    if "shapes" in truths and with_backgrounds:
        _add_backgrounds(pictures, truths)
    return truths


def find_all_truths(sources: Sources, pictures: Pictures) -> Truths:
    """As the editor sees a folder. What it saves for one picture hides no other's labels.

    A mask outranks the shapes that it was made from, and any person's work a prediction.
    """
    masks = find_masks(sources, pictures)
    for shapes in _all_shapes(sources, pictures):
        if not (sample := [*islice(_drawn(shapes), _TRIED)]):
            continue
        # Rectangles were more likely the prompts of a prediction than masks to put in its place.
        are_weak = all(e.are_rectangles or e.predicted_by for e in sample)
        for name in masks.found.keys() & shapes.found.keys():
            if read_origin(masks.found[name][0]) and not are_weak:
                del masks.found[name]
            elif not _was_drawn_on_labels(sources, name):  # they may be an export of the mask
                del shapes.found[name]
        return {"mask": masks, "shapes": shapes}
    return {"mask": masks}


def find_masks(sources: Sources, pictures: Pictures, like: Path | None = None) -> Partners:
    """The pictures of masks in their own folder, and beside the photos."""
    assert sources.images is not None
    beside = _named_as_masks(in_folder(pictures, sources.images, "mask", ENDINGS, like))
    if not sources.masks:
        return beside
    masks = in_folder(pictures, sources.masks, "mask", ENDINGS, like)
    masks.files += beside.files
    for name, files in beside.found.items():
        if name not in masks.found or read_origin(masks.found[name][0]):
            masks.found[name] = files
    return masks


def _truths_among(sources: Sources, pictures: Pictures) -> Truths:
    for place in (each for each in (sources.images, sources.data) if each and each.is_dir()):
        truths = _truths_in(pictures, place)
        if "shapes" in truths or _named_as_masks(truths["mask"]).found:
            return truths
    raise sources.missing("mask")


def _named_as_masks(masks: Partners) -> Partners:
    """`a_trimap.png` is no mask, unless the user says so."""
    masks.found = {name: files for name, files in masks.found.items() if is_mask(files[0])}
    return masks


def _truths_in(pictures: Pictures, source: Path) -> Truths:
    """Pictures of masks come first."""
    source = data_set(source)
    if source.is_file() and source.suffix.lower() == ".json":
        return {"shapes": in_table(pictures, source, "shapes")}
    plain = in_folder(pictures, source, "mask", ENDINGS)
    if has_partners(pictures, plain):
        return {"mask": plain}
    shapes = next((each for each in _offers_of_shapes(pictures, source) if each.found), None)
    return {"shapes": shapes} if shapes else {"mask": plain}


def _offers_of_shapes(pictures: Pictures, source: Path) -> Iterator[Partners]:
    endings = {reader.ending for reader in readers("shapes")}
    yield in_folder(pictures, source, "mask", endings - ENDINGS)
    # VOC's XML holds only boxes, but people name its folder. The masks lie beside it.
    for root in (source, source.parent) if source.name == "Annotations" else (source,):
        if inner := format_folder(root, "shapes"):
            yield in_folder(pictures, inner[0], "mask", inner[1:])
    yield from filter(None, [in_coco_files(pictures, source, "shapes")])


def _all_shapes(sources: Sources, pictures: Pictures) -> Iterator[Partners]:
    for place in dict.fromkeys(filter(None, (sources.masks, sources.images, sources.data))):
        try:
            yield from _offers_of_shapes(pictures, place)
        except InputError as error:  # the folder's masks do not depend on such a file
            warn(error, "so its labels are not used")


def _was_drawn_on_labels(sources: Sources, name: str) -> bool:
    with suppress(InputError):  # which opening the picture will report
        history = sources.data and read_history(sources.data / EDITS / f"{name}.json")
        return bool(history and history.on_labels)
    return False


def _drawn(shapes: Partners) -> Iterator[Shapes]:
    """The entries that outline something. Notes and files of boxes do not."""
    for first, *_ in islice(shapes.found.values(), _TRIED**2):
        with suppress(InputError):
            entry = read_shapes(first) if isinstance(first, Path) else first
            if entry.objects and not entry.error:
                yield entry


def _add_backgrounds(pictures: Pictures, truths: Truths) -> None:
    """YOLO's sets have no file for a picture with no object.

    Where most of a folder's pictures lack one, it is likelier that nobody has labelled them yet.
    """
    optional = {reader.ending: reader for reader in readers("shapes") if reader.is_optional}
    shapes, labelled = truths["shapes"], {name for each in truths.values() for name in each.found}
    by_folder: dict[Path, list[str]] = {}
    for name, picture in pictures.paths.items():
        by_folder.setdefault(picture.parent, []).append(name)
    for names in by_folder.values():
        files = [shapes.found[name][0] for name in names if name in shapes.found]
        files = [each for each in files if isinstance(each, Path) and each.suffix in optional]
        if 2 * len(files) < len(names):
            continue
        for name in (name for name in names if name not in labelled):
            absent = files[0].with_stem(pictures.paths[name].stem)
            shapes.found[name] = [*optional[absent.suffix].read("", absent).values()]
