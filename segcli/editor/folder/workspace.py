"""A folder as the editor uses it: read as `train` reads it, and written without losing a file."""

import hashlib
import json
import shutil
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from segcli.arrays import Shape
from segcli.editor.folder.edits import LabelledBox, Start
from segcli.errors import InputError, naming
from segcli.io.atomic import stamp, write_bytes
from segcli.io.datasets.dataset import gather_all
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.gathering import Dataset
from segcli.io.datasets.meaning import Settled, legend_of, list_files, read_settled
from segcli.io.datasets.sources import EDITS, FORMER_NAMES, PARTS, SETTLED, Sources
from segcli.io.datasets.truths import find_all_truths, find_masks
from segcli.io.formats.boxes import Boxes
from segcli.io.formats.labelme import labelme_json
from segcli.io.labels.class_lists import FILE_NAME
from segcli.io.labels.legend import Legend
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
        """As they were when the whole folder was last scanned."""
        return self._known().examples

    @property
    def has_shapes(self) -> bool:
        return bool(self._known().shapes)

    def scan(self, like: Path | None = None) -> Dataset:
        """For one picture among thousands, it is enough to scan the names `like` its own.

        Not so beside a table of boxes, whose columns are told apart by all the pictures' names.
        """
        sources = self.located()
        if like and not self.box_table():
            return self._scan_like(sources, like)
        lists = self._list_stamps(sources)
        dataset = gather_all(sources, find=partial(find_all_truths, sources))
        dataset.read_by(legend_of(sources, dataset.masks, dataset.shapes, "edit"))
        self._whole, self._lists = dataset, lists
        return dataset

    def _scan_like(self, sources: Sources, like: Path) -> Dataset:
        """The shapes and the legend belong to the whole folder, and come from its last scan."""
        whole = self._known()
        dataset = gather_all(sources, like, lambda own: {"mask": find_masks(sources, own, like)})
        shapes = {each.image: each.shapes for each in whole.examples if each.shapes}
        for place, each in enumerate(dataset.examples):
            if each.image in shapes:
                mask = None if each.is_predicted else each.mask
                dataset.examples[place] = replace(each, mask=mask, shapes=shapes[each.image])
        dataset.read_by(whole.legend)
        return dataset

    def _known(self) -> Dataset:
        """The last scan of the whole folder, or a new one if a list of classes has changed."""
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
            write_bytes(self.inside(self.root / SETTLED), msgspec.json.encode(new) + b"\n")

    def afresh(self, example: FileExample) -> FileExample:
        """With the files that it has now."""
        for found in self.scan(example.image).examples:
            if (found.image, found.name) == (example.image, example.name):
                return replace(found, legend=example.legend)
        raise ConflictError(f"{example}: it was moved, or files now share its name")

    def inside(self, path: Path) -> Path:
        """The same path, unless links lead it out of the folder."""
        try:
            is_inside = path.resolve().is_relative_to(self.root.resolve())
        except (RuntimeError, ValueError) as error:  # a loop of links, a null byte
            raise InputError(f"{path}: {error}") from error
        if not is_inside:
            raise InputError(f"{path}: leads outside {self.root}, where the editor does not go")
        return path

    def path(self, *parts: str | Path) -> Path:
        return self.inside(self.root.joinpath(*parts))

    def history_path(self, example: FileExample) -> Path:
        return self.inside(self.root / EDITS / f"{example.name}.json")

    def conflicts_path(self, example: FileExample) -> Path:
        return self.inside(self.root / EDITS / "conflicts" / example.image.name)

    def digest(self, example: FileExample, shape: Shape) -> str:
        """Changes with the picture's mask or any of its prompts."""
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

    def put(
        self, example: FileExample, part: str, data: bytes | None, target: Path | None = None
    ) -> None:
        """Make `data` the picture's mask, scribbles or box file. None leaves it without one."""
        name = f"{example.name}.{'json' if part == 'box' else 'png'}"
        target = self.inside(target or self.folder(part) / name)
        old, is_shared = getattr(self.afresh(example), part), self.is_shared(example, part)
        if target.resolve() in {each.image.resolve() for each in self.scan(example.image).examples}:
            raise InputError(f"{target}: is one of the photos, and will not be overwritten")
        if data is not None:
            if target != old and target.is_file() and not read_origin(target):
                self.keep(target)
            if target.is_symlink():
                target.unlink()
            write_bytes(target, data)
        if old and old.exists() and not is_shared and (data is None or not old.samefile(target)):
            old.unlink()

    def is_shared(self, example: FileExample, part: str) -> bool:
        """Pictures that share a stem may share a file too, which then stays for the others."""
        own, examples = getattr(self.afresh(example), part), self.scan(example.image).examples
        return sum(getattr(each, part) == own for each in examples) > 1

    def box_file(
        self, example: FileExample, boxes: Mapping[Box, str], size: tuple[int, int] | None
    ) -> bytes:
        """In labelme's form, which unlike a picture of boxes can hold labels and overlaps."""
        picture = Path("..", example.image.relative_to(self.root))
        return labelme_json(boxes, picture.as_posix(), size)

    def box_table(self) -> Path | None:
        """The one file that holds every picture's boxes, if they are kept so."""
        boxes = self.located().boxes
        return boxes if boxes and boxes.is_file() else None

    def folder(self, part: str) -> Path:
        if part == "box" and self.box_table():
            self._unfold_table()
        found: Path | None = getattr(self.located(), PARTS[part])
        return found or self.root / PARTS[part]

    def _unfold_table(self) -> None:
        """A table is never rewritten. `boxes/` is read in its place, so all its boxes go there."""
        draft = self.inside(self.root / EDITS / ".boxes")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        for example in self.scan().examples:
            if isinstance(boxes := example.box, Boxes):
                if boxes.error:
                    raise InputError(f"{boxes.error}; mend that before saving a new box")
                data = self.box_file(example, labelled(boxes), boxes.size)
                write_bytes(draft / f"{example.name}.json", data)
        draft.replace(self.root / PARTS["box"])

    def keep(self, path: Path) -> str:
        """Copy it to `edits/originals`, and give the copy's path from the folder."""
        data, folder = path.read_bytes(), self.root / EDITS / "originals" / path.parent.name
        copies = map(self.inside, numbered(folder / path.name))
        copy = next(copy for copy in copies if not copy.exists() or copy.read_bytes() == data)
        write_bytes(copy, data)
        return copy.relative_to(self.root).as_posix()

    def has_other_labels(self, example: FileExample) -> bool:
        """Whether they are shapes, or a mask that lies outside the folder of masks."""
        return bool(example.shapes or (example.mask and example.mask.parent != self.folder("mask")))

    def at_start(self, example: FileExample, start: Start) -> FileExample:
        """The example with the mask and scribbles that it had before its first save."""
        mask, scribbles = (
            self.inside(self.root / path) if path else None
            for path in (start.mask, start.scribbles)
        )
        return replace(example, mask=mask, scribbles=scribbles)


def labelled(boxes: Boxes) -> dict[Box, str]:
    return {each.box: each.category.name for each in boxes.objects if each.box}
