"""A simulated user of the editor, who sees the true mask."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from segcli.arrays import VOID
from segcli.editor.folder.workspace import Workspace
from segcli.editor.picture_list import PictureList
from segcli.imaging.components import components
from segcli.imaging.morphology import bounds, depth, distance_to
from segcli.model.loading import load_model
from segcli.prompts.boxes import Box
from segcli.prompts.drawing import Edit
from segcli.prompts.patches import stroke_patch

LENGTH, RADIUS = 16, 4


@contextmanager
def editor_of(examples):
    """Yields the editor's list of a folder with these pictures alone, and their keys in order."""
    with tempfile.TemporaryDirectory() as folder:
        for number, example in enumerate(examples):
            shutil.copy(example.image, Path(folder, f"{number:03}{example.image.suffix}"))
        pictures = PictureList(Workspace(Path(folder)), load_model())
        pictures.adopt_classes(examples[0].classes.names)
        yield pictures, [each["key"] for each in pictures.listing()]


def iou(labels, truth):
    """The mean over the classes that either holds, but the background. Void is left out."""
    labels, truth = labels[truth != VOID], truth[truth != VOID]
    pairs = [(labels == each, truth == each) for each in {*np.union1d(labels, truth)} - {0}]
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs] or 1.0)


def box_round(region):
    rows, columns = bounds(region, 0.05)
    return Box(columns.start, rows.start, columns.stop, rows.stop)


def next_stroke(labels, truth, length=LENGTH, radius=RADIUS):
    """Along the largest error, through its deepest point.

    It is made thinner, then shorter, until it covers only pixels of the right class.
    """
    wrong = (labels != truth) & (truth != VOID)
    errors = (_largest(wrong & (truth == label)) for label in np.unique(truth[wrong]))
    error = max(errors, key=np.count_nonzero)
    y, x = np.unravel_index(depth(error).argmax(), error.shape)
    label, offsets = int(truth[y, x]), np.argwhere(error)[:, ::-1] - (x, y)
    near = offsets[np.hypot(*offsets.T) <= length]
    direction = np.linalg.eigh(near.T @ near)[1][:, -1]
    sizes = [(length, each) for each in range(radius, 0, -1)]
    for span, width in [*sizes, (length / 2, 1), (length / 4, 0.5), (0, 0.5)]:
        ends = np.add((x + 0.5, y + 0.5), np.outer([-span / 2, span / 2], direction))
        points = tuple(map(tuple, ends.round(1).tolist()))
        window, pixels = stroke_patch(points, width, truth.shape)
        if (truth[window][pixels] == label).all():
            break
    return Edit("foreground" if label else "background", points, width, label=label or 1)


def _largest(region):
    numbered, _ = components(region)
    return numbered == np.bincount(numbered[region]).argmax()


def f1(found, true):
    """Of two maps of numbers, whose objects match where their IoU is over 0.5."""
    _, is_match = _overlaps(found, true)
    return 2 * is_match.sum() / max(sum(is_match.shape), 1)


def mending(found, true):
    """Yields a gesture for each mistake, first for the true objects and from the largest down."""
    shared, is_match = _overlaps(found, true)
    areas, found_areas = (np.bincount(each.ravel())[1:] for each in (true, found))
    for number in (n for n in np.argsort(-areas) if not is_match[:, n].any()):
        own, pieces = true == number + 1, np.flatnonzero(shared[:, number] > found_areas / 2)
        for clump in np.flatnonzero(shared[:, number] > areas[number] / 2):
            if others := [n + 1 for n in np.flatnonzero(shared[clump] > areas / 2) if n != number]:
                yield _between(own, np.isin(true, others))
        if len(pieces) > 1:
            yield Edit("merge", tuple(_middle(found == n + 1) for n in pieces), 0.5)
        yield Edit("extra-box", box=box_round(own), new=True)
    for number in (n for n in np.argsort(-found_areas) if not is_match[n].any()):
        yield Edit("delete", (_middle(found == number + 1),))


def _overlaps(found, true):
    """For each found and each true object, the pixels that they share and whether they match."""
    shared = np.zeros((int(found.max()) + 1, int(true.max()) + 1))
    np.add.at(shared, (found, true), 1)
    unions = shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared
    return shared[1:, 1:], (shared > unions / 2)[1:, 1:]


def _middle(region):
    y, x = np.unravel_index(depth(region).argmax(), region.shape)
    return float(x + 0.5), float(y + 0.5)


def _between(own, others):
    """A short straight line across the neck between an object and its neighbours."""
    neck = np.argwhere(own)[distance_to(others)[own] <= distance_to(others)[own].min() + 0.5]
    middle = neck.mean(axis=0)[::-1] + 0.5
    x, y = middle - _middle(own)
    along = 3 * np.array([-y, x]) / max(np.hypot(x, y), 1e-6)
    return Edit("split", (tuple((middle - along).tolist()), tuple((middle + along).tolist())), 0.5)
