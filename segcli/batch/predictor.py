"""What a worker does with one picture: read it, label it, and encode the files to write."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from segcli.arrays import Bytes, ClassMap, Shape
from segcli.batch.cutting import CutPicture
from segcli.batch.objects import categories_of, coco_image, measured
from segcli.batch.targets import Targets, Task
from segcli.batch.writing import mask_file, origin_of
from segcli.decoders.segmentation import expected_class_loss, expected_object_loss
from segcli.errors import InputError, naming
from segcli.imaging.measures import Row
from segcli.imaging.view import View
from segcli.io.formats.coco_document import CocoImage
from segcli.io.images import encoding
from segcli.io.images.cutouts import Finish, cutout_file
from segcli.io.images.decoding import read_raster
from segcli.io.images.formats import JPEG_ENDINGS, TIFF_ENDINGS
from segcli.io.images.pictures import read_with_raster
from segcli.io.images.raster import Raster
from segcli.io.object_record import ObjectRecord, read_record, with_record
from segcli.io.origin import Origin, read_origin, stamped
from segcli.model.cleanup import Cleanup
from segcli.model.model import Model
from segcli.training.examples import rng_for
from segcli.warnings import warn


@dataclass(frozen=True)
class Prediction:
    name: str
    origin: Origin
    files: Mapping[Path, bytes] = field(default_factory=dict)
    expected_loss: float | None = None
    """The loss that its confidence map expects, if it has one."""
    entry: CocoImage | None = None
    objects: Sequence[Row] = ()
    counts: Counter[str] | None = None
    """How many objects of each class it has, if the model tells objects apart."""
    resumed: bool = False
    kept: bool = False
    """Whether its mask was saved in the editor, and so was left alone."""


@dataclass(frozen=True)
class Predictor:
    """What a worker does with one task. `name` is what the user calls the model."""

    model: Model
    seed: int = 0
    with_coco: bool = False
    with_table: bool = False
    name: str = "model"
    cleanup: Cleanup = field(default_factory=Cleanup)
    finish: Finish = field(default_factory=Finish)

    @property
    def _is_scored(self) -> bool:
        return self.with_coco or self.with_table

    def __call__(self, task: Task) -> Prediction:
        example, targets = task.example, task.targets
        view, raster = read_with_raster(example.image)
        origin = origin_of(self.name, self.model, example)
        needs_chance = bool(targets.confidence or targets.matte or self.finish.soft)
        cut = CutPicture(task, self.model.open(view), self.cleanup, self._is_scored, needs_chance)
        found, prediction = cut.result, Prediction(example.name, origin)
        if task.tiff and found.instances.max() > encoding.MOST_IN_PNG:
            warn(task.tiff, "written in place of a PNG, which cannot number so many objects")
            task = task.with_tiff()
        with naming(example):
            files = self._pictures(task.targets, cut, view, raster)
        if targets.samples:
            # A generator of the picture's own keeps its samples apart from the rest of the batch.
            rng = rng_for(example, self.seed)
            files |= {path: mask_file(cut.sample(rng)) for path in targets.sample_paths}
        if targets.confidence:
            levels = (found.confidence() * 255 + 0.5).astype(np.uint8)
            files[targets.confidence] = encoding.png(levels)
            class_map = found.class_map if found.classes else None
            prediction = replace(prediction, expected_loss=_expected_loss(levels, class_map))
        files = {path: stamped(files[path], each) for path, each in self._origins(task, origin)}
        if self._is_scored or cut.is_separated:
            prediction = self._with_objects(prediction, task, cut.record, view.shape)
        return replace(prediction, files=files)

    def recall(self, task: Task) -> Prediction | None:
        """What an earlier run of this model and prompt made of a task, if it left nothing to do."""
        with suppress(OSError, InputError):
            origin = origin_of(self.name, self.model, task.example)
            for done in (task, task.with_tiff()) if task.tiff else (task,):
                if all(read_origin(path) == each for path, each in self._origins(done, origin)):
                    prediction = Prediction(task.example.name, origin, resumed=True)
                    return self._read_back(prediction, done)
        return None

    def _read_back(self, prediction: Prediction, task: Task) -> Prediction | None:
        """Read its expected loss and its objects, or give None if the mask for that is missing."""
        mask, confidence = None if task.kept else task.targets.mask, task.targets.confidence
        has_classes = bool(self.model.classes and not task.example.hints)
        if confidence:
            if has_classes and not mask:
                return None
            labels = read_raster(mask).values if has_classes and mask else None
            prediction = replace(
                prediction, expected_loss=_expected_loss(read_raster(confidence).values, labels)
            )
        record = read_record(mask) if mask else None
        if not self._is_scored:
            return replace(prediction, counts=_counts(record)) if record else prediction
        if not (mask and record) or any(each.score is None for each in record.objects):
            return None
        return self._with_objects(prediction, task, record, read_raster(mask).values.shape)

    def _pictures(
        self, targets: Targets, cut: CutPicture, view: View, raster: Raster
    ) -> dict[Path, bytes]:
        files = {}
        alpha = cut.alpha() if targets.matte or self.finish.soft else None
        if targets.matte and alpha is not None:
            files[targets.matte] = encoding.png(alpha)
        if targets.cutout:
            cover = alpha if alpha is not None and self.finish.soft else cut.result.mask
            files[targets.cutout] = cutout_file(
                targets.cutout, view.picture, cover, raster, self.finish
            )
        if targets.overlay:
            from segcli.imaging.overlay import overlay

            is_jpeg = targets.overlay.suffix.lower() in JPEG_ENDINGS
            encode = encoding.jpeg if is_jpeg else encoding.png
            files[targets.overlay] = encode(overlay(view.picture, cut.result), raster.rgb_profile)
        if targets.instances:
            is_tiff = targets.instances.suffix.lower() in TIFF_ENDINGS
            numbered = encoding.numbers_tiff if is_tiff else encoding.numbers_png
            files[targets.instances] = numbered(cut.result.instances)
        if targets.mask:
            data = mask_file(cut.result)
            is_known = self._is_scored or cut.is_boxed or cut.is_separated
            files[targets.mask] = with_record(data, cut.record) if is_known else data
        return files

    def _with_objects(
        self, prediction: Prediction, task: Task, record: ObjectRecord, shape: Shape
    ) -> Prediction:
        if self.with_coco:
            entry = coco_image(task.example, shape, record, categories_of(self.model))
            prediction = replace(prediction, entry=entry)
        if self.with_table:
            prediction = replace(prediction, objects=measured(task.example, shape, record))
        return replace(prediction, counts=_counts(record))

    def _origins(self, task: Task, origin: Origin) -> Iterator[tuple[Path, Origin]]:
        """The origin of each file to write, in order. It names the options that change the file."""
        samples = enumerate(task.targets.sample_paths, 1)
        roles = {f"sample {number} of seed {self.seed}": path for number, path in samples}
        for role, path in (roles | task.targets.by_role).items():
            options = filter(None, [self.cleanup, self.finish if role == "cutout" else None])
            if not (task.kept and role == "mask"):
                yield path, replace(origin, output=", ".join([role, *map(repr, options)]))


def _counts(record: ObjectRecord) -> Counter[str] | None:
    return Counter(each.label for each in record.objects) if record.are_separated else None


def _expected_loss(levels: Bytes, class_map: ClassMap | None) -> float:
    """It comes from the map as that is saved, so that a resumed run ranks the pictures alike."""
    chance = levels / np.float32(255)
    return (
        expected_object_loss(chance)
        if class_map is None
        else expected_class_loss(chance, class_map)
    )
