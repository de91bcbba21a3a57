"""Recording where a picture's results came from, and writing them."""

import errno
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from segcli.io.atomic import is_stream, utf8
from segcli.io.datasets.example import FileExample
from segcli.io.labels.classes import FILE_NAME, classes_text
from segcli.io.models.file import model_digest
from segcli.io.origin import Origin
from segcli.io.overwriting import write_prediction
from segcli.model.segmenter import Segmenter
from segcli.prompts.kinds import NONE
from segcli.workers.monitor import Failure

_OF_ONE_FILE = (errno.ENAMETOOLONG, errno.EISDIR, errno.EFBIG, errno.EINVAL, errno.EILSEQ)


def origin_of(
    name: str, model: Segmenter, example: FileExample, simulated: str | None = None
) -> Origin:
    """`name` is the model's. The example's mask counts as an input, if it has one."""
    prompt = " + ".join(example.hints + [f"simulated {simulated}"] * bool(simulated)) or NONE
    return Origin(Path(name).name, model_digest(model), prompt, example.digest())


def write_files(files: Mapping[Path, bytes]) -> Failure | None:
    """A name that cannot be written costs its picture. A disk that takes nothing ends the batch."""
    try:
        for path, data in files.items():
            write_prediction(path, data)
    except OSError as error:
        if error.errno not in _OF_ONE_FILE:
            raise
        return Failure(f"{error.filename}: {error.strerror}")
    return None


def class_lists(
    masks: Collection[Path], names: Sequence[str], roots: Iterable[Path] = ()
) -> dict[Path, bytes]:
    """A `classes.txt` for each folder that these masks go in or below, if they have classes."""
    folders = {*(mask.parent for mask in masks if not is_stream(mask)), *(roots if masks else ())}
    return {folder / FILE_NAME: utf8(classes_text(names)) for folder in sorted(folders) if names}
