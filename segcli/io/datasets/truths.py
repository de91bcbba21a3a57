"""Finding true masks, which may be pictures, or shapes in another tool's format."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from segcli.io.annotations.readers import readers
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
from segcli.io.datasets.sources import Sources
from segcli.io.images.formats import ENDINGS


def find_truths(sources: Sources, pictures: Pictures) -> Partners:
    """With no folder of their own they lie beside their pictures, or as another tool left them."""
    if sources.masks:
        return _truths_in(pictures, sources.masks)
    for place in (each for each in (sources.images, sources.data) if each and each.is_dir()):
        truths = _truths_in(pictures, place)
        if not truths.are_shapes:  # `a_trimap.png` is no mask, unless the user says so
            truths.found = {n: files for n, files in truths.found.items() if is_mask(files[0])}
        if truths.found:
            return truths
    raise sources.missing("mask")


def _truths_in(pictures: Pictures, source: Path) -> Partners:
    """Pictures of masks come first."""
    source = data_set(source)
    if source.is_file() and source.suffix.lower() == ".json":
        return replace(in_table(pictures, source, "shapes"), are_shapes=True)
    plain = in_folder(pictures, source, "mask", ENDINGS)
    if has_partners(pictures, plain):
        return plain
    shapes = (each for each in _offers_of_shapes(pictures, source) if each.found)
    return next((replace(each, are_shapes=True) for each in shapes), plain)


def _offers_of_shapes(pictures: Pictures, source: Path) -> Iterator[Partners]:
    endings = {reader.ending for reader in readers("shapes")}
    yield in_folder(pictures, source, "mask", endings - ENDINGS)
    # VOC's XML holds only boxes, but people name its folder. The masks lie beside it.
    for root in (source, source.parent) if source.name == "Annotations" else (source,):
        if inner := format_folder(root, "shapes"):
            yield in_folder(pictures, inner[0], "mask", inner[1:])
    yield from filter(None, [in_coco_files(pictures, source, "shapes")])
