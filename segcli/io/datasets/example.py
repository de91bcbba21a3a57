"""One picture with its labels and prompts, each read from its file on demand."""

import hashlib
import pickle
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from numpy.typing import NDArray

from segcli.arrays import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    VOID,
    Bytes,
    ClassMap,
    Ints,
    Shape,
    size_text,
)
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Classes
from segcli.imaging.classes import as_classes, as_sides
from segcli.imaging.instances import UNNAMED, Instance
from segcli.imaging.labels import Labels
from segcli.imaging.view import View
from segcli.io.atomic import content_digest
from segcli.io.datasets.grids import check_grid, with_empty_slices
from segcli.io.datasets.objects import labels_of, numbers_of
from segcli.io.datasets.pairing import AnyEntry, not_found
from segcli.io.datasets.strokes import stroke_labels, teaching_draft
from segcli.io.edits import History
from segcli.io.formats.boxes import UNROTATED, Boxes, Object
from segcli.io.formats.readers import is_annotation, read_boxes, read_shapes
from segcli.io.formats.shapes import Canvas, Shapes, drawn_labels
from segcli.io.images.decoding import read_raster, source_of
from segcli.io.images.pictures import read_with_raster
from segcli.io.images.source import AS_SAVED, Reading, Source
from segcli.io.labels.legend import Legend
from segcli.io.labels.priors import read_prior
from segcli.io.labels.scribbles import read_scribbles
from segcli.io.labels.trimaps import read_trimap
from segcli.io.origin import Origin, read_origin
from segcli.prompts.checks import checked_prompt
from segcli.prompts.clicks import with_strokes
from segcli.prompts.kinds import KINDS, main_hint
from segcli.prompts.prompt import Click, Prompt
from segcli.warnings import warn

Layer = TypeVar("Layer", bound=NDArray[Any])


@dataclass(frozen=True)
class FileExample:
    """An `Example` on the disk. Methods that take a `shape` check their file against it."""

    name: str
    image: Path
    mask: Path | None = None
    trimap: Path | None = None
    box: Path | Boxes | None = None  # It is the picture's own file, or its entry in a table.
    scribbles: Path | None = None
    prior: Path | None = None
    clicks: tuple[Click, ...] = ()
    prompt_values: tuple[int, int] | None = None  # These are the background and the foreground.
    prior_channel: int | None = None  # Channels are counted from 1.
    legend: Legend = field(default_factory=Legend)
    shapes: Path | Shapes | None = None
    """The labels as outlines. Beside a mask, they only tell its objects apart."""
    seeds: Boxes | None = None
    """Boxes that tell its mask's objects apart, under any prompt. If empty, recorded cuts do."""
    reading: Reading = AS_SAVED
    """An example may be one frame of its picture, or one window of it."""
    draft: History | None = None
    """The editor's strokes, which stand in for a missing mask."""

    def __str__(self) -> str:
        return f"{self.image}{self.reading.part}"

    @property
    def picture_name(self) -> str:
        return self.name.removesuffix(self.reading.part)

    def source(self) -> Source | None:
        """Its picture's header, if that has a format with more than one flat picture."""
        with naming(self.image):
            return source_of(self.image, self.reading)

    def reading_of(self, mask: Path) -> Reading:
        """How to read the same part of a mask, which must lie on the picture's grid."""
        picture = self.source()
        reading = replace(
            self.reading, axes=picture.own_axes if picture else None, size=None, is_labels=True
        )
        with naming(mask):
            theirs = source_of(mask, reading)
        if picture:
            check_grid(self.image, picture, mask, theirs)
        return reading

    @property
    def classes(self) -> Classes:
        return self.legend.classes

    @property
    def hints(self) -> list[str]:
        """The kinds of prompt that it has. Its scribbles may turn out to be clicks when read."""
        return [kind for kind in KINDS if getattr(self, kind)]

    @property
    def has_mask(self) -> bool:
        return bool(self.mask or self.shapes)

    @property
    def has_labels(self) -> bool:
        """Whether it has labels that can tell any number of classes, which scribbles cannot."""
        return self.has_mask or self.draft is not None

    def with_strokes_in(self, root: Path) -> Self:
        """Unless a person has labelled it, take the strokes that teach in the editor's folder."""
        draft = teaching_draft(root, self.name)
        if draft is None or (self.has_mask and not self.is_predicted):
            return self
        return replace(self, mask=None, shapes=None, draft=draft)

    @property
    def has_objects(self) -> bool:
        """Whether its labels tell objects apart. No pixel is read to say so."""
        if self.seeds is not None or (self.mask and self.legend.form == "numbers"):
            return True
        with suppress(InputError):  # Reading its labels will report it.
            return bool(self.shapes) and self.read_shapes().has_objects
        return False

    @property
    def origin(self) -> Origin | None:
        """What made its labels, if they are as segcli wrote them and so no person's work."""
        if self.mask:
            return read_origin(self.mask)
        with suppress(InputError):  # Reading its labels will report it.
            return self.read_shapes().predicted_by if self.shapes else None
        return None

    @property
    def is_predicted(self) -> bool:
        return self.origin is not None

    @property
    def files(self) -> list[Path]:
        sources = (self.image, self.mask, self.trimap, self.box, self.scribbles, self.prior)
        shapes = self.shapes.source if isinstance(self.shapes, Shapes) else self.shapes
        return [source for source in (*sources, shapes) if isinstance(source, Path)]

    def marked_with(self) -> str | None:
        """Give the main kind of prompt that a person drew on it. A prior is not drawn."""
        kind = main_hint({*self.hints} - {"prior"})
        if self.scribbles and kind == "scribbles":
            with suppress(InputError):  # Reading its prompt will report it.
                return with_strokes(Prompt(), self._strokes(self.scribbles)).kind
        return kind

    def digest(self) -> str:
        """It changes with the files' contents and how they are read, but not with their paths."""
        typed = [each.box for each in self.box.objects] if isinstance(self.box, Boxes) else None
        settings = (typed, self.clicks, self.prompt_values, self.prior_channel)
        digest = hashlib.sha256(repr(settings).encode())
        listed, used = self.box_classes()
        if {*listed, *used} - {UNNAMED}:
            digest.update(repr((listed, used)).encode())
        files = self.files
        if isinstance(self.shapes, Shapes):  # Only its own entry in the shared file counts.
            digest.update(pickle.dumps(self.shapes.objects))
            files = replace(self, shapes=None).files
        for path in files:
            with naming(path):
                digest.update(content_digest(path))
        if self.reading != AS_SAVED:
            digest.update(repr(self.reading).encode())
        if self.draft:
            digest.update(repr(self.draft.edits).encode())
        return digest.hexdigest()

    def picture_digest(self) -> str:
        """The digest of its picture alone, however that is read."""
        return FileExample(self.name, self.image).digest()

    def box_classes(self) -> tuple[Sequence[str], Sequence[str]]:
        """Give the classes that its boxes' data set lists, and those of its own boxes."""
        boxes = self.listed_boxes()
        return boxes.listed, boxes.labels

    def listed_boxes(self) -> Boxes:
        """Give the boxes as their file has them, but none for a picture, which names no class."""
        box = self.box
        boxes = read_boxes(box) if isinstance(box, Path) and is_annotation(box) else box
        return boxes if isinstance(boxes, Boxes) else Boxes()

    def view(self) -> View:
        return read_with_raster(self.image, self.reading)[0]

    def class_map(self, shape: Shape, mixed: str = "ignore") -> ClassMap:
        """In a mask of one object, `mixed` says what the mixed pixels count as."""
        labels = self.labels(shape)
        has_mixed = self.mask and not (self.classes.names or self.legend.is_partial)
        return as_classes(as_sides(labels), mixed) if has_mixed and mixed != "ignore" else labels

    def numbers(self, shape: Shape) -> Ints | None:
        if not self.has_objects:
            return None
        return numbers_of(labels_of(replace(self, box=self.seeds), shape))

    def labels(self, shape: Shape) -> ClassMap:
        """Read each pixel's class; mixed pixels are void. Strokes stand in for a missing mask."""
        if self.mask:
            known = self.legend.class_map(self.mask, self.reading_of(self.mask))
            return self._by_slices(self.fitted(known, self.mask, shape))
        if self.shapes:
            return self._by_slices(self.outlined(shape).class_map)
        if self.draft:
            with naming(self):
                return stroke_labels(self.draft, self.reading, shape)
        if self.scribbles:
            return as_classes(self.fitted(self._strokes(self.scribbles), self.scribbles, shape))
        raise InputError(f"{self}: it has no mask")

    def _by_slices(self, labels: ClassMap) -> ClassMap:
        if labels.ndim == 2 or self.is_predicted:
            return labels
        with naming(self):
            return with_empty_slices(labels, self.legend.empty_slices)

    def outlined(self, shape: Shape) -> Labels:
        """What its shapes say, whether or not it has a mask."""
        drawn, rest = self.draw_shapes(shape), VOID if self.legend.is_partial else 0
        with naming(self.files[-1]):
            return drawn_labels(drawn, shape, self.classes, rest)

    def read_shapes(self) -> Shapes:
        shapes = read_shapes(self.shapes) if isinstance(self.shapes, Path) else self.shapes
        assert shapes is not None
        return shapes

    def draw_shapes(self, shape: Shape) -> list[Instance]:
        source, (frame, window) = self.source(), (self.reading.frame, self.reading.window)
        canvas = (
            Canvas(source.shape, self.image, source.geometry, frame) if source else Canvas(shape)
        )
        shapes = self._checked(self.read_shapes(), self.shapes, canvas.shape)
        for each in shapes.warnings:
            warn(*each)
        if not (shapes.objects or self.legend.is_partial):
            warn(self, "has no annotation, so all of it is taken for background")
        drawn = shapes.draw(replace(canvas, window=window))
        drawn = [each.within(window) for each in drawn] if window else drawn
        return [replace(each, label=self.classes.current(each.label)) for each in drawn]

    def prompt(self, shape: Shape) -> Prompt:
        """The prompt is empty where no file says anything."""
        boxes = self.boxes(shape)
        if not boxes.objects:
            raise not_found(self.image, "box", boxes.source, boxes.warnings)
        prompt = replace(self.layers(shape), box=[o.box for o in boxes.objects if o.box] or None)
        with naming(self):
            prompt = checked_prompt(with_strokes(prompt, prompt.scribbles), shape)
        if self.hints and not (self.box or self.prior):
            self._check_sides(prompt.marks(shape))
        return prompt

    def boxes(self, shape: Shape) -> Boxes:
        """Give an object for each box. A picture without boxes has one object, with no box."""
        boxes = read_boxes(self.box) if isinstance(self.box, Path) else self.box
        if boxes is None:
            return Boxes([Object(None)])
        if self._checked(boxes, self.box, shape).source:  # Typed boxes are taken at their word.
            size = shape[1], shape[0]
            boxes = boxes.in_pixels(size).fitted(size, self._is_turned_photo)
        for each in boxes.warnings:
            warn(*each)
        kept = [e for e in boxes.objects if not self.classes.is_removed(e.category.name)]
        return replace(boxes, objects=kept or [Object(None)]) if boxes.objects else boxes

    def fitted(self, layer: Layer, source: Path, shape: Shape) -> Layer:
        self._check_size(layer.shape[::-1], source, shape)
        return layer

    def layers(self, shape: Shape) -> Prompt:
        """Read the part of the prompt that its objects share, which is all but the boxes."""
        trimap = scribbles = prior = None
        for layer in filter(None, (self.trimap, self.scribbles, self.prior)):
            self.reading_of(layer)  # This checks its grid.
        if self.trimap:
            trimap = self.fitted(read_trimap(self.trimap, self.prompt_values), self.trimap, shape)
        if self.scribbles:
            scribbles = self.fitted(self._strokes(self.scribbles), self.scribbles, shape)
        if self.prior:
            prior = self.fitted(read_prior(self.prior, self.prior_channel), self.prior, shape)
        return Prompt(trimap=trimap, scribbles=scribbles, prior=prior, clicks=self.clicks)

    def _strokes(self, path: Path) -> Bytes:
        return read_scribbles(path, self.prompt_values)

    def _checked(self, entry: AnyEntry, given: object, shape: Shape) -> AnyEntry:
        if entry.error:
            raise InputError(entry.error)
        if entry.size is not None:
            source = given if isinstance(given, Path) else f"its entry in {entry.source}"
            self._check_size(entry.size, source, shape)
        return entry

    def _is_turned_photo(self) -> bool:
        with naming(self):
            return read_raster(self.image, self.reading).turned

    def _check_size(self, size: Shape, source: object, shape: Shape) -> None:
        if size != shape[::-1]:
            sizes = f"{source} is {size_text(size[::-1])}, but {self} is {size_text(shape)}"
            is_unrotated = len(size) == 2 and size == shape and self._is_turned_photo()
            raise InputError(f"{sizes}: it {UNROTATED}" if is_unrotated else sizes)

    def _check_sides(self, marks: Bytes) -> None:
        no_foreground, no_background = marks.max() < FOREGROUND, marks.min() > BACKGROUND
        if self.trimap and (no_foreground or no_background) and (marks == UNKNOWN).any():
            side = (
                "foreground; if it shows a box, give it as one" if no_foreground else "background"
            )
            raise InputError(f"{self.trimap}: the trimap marks no sure {side}")
        if not (self.trimap or self.scribbles) and no_foreground:
            raise InputError(f"{self}: every click is background; click on the object too")
        if not self.trimap and no_foreground:
            raise InputError(f"{self.scribbles}: no stroke is foreground (index 1, light or green)")
