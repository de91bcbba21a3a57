"""Finding true masks, which may be pictures, or shapes in any registered format."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from segcli.errors import InputError
from segcli.io.datasets.pairing import (
    Paired,
    data_set,
    find_paired,
    format_folder,
    holds_labels,
    in_coco_files,
    in_folder,
    in_table,
)
from segcli.io.edits import history_of
from segcli.io.formats.readers import read_shapes, readers, recognise
from segcli.io.formats.registry import FORMATS
from segcli.io.formats.shapes import Shapes
from segcli.io.images.formats import ENDINGS
from segcli.io.layout.folders import Pictures, is_mask
from segcli.io.layout.sources import Sources
from segcli.io.origin import read_origin
from segcli.warnings import warn

Truths = dict[str, Paired]
"""The keys are the fields of a `FileExample` that these fill: "mask", "shapes" or both."""

_SAMPLED = 20  # So many files of shapes tell a set of outlines from a set of boxes.


def find_truths(sources: Sources, with_backgrounds: bool, pictures: Pictures) -> Truths:
    """Look in the folder of masks or, without one, among and beside the pictures."""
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
    """Find both masks and shapes, since the editor saves masks in a folder that has shapes.

    A mask outranks the shapes that it was made from, and a person's work outranks a prediction.
    """
    masks = find_masks(sources, pictures)
    for shapes in _all_shapes(sources, pictures):
        if not (sample := [*islice(_with_outlines(shapes), _SAMPLED)]):
            continue
        # Rectangles were more likely the prompts of a prediction than masks to put in its place.
        are_weak = all(each.are_rectangles or each.predicted_by for each in sample)
        for name in masks.found.keys() & shapes.found.keys():
            if read_origin(masks.found[name][0]) and not are_weak:
                del masks.found[name]
            elif not _was_drawn_on_labels(sources, name):  # They may be an export of the mask.
                del shapes.found[name]
        return {"mask": masks, "shapes": shapes}
    return {"mask": masks}


def find_masks(sources: Sources, pictures: Pictures) -> Paired:
    """Find the pictures of masks, both in their own folder and beside the photos."""
    assert sources.images is not None
    beside = _named_as_masks(in_folder(pictures, sources.images, "mask", ENDINGS))
    if not sources.masks:
        return beside
    masks = in_folder(pictures, sources.masks, "mask", ENDINGS)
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


def _named_as_masks(masks: Paired) -> Paired:
    """Among the pictures, a file such as `a_trimap.png` is no mask."""
    masks.found = {name: files for name, files in masks.found.items() if is_mask(files[0])}
    return masks


def _truths_in(pictures: Pictures, source: Path) -> Truths:
    """Pictures of masks outrank shapes in the same folder."""
    source = data_set(source)
    if source.is_file() and source.suffix.lower() in _shape_endings():
        return {"shapes": in_table(pictures, source, "shapes")}
    if pictures.is_single and source.is_file():
        return {"mask": find_paired(pictures, source, "mask")}
    plain = in_folder(pictures, source, "mask", ENDINGS)
    if holds_labels(pictures, plain):
        return {"mask": plain}
    shapes = next((each for each in _shapes_in(pictures, source) if each.found), None)
    return {"shapes": shapes} if shapes else {"mask": plain}


def _shape_endings() -> list[str]:
    """Files that end as pictures do are plain masks, unless they lie in their format's folder."""
    return [*dict.fromkeys(e.ending for e in readers("shapes") if e.ending not in ENDINGS)]


def _shapes_in(pictures: Pictures, source: Path) -> Iterator[Paired]:
    """Offer the files in the folder itself, then a format's own folder, then one file for all."""
    for ending in _shape_endings():
        yield in_folder(pictures, source, "mask", [ending])
    # People name a format's folder of boxes, although its masks lie in another beside it.
    of_boxes = (f.boxes.folder for f in FORMATS.values() if f.boxes)
    is_beside = source.name in {*of_boxes} - {each.folder for each in readers("shapes")}
    for root in (source, source.parent) if is_beside else (source,):
        if inner := format_folder(root, "shapes"):
            yield in_folder(pictures, inner[0], "mask", inner[1:])
    yield from filter(None, [in_coco_files(pictures, source, "shapes")])


def _all_shapes(sources: Sources, pictures: Pictures) -> Iterator[Paired]:
    for place in dict.fromkeys(filter(None, (sources.masks, sources.images, sources.data))):
        try:
            yield from _shapes_in(pictures, place)
        except InputError as error:  # The folder's masks do not depend on such a file.
            warn(error, "so its labels are not used")


def _was_drawn_on_labels(sources: Sources, name: str) -> bool:
    history = sources.data and history_of(sources.data, name)
    return bool(history and history.on_labels)


def _with_outlines(shapes: Paired) -> Iterator[Shapes]:
    """Yield the entries that outline something. Notes and files of boxes do not."""
    for first, *_ in islice(shapes.found.values(), _SAMPLED**2):
        with suppress(InputError):
            entry = read_shapes(first) if isinstance(first, Path) else first
            if entry.objects and not entry.error:
                yield entry


def _add_backgrounds(pictures: Pictures, truths: Truths) -> None:
    """Give an empty entry to a picture without a file, in a format that then needs none.

    Where most of a folder's pictures lack one, it is likelier that nobody has labelled them yet.
    """
    found, labelled = truths["shapes"].found, {name for e in truths.values() for name in e.found}
    by_folder: dict[Path, list[str]] = {}
    for name, picture in pictures.paths.items():
        by_folder.setdefault(picture.parent, []).append(name)
    for names in by_folder.values():
        files = [found[n][0] for n in names if n in found and isinstance(found[n][0], Path)]
        if labelled.issuperset(names) or 2 * len(files) < len(names):
            continue
        with suppress(InputError, OSError):  # Reading the picture's labels will report it.
            reader, _ = recognise(files[0], "shapes")
            for name in (name for name in names if reader.is_optional and name not in labelled):
                absent = files[0].with_stem(pictures.paths[name].stem)
                found[name] = [*reader.read("", absent).values()]
