"""What a worker does with one picture: read it, label it, and encode the files to write."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import numpy as np

from segcli.batch.cutting import CutPicture
from segcli.batch.in_space import Frames, mask_file
from segcli.batch.objects import categories_of, coco_image, measured
from segcli.batch.targets import MAPS, Targets, Task
from segcli.batch.writing import origin_of, write_files
from segcli.errors import InputError, naming
from segcli.imaging import lazy
from segcli.imaging.lazy import mapped
from segcli.imaging.measures import Row, Table, of_frame
from segcli.imaging.numbered import Numbered
from segcli.imaging.view import View
from segcli.io.atomic import Content
from segcli.io.formats.coco_document import CocoImage
from segcli.io.images import encoding
from segcli.io.images.cutouts import Finish, cutout_file
from segcli.io.images.formats import JPEG_ENDINGS
from segcli.io.images.pictures import lazy_view, read_with_raster
from segcli.io.images.raster import Raster
from segcli.io.images.source import Source
from segcli.io.object_record import ObjectRecord, read_record, with_record
from segcli.io.origin import Origin, Review, read_origin, stamped
from segcli.model.cleanup import Cleanup
from segcli.model.model import Model
from segcli.training.examples import rng_for
from segcli.warnings import warn


@dataclass(frozen=True)
class Prediction:
    name: str
    origin: Origin
    files: Mapping[Path, bytes | None] = field(default_factory=dict)
    """None stands for a file that has been written already."""
    entry: CocoImage | None = None
    objects: Sequence[Table] = ()
    """There is a table for each frame."""
    totals: Sequence[Row] = ()
    """Each frame also has a row in the table of pictures."""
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
    with_totals: bool = False
    name: str = "model"
    cleanup: Cleanup = field(default_factory=Cleanup)
    finish: Finish = field(default_factory=Finish)

    @property
    def _is_scored(self) -> bool:
        return self.with_coco or self.with_table or self.with_totals

    def __call__(self, task: Task) -> Prediction:
        example, source = task.example, task.example.source()
        prediction = Prediction(example.name, origin_of(self.name, self.model, example))
        frames, files = Frames(source.frames if source else 1), dict[Path, Content]()
        reviews = []
        for frame in source.each_frame if source else [None]:
            view, raster = self._read(task, source, frame)
            cut = self._cut(task, view)
            with naming(example):
                files |= self._pictures(task, cut, view, raster) if raster else {}
                frames.begin(frame, view.shape, view.image.geometry)
                _collect(frames, task.targets, cut)
                reviews.append(cut.review(self._is_ranked(task)))
                if self._is_scored or cut.is_separated:
                    prediction = self._with_objects(prediction, task, cut.record, view, frame)
        if task.tiff and frames.most_objects > encoding.MOST_IN_PNG:
            warn(task.tiff, "written in place of a PNG, which cannot number so many objects")
            task = task.with_tiff()
        with naming(example):
            files |= self._in_space(task, frames, cut)
        origin = replace(prediction.origin, review=Review.of_frames(reviews))
        files = {path: stamped(files[path], each) for path, each in self._origins(task, origin)}
        return replace(prediction, origin=origin, files=_sendable(files))

    def _is_ranked(self, task: Task) -> bool:
        """Whether it needs an expected loss, even if that costs more cuts."""
        return self.with_totals or bool(task.targets.confidence)

    def _cut(self, task: Task, view: View) -> CutPicture:
        needs_chance = bool(task.targets.confidence or task.targets.matte or self.finish.soft)
        return CutPicture(task, self.model.open(view), self.cleanup, self._is_scored, needs_chance)

    def _read(
        self, task: Task, source: Source | None, frame: int | None
    ) -> tuple[View, Raster | None]:
        """A large picture is read by window, and has no raster, unless something needs it whole."""
        example, targets = task.example, task.targets
        for_photos = targets.cutout or targets.matte or self.with_coco
        if source and source.own_axes != "YX" and for_photos:
            raise InputError(
                f"{example}: a stack or a time series has no cutout, matte or COCO file"
            )
        if frame is not None and (targets.overlay or targets.samples):
            raise InputError(f"{example}: a time series has no overlay or samples")
        is_whole = for_photos or targets.overlay or targets.samples or example.hints or task.kept
        if source and source.is_windowed and not is_whole:
            with naming(example):
                return lazy_view(source, frame), None
        return read_with_raster(example.image, replace(example.reading, frame=frame))

    def recall(self, task: Task) -> Prediction | None:
        """What an earlier run of this model and prompt made of a task, if it left nothing to do."""
        with suppress(OSError, InputError):
            origin = origin_of(self.name, self.model, task.example)
            for done in (task, task.with_tiff()) if task.tiff else (task,):
                wanted = dict(self._origins(done, origin))
                found = {path: read_origin(path) for path in wanted}
                if found == wanted:
                    origin = next(filter(None, found.values()), origin)
                    return self._read_back(
                        Prediction(task.example.name, origin, resumed=True), done
                    )
        return None

    def _read_back(self, prediction: Prediction, task: Task) -> Prediction | None:
        """Read its objects, or give None if its files lack what this run needs."""
        mask = None if task.kept else task.targets.mask
        if self._is_ranked(task) and prediction.origin.review.expected_loss is None:
            return None
        record = read_record(mask) if mask else None
        if not self._is_scored:
            return replace(prediction, counts=_counts(record)) if record else prediction
        if not (mask and record) or any(each.score is None for each in record.objects):
            return None
        view, _ = self._read(task, task.example.source(), None)
        return self._with_objects(prediction, task, record, view)

    def _pictures(
        self, task: Task, cut: CutPicture, view: View, raster: Raster
    ) -> dict[Path, Content]:
        """The outputs that need the whole picture."""
        files, targets = dict[Path, Content](), task.targets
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
        if targets.samples:
            # A generator of the picture's own keeps its samples apart from the rest of the batch.
            rng, geometry = rng_for(task.example, self.seed), view.image.geometry
            files |= {e: mask_file(e, cut.sample(rng), geometry) for e in targets.sample_paths}
        return files

    def _in_space(self, task: Task, frames: Frames, cut: CutPicture) -> dict[Path, Content]:
        targets = task.targets
        files = {
            path: frames.file(role, path) for role, path in targets.by_role.items() if role in MAPS
        }
        if targets.geojson:
            files[targets.geojson] = frames.geojson(task.example.image)
        if targets.rois:
            files[targets.rois] = frames.rois()
        # Only a mask that can be read whole again has a use for the record of its objects.
        is_readable = frames.count == 1 and math.prod(frames.shape) <= lazy.MOST_IN_MEMORY
        spares_resuming = self._is_scored and not lazy.is_large(frames.shape)
        is_known = cut.is_boxed or cut.is_separated or spares_resuming
        if targets.mask and is_readable and is_known:
            files[targets.mask] = with_record(files[targets.mask], cut.record)
        return files

    def _with_objects(
        self,
        prediction: Prediction,
        task: Task,
        record: ObjectRecord,
        view: View,
        frame: int | None = None,
    ) -> Prediction:
        """Add one frame's objects."""
        if self.with_coco:
            entry = coco_image(task.example, view.shape, record, categories_of(self.model))
            prediction = replace(prediction, entry=entry)
        if self.with_table or self.with_totals:
            table, totals = of_frame(measured(task.example, record, view.image), frame)
            tables = [*prediction.objects, table] if self.with_table else ()
            prediction = replace(prediction, objects=tables, totals=[*prediction.totals, totals])
        if (counts := _counts(record)) is not None:
            counts += prediction.counts or Counter()
        return replace(prediction, counts=counts)

    def _origins(self, task: Task, origin: Origin) -> Iterator[tuple[Path, Origin]]:
        """The origin of each file to write, in order. It names the options that change the file."""
        samples = enumerate(task.targets.sample_paths, 1)
        roles = {f"sample {number} of seed {self.seed}": path for number, path in samples}
        for role, path in (roles | task.targets.by_role).items():
            options = filter(None, [self.cleanup, self.finish if role == "cutout" else None])
            if not (task.kept and role == "mask"):
                yield path, replace(origin, output=", ".join([role, *map(repr, options)]))


def _collect(frames: Frames, targets: Targets, cut: CutPicture) -> None:
    """Keep one frame's maps."""
    found = cut.result
    if targets.mask:
        frames.add_mask(found)
    if targets.instances or targets.geojson or targets.rois:
        frames.add_objects(cut.numbered, found.classes)
    if targets.confidence:
        frames.add("confidence", mapped(lambda e: e * 255 + 0.5, np.uint8, found.confidence()))


def _counts(record: ObjectRecord) -> Counter[str] | None:
    if not record.are_separated:
        return None
    objects = record.objects
    return Counter(objects.labels if isinstance(objects, Numbered) else (e.label for e in objects))


def _sendable(files: Mapping[Path, Content]) -> dict[Path, bytes | None]:
    """If one is too large to send to the main process, all are written here, in their order."""
    if all(isinstance(each, bytes) for each in files.values()):
        return cast(dict[Path, bytes | None], files)
    if failure := write_files(files):
        raise InputError(failure.message)
    return dict.fromkeys(files)
