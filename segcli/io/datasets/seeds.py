"""Deciding whether a set's boxes tell its objects apart, or are only prompts."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from segcli.errors import InputError
from segcli.io.datasets.example import FileExample
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.readers import is_annotation, read_boxes
from segcli.io.object_record import read_record
from segcli.warnings import collecting


def seeded(
    examples: Sequence[FileExample], boxes: Mapping[str, Path | Boxes | None], masks: Iterable[Path]
) -> list[FileExample]:
    """Give masks their boxes as seeds, if any picture of the set has several boxes or cuts.

    One box for each picture, as in GrabCut's set, is a prompt round all that there is to find.
    `boxes` are by the pictures' names. They and the `masks` are those of every split.
    """
    listed = {name: _listed(each) for name, each in boxes.items()}
    cuts = {mask: _count_cuts(mask) for mask in masks}
    if max([0, *(len(each.objects) for each in listed.values()), *cuts.values()]) < 2:
        return [*examples]

    def with_seeds(example: FileExample) -> FileExample:
        own = listed.get(example.name, Boxes())
        is_boxed = example.mask and (own.objects or cuts.get(example.mask))
        return replace(example, seeds=own) if is_boxed else example

    return [*map(with_seeds, examples)]


def _listed(boxes: Path | Boxes | None) -> Boxes:
    """A picture of boxes is not decoded: boxes that touch are one there, so it tells none apart."""
    with suppress(InputError, OSError), collecting():  # As a prompt, it will be reported.
        boxes = read_boxes(boxes) if isinstance(boxes, Path) and is_annotation(boxes) else boxes
    return boxes if isinstance(boxes, Boxes) and not boxes.error else Boxes()


def _count_cuts(mask: Path) -> int:
    with suppress(InputError, OSError):
        record = read_record(mask)
        return len(record.objects) if record and (record.are_boxed or record.are_separated) else 0
    return 0
