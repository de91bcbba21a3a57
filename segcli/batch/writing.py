"""Recording where a picture's results came from, and writing them."""

import errno
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.io.atomic import Content, from_start, is_stream, utf8, write_bytes
from segcli.io.datasets.example import FileExample
from segcli.io.images.decoding import read_raster
from segcli.io.labels.class_lists import FILE_NAME, classes_text, read_classes
from segcli.io.labels.own_names import own_names, recorded_names, with_names
from segcli.io.layout.folders import with_ending
from segcli.io.layout.names import ASIDE
from segcli.io.origin import Origin, read_origin, stamped, unstamped
from segcli.io.overwriting import write_output, write_prediction
from segcli.model.loading import model_digest
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.warnings import warn
from segcli.workers.monitor import Failure

_OF_ONE_FILE = (errno.ENAMETOOLONG, errno.EISDIR, errno.EFBIG, errno.EINVAL, errno.EILSEQ)


def origin_of(
    name: str, model: Model, example: FileExample, simulated: str | None = None
) -> Origin:
    """What a result of the model called `name` comes from. Any mask counts as an input."""
    prompt = " + ".join(example.hints + [f"simulated {simulated}"] * bool(simulated)) or NONE
    digests = model_digest(model), prompt, example.digest()
    return Origin(Path(name).name, *digests, picture=example.picture_digest())


def write_files(files: Mapping[Path, Content]) -> Failure | None:
    """A name that cannot be written costs its picture. A disk that takes nothing ends the batch."""
    try:
        for path, data in files.items():
            write_prediction(path, data)
    except OSError as error:
        if error.errno not in _OF_ONE_FILE:
            raise
        return Failure(f"{error.filename}: {error.strerror}")
    finally:
        for data in files.values():
            from_start(data).close()
    return None


def class_lists(
    masks: Collection[Path], names: Sequence[str], roots: Iterable[Path] = ()
) -> list[Path]:
    """A `classes.txt` for each folder that these masks go in or below, if they have classes."""
    folders = {*(mask.parent for mask in masks if not is_stream(mask)), *(roots if masks else ())}
    return [folder / FILE_NAME for folder in sorted(folders) if names]


def write_class_lists(paths: Iterable[Path], names: tuple[str, ...]) -> None:
    """No mask that is already there may change its meaning."""
    text = classes_text(Classes(names))
    for path in paths:
        if not path.is_file() or path.read_bytes() == utf8(text):
            write_output(path, text)
            continue
        files = with_ending(e for e in path.parent.rglob("[!.]*") if ASIDE not in e.parts)
        if all(map(read_origin, files)):
            for file in (each for each in files if each.parent == path.parent):
                _record_names(file)
            write_output(path, text)
        elif not _lists(path, names):
            listed = ", ".join(names)
            warn(path, f"left alone, since other files rely on it; the new masks hold {listed}")


def _record_names(prediction: Path) -> None:
    """Put the names from the list beside it into a mask that does not carry its own."""
    with suppress(InputError):
        names = (
            None if recorded_names(prediction) else own_names(prediction, read_raster(prediction))
        )
        if names and (found := unstamped(prediction.read_bytes())):
            write_bytes(prediction, stamped(with_names(found[0], names), found[1]))


def _lists(path: Path, names: tuple[str, ...]) -> bool:
    with suppress(InputError):
        return read_classes(path).names[: len(names)] == names
    return False
