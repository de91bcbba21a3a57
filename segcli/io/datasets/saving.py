"""Between a picture's files and its drawing: reading where it starts, and writing its result."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, VOID, Bytes, ClassMap, Shape
from segcli.errors import naming
from segcli.imaging.morphology import dilate
from segcli.io.atomic import write_bytes
from segcli.io.datasets.class_list import UNNAMED, ClassList
from segcli.io.datasets.edits import History, read_history, write_history
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.sources import EDITS
from segcli.io.datasets.workspace import Workspace, labelled
from segcli.io.images import encoding
from segcli.io.images.decoding import read_raster
from segcli.prompts.checks import checked_prompt
from segcli.prompts.drawing import Drawing, Edit, Step
from segcli.prompts.marks import as_labels
from segcli.prompts.prompt import Prompt


def reviewed(example: FileExample) -> FileExample:
    """With no mask but a person's. A prediction is only a suggestion."""
    return replace(example, mask=None) if example.is_predicted else example


def mask_of(example: FileExample, shape: Shape) -> ClassMap:
    if example.classes.names:
        return example.class_map(shape)
    return np.asarray(example.truth(shape) == FOREGROUND, np.uint8)


def read_suggestion(example: FileExample, path: Path, shape: Shape) -> ClassMap:
    """A file that segcli wrote: of class numbers, or of 0 and 255."""
    with naming(path):
        raster = read_raster(path)
    top = 1 if raster.palette is None else example.classes.count - 1
    return example.fitted(np.asarray(raster.values.clip(max=top), np.uint8), path, shape)


def keep_suggestion(workspace: Workspace, example: FileExample, labels: ClassMap) -> str:
    """Under a name of its content, so that writing it changes no history. Gives that path."""
    data = encoding.mask_png(labels)
    digest = hashlib.sha256(os.fsencode(example.image.name) + data).hexdigest()[:16]
    path = f"{EDITS}/suggestions/{digest}.png"
    write_bytes(workspace.inside(workspace.root / path), data)
    return path


def start_of(
    workspace: Workspace,
    example: FileExample,
    history: History,
    suggestion: ClassMap | None,
) -> tuple[Prompt, Drawing]:
    """The trimap and prior that the folder has, and what the first edit is drawn on."""
    shape, numbers = history.size[::-1], ClassList(workspace).numbers(example.classes)
    boxes = labelled(example.boxes(shape))
    if saved := history.saved:
        example = workspace.at_start(example, saved.start)
        boxes = {each.box: each.label for each in saved.start.boxes}
    with naming(example):
        checked_prompt(Prompt(box=[*boxes] or None), shape)
    layers = example.layers(shape)
    mask = mask_of(example, shape) if example.mask else suggestion
    strokes = layers.scribbles
    if strokes is not None:  # the file tells only the object from its background
        own = np.uint8(1) if mask is None else mask.clip(1)
        strokes = np.where(strokes == FOREGROUND, own, np.uint8(VOID) * (strokes != BACKGROUND))
    steps = (
        Step(
            Edit("extra-box", box=box, label=numbers.get(name, 1)),
            name=None if name in numbers else name,
        )
        for box, name in boxes.items()
    )
    return replace(layers, scribbles=None), Drawing.of(shape, steps, strokes, mask)


def write_boxes(workspace: Workspace, example: FileExample, drawing: Drawing) -> None:
    names = example.classes.names or UNNAMED
    boxes = {box: step.name or names[step.edit.label] for box, step in drawing.boxes.items()}
    if boxes != labelled(example.boxes(drawing.shape)) or _labelme_refuses(example):
        data = workspace.box_file(example, boxes, (drawing.shape[1], drawing.shape[0]))
        workspace.put(example, "box", data if boxes else None)


def write_strokes(
    workspace: Workspace, example: FileExample, strokes: Bytes | None, shape: Shape
) -> None:
    old = example.layers(shape).scribbles
    if old is not strokes and (old is None or strokes is None or (old != strokes).any()):
        data = None if strokes is None else encoding.scribbles_png(strokes)
        workspace.put(example, "scribbles", data)


def write_mask(workspace: Workspace, example: FileExample, labels: ClassMap) -> None:
    """A mask of one object keeps its mixed pixels, except beside what has changed."""
    if example.classes.names:
        return workspace.put(example, "mask", encoding.mask_png(labels))
    mask, mixed = labels > 0, None
    if example.mask:
        before = example.truth(labels.shape)
        mixed = (before == UNKNOWN) & ~dilate(mask != (before == FOREGROUND), 2)
    workspace.put(example, "mask", encoding.png(as_labels(mask, mixed if mask.any() else None)))


def rename_boxes(workspace: Workspace, example: FileExample, old: str, new: str) -> None:
    """In the box file that the editor saved, when their class is renamed."""
    path = workspace.history_path(example)
    history = read_history(path) if isinstance(example.box, Path) else None
    if not (history and (saved := history.saved)):
        return
    shape = history.size[::-1]
    boxes = labelled(example.boxes(shape))
    if old not in boxes.values() or saved.files != workspace.digest(example, shape):
        return
    boxes = {box: new if name == old else name for box, name in boxes.items()}
    workspace.put(example, "box", workspace.box_file(example, boxes, history.size))
    first = (structs.replace(b, label=new) if b.label == old else b for b in saved.start.boxes)
    start = structs.replace(saved.start, boxes=tuple(first))
    files = workspace.digest(workspace.afresh(example), shape)
    write_history(path, replace(history, saved=structs.replace(saved, start=start, files=files)))


def _labelme_refuses(example: FileExample) -> bool:
    """As it does the box files that were saved with format 1."""
    data = example.box.read_bytes() if isinstance(example.box, Path) else b""
    return data.startswith(b'{"imagePath"') and b'"imageData"' not in data
