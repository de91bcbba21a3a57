"""Predicting masks for one picture or thousands.

Workers read and compute; only this process writes, so a dead worker leaves nothing behind.
"""

import errno
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from segcli.arrays import Bools, Labels, Picture
from segcli.errors import InputError, naming
from segcli.files import coco, outputs
from segcli.files.atomic import remove_drafts, write_bytes
from segcli.files.example import Example
from segcli.files.pictures import picture_of
from segcli.files.raster import Raster, read_raster, rescale
from segcli.jobs.objects import sample_objects, segment_objects
from segcli.jobs.workers import Failure, Workers
from segcli.vision.doubt import doubt
from segcli.vision.segmenter import Segmenter

_OF_ONE_FILE = (errno.ENAMETOOLONG, errno.EISDIR, errno.EFBIG, errno.EINVAL, errno.EILSEQ)


@dataclass(frozen=True)
class Targets:
    """The files to write for one picture."""

    mask: Path
    cutout: Path | None = None
    overlay: Path | None = None
    confidence: Path | None = None
    samples: int = 0

    @property
    def sample_paths(self) -> list[Path]:
        numbers = (f"{n:0{len(str(self.samples))}}" for n in range(1, self.samples + 1))
        return [self.mask.with_name(f"{self.mask.stem}-sample-{n}.png") for n in numbers]

    @property
    def paths(self) -> list[Path]:
        named = (self.mask, self.cutout, self.overlay, self.confidence)
        return [path for path in named if path] + self.sample_paths

    def named(self, name: str, *, folders: bool) -> "Targets":
        """NAME.png in each path: in all if they are `folders`, or else in those that look so."""

        def file(path: Path) -> Path:
            is_folder = folders or path.is_dir() or not (path.suffix or path.exists())
            return path / f"{name}.png" if is_folder else path

        others = (path and file(path) for path in (self.cutout, self.overlay, self.confidence))
        cutout, overlay, confidence = others
        return Targets(file(self.mask), cutout, overlay, confidence, self.samples)


@dataclass(frozen=True)
class Task:
    example: Example
    targets: Targets

    def __str__(self) -> str:
        return str(self.example)


@dataclass(frozen=True)
class Prediction:
    name: str
    files: Mapping[Path, bytes] = field(default_factory=dict)
    doubt: float | None = None  # with a confidence map
    entry: coco.CocoImage | None = None  # for a COCO file
    resumed: bool = False


@dataclass(frozen=True)
class Predictor:
    """What a worker does with one task."""

    segmenter: Segmenter
    seed: int = 0
    with_coco: bool = False

    def __call__(self, task: Task) -> Prediction:
        example, targets = task.example, task.targets
        with naming(example):
            raster = read_raster(example.image)
            picture = picture_of(raster)
        prompts = example.prompts(picture.shape)
        # A generator of the picture's own keeps its samples apart from the rest of the batch.
        rng = example.rng(self.seed)
        annotations: list[dict[str, Any]] = []
        with naming(example):
            mask, confidence, _ = segment_objects(
                self.segmenter,
                picture,
                prompts,
                confidence=targets.confidence is not None,
                each=(lambda one: annotations.append(coco.annotation(one)))
                if self.with_coco
                else None,
            )
            files = {
                path: outputs.mask_png(sample_objects(self.segmenter, picture, prompts, rng))
                for path in targets.sample_paths
            }
        how_unsure = None
        if targets.confidence and confidence is not None:
            levels = outputs.confidence_levels(confidence, mask)
            files[targets.confidence], how_unsure = outputs.png(levels), _doubt(levels)
        files |= _illustrations(targets, raster, picture, mask)
        files[targets.mask] = outputs.mask_png(mask)  # last: with it, the picture is done
        entry = _coco_image(example, mask.shape, annotations) if self.with_coco else None
        return Prediction(example.name, files, how_unsure, entry)


def predict(
    predictor: Predictor, tasks: Sequence[Task], workers: Workers, *, resume: bool = False
) -> Iterator[Prediction | Failure]:
    """One outcome a task, once its files are written. Those that `resume` skips come first."""
    remove_drafts(path for task in tasks for path in task.targets.paths)
    waiting = []
    for task in tasks:
        if resume and (earlier := _recall(task, predictor.with_coco)):
            yield earlier
        else:
            waiting.append(task)
    for outcome in workers.map(predictor, waiting):
        if isinstance(outcome, Failure):
            yield outcome
        else:
            yield write_files(outcome.files) or replace(outcome, files={})


def write_files(files: Mapping[Path, bytes]) -> Failure | None:
    """A name that cannot be written costs its picture. A disk that takes nothing ends the batch."""
    try:
        for path, data in files.items():
            write_bytes(path, data)
    except OSError as error:
        if error.errno not in _OF_ONE_FILE:
            raise
        return Failure(f"{error.filename}: {error.strerror}")
    return None


def _illustrations(
    targets: Targets, raster: Raster, picture: Picture, mask: Bools
) -> dict[Path, bytes]:
    files = {}
    if targets.cutout:
        from segcli.vision.cutout import cutout

        rgba = cutout(picture, mask)
        if (alpha := raster.alpha) is not None:  # what was transparent stays so
            alpha = alpha if alpha.dtype == np.uint8 else rescale(alpha, 0, float(alpha.max()))
            np.minimum(rgba[..., 3], alpha, out=rgba[..., 3])
        files[targets.cutout] = outputs.png(rgba, raster.profile)
    if targets.overlay:
        from segcli.vision.overlay import overlay

        encode = (
            outputs.jpeg if targets.overlay.suffix.lower() in (".jpg", ".jpeg") else outputs.png
        )
        files[targets.overlay] = encode(overlay(picture, mask), raster.profile)
    return files


def _doubt(levels: Labels) -> float:
    """From the map as it is saved, so that a resumed run ranks the pictures alike."""
    return doubt(levels / np.float32(255))


def _coco_image(
    example: Example, shape: tuple[int, ...], annotations: list[dict[str, Any]]
) -> coco.CocoImage:
    boxes = example.boxes(shape)
    objects = list(zip((each.category for each in boxes.objects), annotations, strict=True))
    return coco.CocoImage(example.image.name, shape, boxes.image_id, objects)


def _recall(task: Task, with_coco: bool) -> Prediction | None:
    """What an earlier run made of this task, unless it must be done again."""
    example, targets = task.example, task.targets
    try:
        if not all(path.stat().st_size for path in targets.paths):
            return None
        how_unsure = entry = None
        if targets.confidence:
            how_unsure = _doubt(read_raster(targets.confidence).values)
        if with_coco:
            mask = read_raster(targets.mask).values > 0
            if mask.ndim != 2 or len(example.boxes(mask.shape).objects) > 1:
                return None  # a union does not tell its objects apart
            entry = _coco_image(example, mask.shape, [coco.annotation(mask)])
    except (OSError, InputError):
        return None
    return Prediction(example.name, doubt=how_unsure, entry=entry, resumed=True)
