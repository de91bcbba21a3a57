"""A simulated user of the editor, who sees the true mask."""

import numpy as np

from segcli.arrays import VOID
from segcli.imaging.components import components
from segcli.imaging.morphology import bounds, depth
from segcli.prompts.boxes import Box
from segcli.prompts.drawing import Edit
from segcli.prompts.patches import stroke_patch

LENGTH, RADIUS = 16, 4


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
