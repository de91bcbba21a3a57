"""Saving the editor's mask like its siblings: the same name, format, values and void.

Only the pixels whose class has changed are written, so all else that the file says stays.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from segcli.arrays import ClassMap
from segcli.editor.folder.painting import Mask, commonest, paint_class, paint_objects, pixel_for
from segcli.editor.folder.workspace import Workspace, is_shared
from segcli.editor.objects import every
from segcli.errors import InputError, naming
from segcli.imaging.classes import as_sides
from segcli.imaging.labels import Labels
from segcli.io.datasets.example import FileExample
from segcli.io.images import encoding
from segcli.io.images.formats import stem_of
from segcli.io.labels import levels
from segcli.io.labels.legend import Legend
from segcli.io.labels.own_names import has_our_palette, recorded_names, with_names
from segcli.io.labels.summary import summary_of
from segcli.io.layout.folders import base_name, fold
from segcli.io.object_record import with_separated
from segcli.warnings import collecting

_SIBLINGS = 8  # So many masks are searched for the value that stands for a class.


class Naming(NamedTuple):
    """A naming says how a set's masks are called after their pictures."""

    folder: Path
    suffix: str = ""
    ending: str = ".png"
    is_shortened: bool = False
    """Masks may drop what the pictures' names end in, as `a_masks` does for `a_img`."""

    @classmethod
    def of(cls, example: FileExample) -> "Naming":
        mask = example.mask
        assert mask is not None
        stems = (example.image.name, stem_of(example.image), _base(example))
        stem = next(
            (each for each in stems if fold(stem_of(mask)).startswith(fold(each))), stem_of(mask)
        )
        return cls(mask.parent, stem_of(mask)[len(stem) :], mask.suffix, stem not in stems[:2])

    def path(self, example: FileExample) -> Path:
        is_own = self.is_shortened and example.name == stem_of(example.image)
        return (
            self.folder / f"{_base(example) if is_own else example.name}{self.suffix}{self.ending}"
        )


def write_mask(
    workspace: Workspace, example: FileExample, labels: Labels, original: Path | None
) -> None:
    """Undone pixels get their values from `original`, the mask before the picture's first save.

    The file numbers the objects, or else records the known ones.
    """
    target, siblings = _place(workspace, example)
    templates = [each for each in (example.mask, *siblings) if each]
    if not templates or _is_ours(templates[0], example.legend):
        data = _in_our_form(workspace, example, labels.class_map)
    else:
        with naming(target):
            data = _painted(example, labels, templates, original)
            check_reading(data, labels.class_map, example.legend)
    if not (numbers_objects(example) and templates) or example.shapes:
        data = with_separated(data, labels.known_objects or ())
    workspace.put(example, "mask", data, target)


def _base(example: FileExample) -> str:
    return stem_of(example.image)[: len(base_name(example.image))]


def _place(workspace: Workspace, example: FileExample) -> tuple[Path, list[Path]]:
    """Return where its mask goes, and the siblings that are named in the same way."""
    drawn = [each for each in workspace.examples if each.mask and _is_drawn(each.mask)]
    namings = [*map(Naming.of, drawn)]
    usual = Counter(namings).most_common(1) or [(Naming(workspace.folder("mask")), 0)]
    naming = Naming.of(example) if example.mask else usual[0][0]
    alike = (each.mask for each, own in zip(drawn, namings, strict=True) if own == naming)
    siblings = [mask for mask in alike if mask and mask != example.mask][:_SIBLINGS]
    if example.mask and not is_shared(example, "mask", workspace.scan(example.image).examples):
        return example.mask, siblings
    return naming.path(example), siblings


def _is_drawn(mask: Path) -> bool:
    summary = summary_of(mask)
    return summary is not None and summary.names is None and summary.is_marked


def _is_ours(mask: Path, legend: Legend) -> bool:
    """Tell whether its indices are simply the classes' numbers, in segcli's own palette."""
    is_listed = bool(legend.form == "classes" and (legend.lines or recorded_names(mask)))
    with naming(mask):
        return is_listed and has_our_palette(levels.read_labels(mask))


def _in_our_form(workspace: Workspace, example: FileExample, classes: ClassMap) -> bytes:
    """The mask records its classes' names itself, unless a list has them in this order."""
    if example.legend.form != "classes":
        return encoding.png(as_sides(classes))
    data = encoding.classes_png(classes)
    is_unlisted = workspace.has_shapes or example.legend.lines != example.classes.names
    is_unlisted |= bool(example.mask and recorded_names(example.mask))
    return with_names(data, example.classes.names) if is_unlisted else data


def _painted(
    example: FileExample, labels: Labels, templates: Sequence[Path], original: Path | None
) -> bytes:
    """The first of the `templates` is the picture's own mask, or else a sibling to imitate."""
    legend, classes = example.legend, labels.class_map
    mask = Mask.read(templates[0], legend)
    if not example.mask:
        background = mask.stored.pixels[mask.classes == 0]
        pixel = commonest(background) if len(background) else pixel_for(0, mask.stored)
        mask.stored.start_afresh(classes.shape, pixel)
        mask = mask._replace(classes=np.zeros_like(classes))
    is_lossy = levels.read_labels(templates[0]).lossy  # Clean values best survive compression.
    changed = (classes != mask.classes) | is_lossy
    for first in _readable([original] if original and not is_lossy else [], legend):
        if first.stored.is_like(mask.stored):
            undone = changed & (classes == first.classes)
            mask.stored.pixels[undone], changed = first.stored.pixels[undone], changed & ~undone
    if numbers_objects(example):
        paint_objects(mask, changed, every(labels))
        changed &= classes != 1
    for number in levels.present(classes[changed]) if changed.any() else ():
        where = changed & (classes == number)
        paint_class(mask, where, number, legend, _readable(templates, legend))
    return mask.stored.encoded()


def numbers_objects(example: FileExample) -> bool:
    """One mask of 0 and 255 may lie among numbered ones."""
    summary = example.mask and summary_of(example.mask)
    is_white = summary and summary.is_plain and summary.is_marked
    return example.legend.form == "numbers" and not is_white


def _readable(paths: Sequence[Path], legend: Legend) -> Iterator[Mask]:
    for path in paths:
        with suppress(InputError):
            yield Mask.read(path, legend)


def check_reading(data: bytes, classes: ClassMap, legend: Legend) -> None:
    """Refuse to save a file that would read back as other classes than the page showed."""
    with TemporaryDirectory(prefix="segcli-") as folder, suppress(InputError), collecting():
        (path := Path(folder, "mask")).write_bytes(data)
        if np.array_equal(legend.class_map(path), classes):
            return
    raise InputError("its form cannot hold this change; save the masks as 8-bit or 16-bit PNG")
