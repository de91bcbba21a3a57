"""A folder as the editor uses it: read as `train` reads it, and written without losing a file."""

import hashlib
import json
import threading
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import msgspec

from segcli.arrays import Shape
from segcli.errors import InputError, naming
from segcli.io.atomic import stamp, write_bytes
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.loader import EDITING, Dataset, load
from segcli.io.datasets.meaning import Settled, list_files, read_settled
from segcli.io.edits import LabelledBox, Start
from segcli.io.formats.boxes import Boxes
from segcli.io.labels.class_lists import FILE_NAME
from segcli.io.labels.legend import Legend
from segcli.io.layout.names import EDITS, FORMER_NAMES, PARTS, SETTLED, history_file
from segcli.io.layout.sources import Sources
from segcli.io.origin import read_origin
from segcli.io.overwriting import numbered
from segcli.prompts.boxes import Box
from segcli.warnings import collecting


class ConflictError(InputError):
    """Another window or program has changed what this one was about to write."""


class Workspace:
    def __init__(self, root: Path, prior_channel: int | None = None) -> None:
        if root.is_file():
            raise InputError(f"{root}: is a file; give the folder that holds it")
        self.root, self._prior_channel = root, prior_channel
        self.writing = threading.RLock()
        self._whole: Dataset | None = None
        self._lists: object = None

    def located(self) -> Sources:
        return Sources(data=self.root, prior_channel=self._prior_channel).located()

    @property
    def legend(self) -> Legend:
        return self._known().legend

    @property
    def examples(self) -> list[FileExample]:
        """The examples are as they were when the whole folder was last scanned."""
        return self._known().examples

    @property
    def has_shapes(self) -> bool:
        return bool(self._known().shapes)

    def scan(self, like: Path | None = None) -> Dataset:
        """Scan the folder or, for speed, only the files with names `like` one picture's.

        A table of boxes always needs the whole scan, since all the names tell its columns apart.
        """
        sources = self.located()
        if like and not self.box_table():
            return self._scan_like(sources, like)
        lists = self._list_stamps(sources)
        dataset = load(sources, EDITING)
        self._whole, self._lists = dataset, lists
        return dataset

    def _scan_like(self, sources: Sources, like: Path) -> Dataset:
        """The shapes and the legend belong to the whole folder, and come from its last scan."""
        whole = self._known()
        dataset = load(sources, EDITING, like)
        shapes = {each.image: each.shapes for each in whole.examples if each.shapes}
        for place, each in enumerate(dataset.examples):
            if each.image in shapes:
                mask = None if each.is_predicted else each.mask
                dataset.examples[place] = replace(each, mask=mask, shapes=shapes[each.image])
        dataset.read_by(whole.legend)
        return dataset

    def _known(self) -> Dataset:
        """Return the last whole scan, or a new one if a list of classes has changed."""
        if self._whole and self._lists == self._list_stamps(self.located()):
            return self._whole
        with collecting():
            return self.scan()

    def _list_stamps(self, sources: Sources) -> object:
        files = [*map(self.inside, list_files(sources)), self.root / FORMER_NAMES]
        return {file: stamp(file) for file in files}

    def keep_meaning(self) -> None:
        """Record what a draft relies on, where no list of classes says it."""
        legend, old = self.legend, read_settled(self.root)
        is_listed = Path(legend.classes.source).name == FILE_NAME
        shapes = [each.name for each in legend.classes.categories if self.has_shapes]
        is_reordered = legend.lines not in ((), legend.classes.names)
        order = old.shapes if is_listed else tuple(shapes)
        new = Settled(order, legend.form == "numbers", is_reordered)
        if new != old:
            write_bytes(self.path(SETTLED), msgspec.json.encode(new) + b"\n")

    def afresh(self, example: FileExample) -> FileExample:
        """Return the example with the files that it has now."""
        return self._rescan(example)[0]

    def _rescan(self, example: FileExample) -> tuple[FileExample, list[FileExample]]:
        """Return the example as it is now, and all whose names are related to its own."""
        related = self.scan(example.image).examples
        for found in related:
            if (found.image, found.name) == (example.image, example.name):
                return replace(found, legend=example.legend), related
        raise ConflictError(f"{example}: it was moved, or files now share its name")

    def inside(self, path: Path) -> Path:
        """Return the same path, but refuse it if links lead it out of the folder."""
        try:
            is_inside = path.resolve().is_relative_to(self.root.resolve())
        except (RuntimeError, ValueError) as error:  # Links may form a loop.
            raise InputError(f"{path}: {error}") from error
        if not is_inside:
            raise InputError(f"{path}: leads outside {self.root}, where the editor does not go")
        return path

    def path(self, *parts: str | Path) -> Path:
        return self.inside(self.root.joinpath(*parts))

    def history_path(self, example: FileExample) -> Path:
        return self.inside(history_file(self.root, example.name))

    def digest(self, example: FileExample, shape: Shape) -> str:
        """The digest changes with the picture's mask or any of its prompts."""
        digest = hashlib.sha256(json.dumps([*labelled(example.boxes(shape)).items()]).encode())
        for path in (example.mask, example.scribbles, example.trimap, example.prior):
            with naming(path):
                digest.update(hashlib.sha256(path.read_bytes() if path else b"").digest())
        return digest.hexdigest()

    def keep_originals(self, example: FileExample, shape: Shape) -> Start:
        """Copy each file that a save may replace."""
        if isinstance(example.box, Path):
            self.keep(example.box)
        layers = (example.mask, example.scribbles)
        mask, scribbles = (self.keep(path) if path else None for path in layers)
        boxes = labelled(example.boxes(shape)).items()
        return Start(mask, scribbles, tuple(LabelledBox(*each) for each in boxes))

    def put(self, example: FileExample, part: str, data: bytes | None, target: Path) -> None:
        """Make `data` the picture's mask, scribbles or box file. None leaves it without one."""
        own, related = self._rescan(example)
        if self.inside(target).resolve() in {each.image.resolve() for each in related}:
            raise InputError(f"{target}: is one of the photos, and will not be overwritten")
        old = getattr(own, part)
        if data is not None:
            if target != old and target.is_file() and not read_origin(target):
                self.keep(target)
            if target.is_symlink():
                target.unlink()
            write_bytes(target, data)
        is_replaced = old and old.exists() and (data is None or not old.samefile(target))
        if is_replaced and not is_shared(own, part, related):
            old.unlink()

    def box_table(self) -> Path | None:
        """Return the one file that holds every picture's boxes, if they are kept so."""
        boxes = self.located().boxes
        return boxes if boxes and boxes.is_file() else None

    def folder(self, part: str) -> Path:
        found: Path | None = getattr(self.located(), PARTS[part])
        return found or self.root / PARTS[part]

    def keep(self, path: Path) -> str:
        """Copy a file to `edits/originals`, and return the copy's path within the folder."""
        data, folder = path.read_bytes(), self.root / EDITS / "originals" / path.parent.name
        copies = map(self.inside, numbered(folder / path.name))
        copy = next(copy for copy in copies if not copy.exists() or copy.read_bytes() == data)
        write_bytes(copy, data)
        return copy.relative_to(self.root).as_posix()

    def has_other_labels(self, example: FileExample) -> bool:
        """Tell whether its labels are shapes, or a mask outside the folder of masks."""
        return bool(example.shapes or (example.mask and example.mask.parent != self.folder("mask")))

    def at_start(self, example: FileExample, start: Start) -> FileExample:
        """Return the example with the mask and scribbles that it had before its first save."""
        mask, scribbles = (self.path(e) if e else None for e in (start.mask, start.scribbles))
        return replace(example, mask=mask, scribbles=scribbles)


def labelled(boxes: Boxes) -> dict[Box, str]:
    return {each.box: each.category.name for each in boxes.objects if each.box}


def is_shared(example: FileExample, part: str, examples: Iterable[FileExample]) -> bool:
    """Pictures that share a stem may share a file too, which must then stay for the others."""
    others = (each for each in examples if each.image != example.image)
    return any(getattr(each, part) == getattr(example, part) for each in others)
