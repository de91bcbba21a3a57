"""Which classes a data set has: those that are named, listed beside it, or in its shapes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from segcli.cautions import caution, some
from segcli.errors import InputError
from segcli.io.annotations.entry import class_order
from segcli.io.annotations.shapes import BACKGROUND_NAME, IGNORED, is_background
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.gathering import Dataset
from segcli.io.datasets.sources import Sources
from segcli.io.labels.classes import class_file, found_classes, named_classes, read_classes
from segcli.training.classes import Classes


def name_classes(dataset: Dataset, sources: Sources) -> None:
    file = class_file(sources.data, sources.masks)
    if not (file or sources.classes) and sources.recursive:
        file = _nested_list(dataset.examples)
    are_shapes = any(each.shapes for each in dataset.examples)
    if are_shapes and sources.foreground:
        raise InputError("--foreground names values in pictures of masks; name their own folder")
    if sources.classes:
        dataset.classes = named_classes(sources.classes)
    elif are_shapes:
        dataset.classes = _classes_of_shapes(dataset.examples, file)
    elif file and not sources.foreground:
        dataset.classes = found_classes(file, (each.mask for each in dataset.examples if each.mask))
    dataset.inputs += filter(
        None, [file, Path(dataset.classes.source) if sources.classes else None]
    )
    if dataset.classes.count > 2:
        for each in (each for each in dataset.examples if not each.has_mask):
            dataset.left_out.append(
                f"{each}: strokes tell only two classes; give it a mask, with void"
            )
        dataset.examples = [each for each in dataset.examples if each.has_mask]
    dataset.examples = [replace(each, classes=dataset.classes) for each in dataset.examples]


def _nested_list(examples: Iterable[FileExample]) -> Path | None:
    """Data folders side by side each have their own, and those must agree."""
    folders = sorted({each.mask.parent for each in examples if each.mask})
    files = [file for folder in folders if (file := class_file(folder, folder.parent))]
    if len({tuple(file.read_bytes().split()) for file in files}) > 1:
        raise InputError(f"{some(files)}: these differ; name one of them with --classes")
    return next(iter(files), None)


def _classes_of_shapes(examples: Iterable[FileExample], file: Path | None) -> Classes:
    """A `classes.txt` gives their order if it fits. One class alone is just the object."""
    names = shape_classes(examples)
    with suppress(InputError):  # then it is another tool's, with no line for the background
        listed = read_classes(file) if file else Classes()
        if listed.names and {*names} <= {*listed.names[1:]}:
            return Classes(listed.names, source=listed.source)
    if len(names) < 2:
        return Classes()
    try:
        return Classes.checked([BACKGROUND_NAME, *names], source="the annotations")
    except InputError as error:
        caution(error, "so all are taken as one object")
        return Classes()


def shape_classes(examples: Iterable[FileExample]) -> list[str]:
    """All but the background, in their data set's order."""

    def classes_of(example: FileExample) -> tuple[Sequence[str], Sequence[str]]:
        with suppress(InputError):  # which the picture's own turn will report
            shapes = example.read_shapes()
            return shapes.listed, shapes.labels
        return (), ()

    names = class_order(classes_of(each) for each in examples if each.shapes)
    return [name for name in names if name != IGNORED and not is_background(name)]
