"""Between a picture's files and its drawing: reading where it starts, and writing its result."""

import hashlib
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from segcli.arrays import BACKGROUND, FOREGROUND, VOID, Bytes, ClassMap, Shape
from segcli.editor.folder.mask_files import numbers_objects, write_mask
from segcli.editor.folder.workspace import Workspace, labelled
from segcli.editor.objects import every, known
from segcli.errors import InputError, naming
from segcli.imaging.class_list import Classes
from segcli.imaging.instances import Instance, instances_in, number_map
from segcli.imaging.labels import Labels
from segcli.io.atomic import write_bytes
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.objects import labels_of, recorded_objects
from segcli.io.edits import History, Size, Start, read_history, write_history
from segcli.io.formats.boxes import Boxes, Object
from segcli.io.formats.labelme import labelme_json
from segcli.io.images import encoding
from segcli.io.images.decoding import read_raster
from segcli.io.labels.legend import indices_of, match_classes
from segcli.io.labels.own_names import own_names
from segcli.io.labels.scribbles import scribbles_png
from segcli.io.layout.names import EDITS, PARTS
from segcli.io.object_record import read_record, separated_objects, with_separated
from segcli.prompts.boxes import Box
from segcli.prompts.checks import checked_prompt
from segcli.prompts.drawing import OLD_MASK, Drawing, Edit, Step
from segcli.prompts.prompt import Prompt
from segcli.warnings import collecting, some, warn


def reviewed(example: FileExample) -> FileExample:
    """Drop the example's labels if they are a prediction, which is only a suggestion."""
    return replace(example, mask=None, shapes=None) if example.is_predicted else example


def as_drawn(example: FileExample, class_map: ClassMap) -> ClassMap:
    """A mask of one object is drawn on without its void."""
    return class_map if example.classes.names else np.asarray(class_map == 1, np.uint8)


def read_labels(example: FileExample, shape: Shape) -> Labels:
    """Read its labels as `export` does, but know only the objects that its files tell apart."""
    class_map, mask = as_drawn(example, example.class_map(shape)), example.mask
    is_outlined = example.shapes or numbers_objects(example)
    found: Sequence[Instance] = [] if is_outlined else recorded_objects(example, class_map)
    is_boxed = example.box or (mask and (record := read_record(mask)) and record.are_boxed)
    if is_outlined or (is_boxed and not found):
        with collecting():  # The page marks an empty box itself.
            found = labels_of(example, shape).all_objects
    return flat(Labels(class_map, found), are_fixed=not example.is_predicted)


def flat(labels: Labels, z: int = 0, *, are_fixed: bool = False) -> Labels:
    """Take over labels to draw on, which of a stack's are those of one slice."""
    class_map, found = labels.class_map, labels.known_objects or ()
    if class_map.ndim == 3:
        found = [each for _, each in instances_in(number_map(found, class_map.shape)[z])]
        class_map = class_map[z]
    found = [each.cut_to((class_map[each.window] % VOID) > 0) for each in found]
    return Labels(class_map, known(found, class_map.shape, are_fixed=are_fixed))


def read_suggestion(example: FileExample, path: Path, shape: Shape) -> Labels:
    """Read a prediction, or a suggestion that the editor kept, in the folder's classes."""
    with naming(path):
        raster = read_raster(path)
        names = own_names(path, raster)
    indices = example.fitted(indices_of(raster, names), path, shape)
    if names is None:
        class_map = indices.clip(max=example.classes.count - 1)
    else:
        class_map = in_classes(indices, names, example.classes, path)
    return flat(Labels(class_map, separated_objects(path)))


def in_classes(indices: ClassMap, names: tuple[str, ...], classes: Classes, by: object) -> ClassMap:
    """Match a model's classes to the folder's, and warn of any that the folder lacks."""
    class_map, lost = match_classes(indices, Classes(names), classes)
    if lost:
        warn(by, f"finds {some(lost)}, which is not shown, since no class here has that name")
    return class_map


def suggestion_png(labels: Labels) -> bytes:
    return with_separated(encoding.classes_png(labels.class_map), labels.known_objects or ())


def keep_suggestion(workspace: Workspace, example: FileExample, labels: Labels) -> str:
    """Return where it is kept. Its content decides its name, so no other history is affected."""
    data = suggestion_png(labels)
    digest = hashlib.sha256(os.fsencode(example.image.name) + data).hexdigest()[:16]
    path = f"{EDITS}/suggestions/{digest}.png"
    write_bytes(workspace.path(path), data)
    return path


def start_of(
    workspace: Workspace,
    example: FileExample,
    history: History,
    suggestion: Labels | None,
) -> tuple[Prompt, Drawing]:
    """Return the picture's trimap and prior, and the drawing that the first edit is made on."""
    shape, number_of = history.size[::-1], example.classes.number_of
    boxes = labelled(example.boxes(shape))
    # Labels from another tool that came after the edits are not what those were drawn on.
    if (history.edits or history.saved) and not history.on_labels:
        is_other = not history.saved and workspace.has_other_labels(replace(example, shapes=None))
        example = replace(example, shapes=None, mask=None if is_other else example.mask)
    if saved := history.saved:
        example = workspace.at_start(example, saved.start)
        first = (each for each in saved.start.boxes if not example.classes.is_removed(each.label))
        boxes = {each.box: each.label for each in first}
        example = replace(example, box=Boxes([Object(box) for box in boxes]) if boxes else None)
    with naming(example):
        checked_prompt(Prompt(box=[*boxes] or None), shape)
    layers = example.layers(shape)
    old = read_labels(example, shape) if example.has_mask else suggestion
    mask, objects = (old.class_map, old.known_objects) if old else (None, None)
    strokes = layers.scribbles
    if strokes is not None:  # Their file has no classes, so they take those of the mask.
        own = np.uint8(1) if mask is None else mask.clip(1)
        strokes = np.where(strokes == FOREGROUND, own, np.uint8(VOID) * (strokes != BACKGROUND))
    steps = (
        Step(
            Edit("extra-box", box=box, label=number_of(name) or 1),
            name=None if number_of(name) else name,
        )
        for box, name in boxes.items()
    )
    return replace(layers, scribbles=None), Drawing.of(shape, steps, strokes, mask, objects or ())


def write_boxes(
    workspace: Workspace, example: FileExample, steps: Mapping[Box, Step], shape: Shape
) -> None:
    names = example.classes.titles
    boxes = {box: step.name or names[step.edit.label] for box, step in steps.items()}
    if boxes != labelled(example.boxes(shape)) or _labelme_refuses(example):
        _put_boxes(workspace, example, boxes, (shape[1], shape[0]))


def write_strokes(
    workspace: Workspace, example: FileExample, strokes: Bytes | None, shape: Shape
) -> None:
    old = example.layers(shape).scribbles
    if old is not strokes and (old is None or strokes is None or (old != strokes).any()):
        data = None if strokes is None else scribbles_png(strokes)
        target = workspace.folder("scribbles") / f"{example.name}.png"
        workspace.put(example, "scribbles", data, target)


def write_labels(
    workspace: Workspace, example: FileExample, drawing: Drawing, labels: Labels, start: Start
) -> None:
    """A mask of one object is drawn on without its void, so that is put back where nobody drew."""
    first, classes = workspace.at_start(example, start), labels.class_map
    # Without a record, its boxes or shapes would divide the mask in their own way.
    objects = every(labels) if example.box or example.shapes else labels.known_objects
    if not example.classes.names and drawing.has(OLD_MASK) and first.has_mask and classes.any():
        was_void = first.class_map(classes.shape) == VOID
        is_settled = (example.class_map(classes.shape) == 0) | (drawing.drawn != VOID)
        classes = np.where(was_void & ~is_settled & (classes == 0), np.uint8(VOID), classes)
    write_mask(workspace, example, Labels(classes, objects), first.mask)


def rename_boxes(workspace: Workspace, example: FileExample, old: str, new: str) -> None:
    """Rename a class in the box file, if the editor saved that and nothing has changed it."""
    path = workspace.history_path(example)
    history = read_history(path) if isinstance(example.box, Path) else None
    if not (history and (saved := history.saved)):
        return
    shape = history.size[::-1]
    boxes = labelled(example.boxes(shape))
    if old not in boxes.values() or saved.files != workspace.digest(example, shape):
        return
    boxes = {box: new if name == old else name for box, name in boxes.items()}
    _put_boxes(workspace, example, boxes, history.size)
    first = (structs.replace(b, label=new) if b.label == old else b for b in saved.start.boxes)
    start = structs.replace(saved.start, boxes=tuple(first))
    files = workspace.digest(workspace.afresh(example), shape)
    write_history(path, replace(history, saved=structs.replace(saved, start=start, files=files)))


def _put_boxes(
    workspace: Workspace, example: FileExample, boxes: Mapping[Box, str], size: Size
) -> None:
    if workspace.box_table():
        _unfold_table(workspace)
    data = _box_file(workspace, example, boxes, size) if boxes else None
    workspace.put(example, "box", data, workspace.folder("box") / f"{example.name}.json")


def _box_file(
    workspace: Workspace, example: FileExample, boxes: Mapping[Box, str], size: Size | None
) -> bytes:
    """labelme's format can hold classes and overlaps, which a picture of boxes cannot."""
    picture = Path("..", example.image.relative_to(workspace.root))
    return labelme_json(boxes, picture.as_posix(), size)


def _unfold_table(workspace: Workspace) -> None:
    """A table is never rewritten. `boxes/` is read in its place, so all its boxes go there."""
    draft = workspace.path(EDITS, ".boxes")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for example in workspace.scan().examples:
        if isinstance(boxes := example.box, Boxes):
            if boxes.error:
                raise InputError(f"{boxes.error}; mend that before saving a new box")
            data = _box_file(workspace, example, labelled(boxes), boxes.size)
            write_bytes(draft / f"{example.name}.json", data)
    draft.replace(workspace.root / PARTS["box"])


def _labelme_refuses(example: FileExample) -> bool:
    """Box files that were saved with format 1 lack keys that labelme needs."""
    data = example.box.read_bytes() if isinstance(example.box, Path) else b""
    return data.startswith(b'{"imagePath"') and b'"imageData"' not in data
