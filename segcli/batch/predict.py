"""Predicting masks for one picture or thousands.

Workers read and compute; only this process writes, so a dead worker leaves nothing behind.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segcli.arrays import FOREGROUND, Bools, ClassMap, Labels, Picture
from segcli.batch.targets import Targets, Task
from segcli.batch.writing import origin_of, write_files
from segcli.errors import InputError, naming
from segcli.imaging.classes import histogram
from segcli.io.annotations import coco_output as coco
from segcli.io.annotations.boxes import Boxes, Category, Object
from segcli.io.atomic import remove_drafts, utf8
from segcli.io.datasets.example import FileExample
from segcli.io.images import encoding
from segcli.io.images.decoding import read_raster
from segcli.io.images.pictures import read_with_raster
from segcli.io.images.raster import Raster
from segcli.io.origin import Origin, read_origin, stamped
from segcli.io.overwriting import is_editors
from segcli.model.confidence import class_doubt, confidence_in, doubt
from segcli.model.segmentation import Segmentation, union
from segcli.model.segmenter import Segmenter
from segcli.model.session import Session
from segcli.prompts.boxes import window_of
from segcli.prompts.kinds import NONE
from segcli.prompts.objects import object_prompts
from segcli.prompts.prompt import Prompt
from segcli.training.examples import rng_for
from segcli.workers.monitor import Failure
from segcli.workers.pool import Workers


@dataclass(frozen=True)
class Prediction:
    name: str
    origin: Origin
    files: Mapping[Path, bytes] = field(default_factory=dict)
    doubt: float | None = None  # with a confidence map
    entry: coco.CocoImage | None = None  # for a COCO file
    resumed: bool = False
    kept: bool = False  # the mask is the editor's


@dataclass(frozen=True)
class Predictor:
    """What a worker does with one task. `name` is what the user calls the model."""

    model: Segmenter
    seed: int = 0
    with_coco: bool = False
    name: str = "model"

    def __call__(self, task: Task) -> Prediction:
        example, targets = task.example, task.targets
        view, raster = read_with_raster(example.image)
        session, prompt = self.model.open(view), example.prompt(view.shape)
        origin = origin_of(self.name, self.model, example)
        segment = self._label if prompt.kind == NONE else self._segment
        result, entry = segment(task, session, prompt)
        mask = result.written
        # A generator of the picture's own keeps its samples apart from the rest of the batch.
        rng = rng_for(example, self.seed)
        with naming(example):
            files = {
                path: encoding.mask_png(session.sample(prompt, rng))
                for path in targets.sample_paths
            }
        how_unsure = None
        if targets.confidence:
            levels = encoding.confidence_levels(result.confidence(), mask)
            files[targets.confidence], how_unsure = encoding.png(levels), _doubt(levels, mask)
        files |= _illustrations(targets, raster, view.picture, mask)
        files[targets.mask] = encoding.mask_png(mask)  # last: with it, the picture is done
        annotations = entry.annotations if entry and example.hints else []
        score = annotations[0]["score"] if len(annotations) == 1 else None
        origins = self._origins(task, replace(origin, score=score))
        files = {path: stamped(files[path], origins[path]) for path in files if path in origins}
        return Prediction(example.name, origin, files, how_unsure, entry)

    def recall(self, task: Task) -> Prediction | None:
        """What an earlier run of this model and prompt made of a task, if it left nothing to do."""
        example, targets = task.example, task.targets
        try:
            origin = origin_of(self.name, self.model, example)
            wanted = self._origins(task, origin)
            if any(read_origin(path) != each for path, each in wanted.items()):
                return None
            how_unsure = entry = None
            if targets.confidence:
                has_classes = self.model.classes and not (example.hints or task.kept)
                labels = read_raster(targets.mask).values if has_classes else None
                how_unsure = _doubt(read_raster(targets.confidence).values, labels)
            if self.with_coco:
                # Only the mask of one prompted object records a score.
                earlier = read_origin(targets.mask)
                if earlier is None or earlier.score is None:
                    return None
                mask = read_raster(targets.mask).values > 0
                entry = _coco_image(example, mask.shape, [coco.annotation(mask, earlier.score)])
        except (OSError, InputError):
            return None
        return Prediction(example.name, origin, doubt=how_unsure, entry=entry, resumed=True)

    def _origins(self, task: Task, origin: Origin) -> dict[Path, Origin]:
        """Of each file that is to be written."""
        targets, samples = task.targets, enumerate(task.targets.sample_paths, 1)
        roles = {getattr(targets, role): role for role in ("cutout", "overlay", "confidence")}
        roles |= {path: f"sample {number} of seed {self.seed}" for number, path in samples}
        roles |= {} if task.kept else {targets.mask: "mask"}
        return {path: replace(origin, output=role) for path, role in roles.items() if path}

    def _label(
        self, task: Task, session: Session, prompt: Prompt
    ) -> tuple[Segmentation, coco.CocoImage | None]:
        """With no prompt. In COCO, all of a class's pixels are one annotation."""
        example, shape = task.example, session.view.shape
        with naming(example):
            result = found = session.segment(prompt)
        if task.kept:
            kept = example.truth(shape) == FOREGROUND
            chance = np.where(found.mask, found.sureness(), 1 - found.sureness())
            result = Segmentation(kept, partial(confidence_in, kept, chance))
        if not self.with_coco:
            return result, None
        names, labels, sureness = self.model.classes[1:], result.labels, result.sureness()
        categories = [Category(name, number) for number, name in enumerate(names or ["object"], 1)]
        objects, annotations = [], []
        for number in np.flatnonzero(histogram(labels)[1:]):
            own = labels == number + 1
            right = float(sureness.mean(where=own, dtype=float))
            objects.append(Object(None, Category() if names and task.kept else categories[number]))
            annotations.append(coco.annotation(own, round(right / (2 - right), 4)))
        return result, coco.CocoImage(
            example.image.name, shape, Boxes(objects), annotations, categories
        )

    def _segment(
        self, task: Task, session: Session, prompt: Prompt
    ) -> tuple[Segmentation, coco.CocoImage | None]:
        """The picture's result and, if it is wanted, its entry in a COCO file."""
        example, annotations = task.example, []
        kept = example.truth(session.view.shape) == FOREGROUND if task.kept else None

        def annotated(found: Segmentation, own: Prompt) -> Segmentation:
            mask, chance = found.mask, found.confidence()
            if kept is not None:
                window = window_of(own.boxes[0]) if len(prompt.boxes) > 1 else np.s_[:, :]
                mask = np.zeros_like(kept)
                mask[window] = kept[window]
            score = round(1 - doubt(confidence_in(mask, chance)), 4)
            annotations.append(coco.annotation(mask, score))
            return replace(found, find_confidence=lambda: chance)

        objects = session.objects(prompt)
        if self.with_coco:
            objects = map(annotated, objects, object_prompts(prompt))
        with naming(example):
            result = union(objects, confidence=task.targets.confidence is not None)
        entry = _coco_image(example, session.view.shape, annotations) if self.with_coco else None
        if kept is None:
            result.caution_if_empty(example)
            return result, entry
        return Segmentation(kept, lambda: confidence_in(kept, result.confidence())), entry


def predict(
    predictor: Predictor, tasks: Sequence[Task], workers: Workers, *, resume: bool = False
) -> Iterator[Prediction | Failure]:
    """One outcome a task, once its files are written. Those that are skipped come first."""
    remove_drafts(path for task in tasks for path in task.targets.paths)
    waiting = []
    for task in tasks:
        is_idle = task.kept and task.targets.paths == [task.targets.mask]
        if (resume or is_idle) and (earlier := predictor.recall(task)):
            yield replace(earlier, kept=task.kept)
        else:
            waiting.append(task)
    for task, outcome in zip(waiting, workers.map(predictor, waiting), strict=True):
        if isinstance(outcome, Failure):
            yield outcome
        else:  # the editor may have saved a mask in the meantime
            kept = is_editors(task.targets.mask)
            yield write_files(outcome.files) or replace(outcome, files={}, kept=kept)


def coco_file(predictions: Sequence[Prediction]) -> bytes:
    origins = [each.origin for each in predictions]
    inputs = hashlib.sha256("".join(origin.inputs for origin in origins).encode()).hexdigest()
    prompt = ", ".join(sorted({origin.prompt for origin in origins}))
    text = coco.coco_text([each.entry for each in predictions if each.entry])
    return stamped(utf8(text), replace(origins[0], prompt=prompt, inputs=inputs, output="coco"))


def _illustrations(
    targets: Targets, raster: Raster, picture: Picture, mask: Bools | ClassMap
) -> dict[Path, bytes]:
    files = {}
    if targets.cutout:
        from segcli.imaging.cutout import cutout
        from segcli.io.images.cutouts import cutout_file

        files[targets.cutout] = cutout_file(targets.cutout, cutout(picture, mask > 0), raster)
    if targets.overlay:
        from segcli.imaging.overlay import overlay

        is_jpeg = targets.overlay.suffix.lower() in (".jpg", ".jpeg")
        encode = encoding.jpeg if is_jpeg else encoding.png
        files[targets.overlay] = encode(overlay(picture, mask), raster.rgb_profile)
    return files


def _doubt(levels: Labels, mask: Bools | ClassMap | None) -> float:
    """From the map as it is saved, so that a resumed run ranks the pictures alike."""
    chance = levels / np.float32(255)
    return (
        doubt(chance)
        if mask is None or mask.dtype == bool
        else class_doubt(chance, mask.view(np.uint8))
    )


def _coco_image(
    example: FileExample, shape: tuple[int, ...], annotations: list[dict[str, Any]]
) -> coco.CocoImage:
    return coco.CocoImage(example.image.name, shape, example.boxes(shape), annotations)
