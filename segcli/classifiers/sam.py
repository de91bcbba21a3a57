"""Asking Segment Anything about a prompt, and judging its answer by the user's marks.

SAM does worse when given many points at once, background ones above all. So it is asked twice:
first with the box or a few foreground points, then with its own answer and a correction.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Shape, Window
from segcli.classifiers.classifier import Maps
from segcli.classifiers.sam_network import decode, embed, load_network
from segcli.imaging.components import components
from segcli.imaging.morphology import bounds, depth, dilate
from segcli.imaging.resize import resize, resize_mask
from segcli.imaging.view import View
from segcli.prompts.boxes import Box, window_of
from segcli.prompts.marks import shrink_marks
from segcli.prompts.prompt import Click, Prompt

_MAP = (256, 256)
_POINTS = 3
_LARGEST_LOGIT = 8.0
_WHOLE_PICTURE, _INSETS = 0.9, (0.02, 0.05, 0.1)
"""A box over this share of the picture's area may be shrunk by these shares of its sides."""
_TOLERANCE = 0.15
"""An answer that contradicts this share of the marks counts half."""


@dataclass(frozen=True)
class Sam:
    checkpoint: str

    def prepare(self) -> None:
        load_network(self.checkpoint)

    def maps(self, view: View, prompt: Prompt) -> Maps:
        return Maps.of_object(view, partial(self._logits, view, prompt))

    def _logits(self, view: View, prompt: Prompt, window: Window) -> Floats:
        """SAM's logits, faded by how much they contradict the marks."""
        marks = prompt.marks(view.shape)
        logits = sam_logits(view, prompt, marks, self.checkpoint)
        doubt = _contradiction(logits, shrink_marks(marks, _MAP))
        trust = np.float32(1 / (1 + (doubt / _TOLERANCE) ** 2))
        faded: Floats = trust * resize(logits, marks.shape)[window].clip(
            -_LARGEST_LOGIT, _LARGEST_LOGIT
        )
        return faded


def sam_logits(view: View, prompt: Prompt, marks: Bytes, checkpoint: str) -> Floats:
    """SAM's logits, on its own 256×256 grid."""
    embedding, small = embed(view, checkpoint), shrink_marks(marks, _MAP)

    def ask(box: Box | None, points: list[Click], hint: Floats | None = None) -> Floats:
        is_ambiguous = hint is None and bool(points)
        maps, ious = decode(embedding, checkpoint, marks.shape, box, points, hint, is_ambiguous)
        merits = ious - 3 * np.array([_contradiction(each, small) for each in maps])
        best: Floats = maps[np.argmax(merits)]
        return best

    box = _box(prompt, marks)
    inside = [click for click in prompt.clicks if click.foreground][:_POINTS]
    inside = inside or _points(small == FOREGROUND, _POINTS, marks.shape, True)
    points = [] if box else inside
    first = ask(box, points)
    if box and not inside and _is_background(first, box, marks):
        box, first = _best_inner_box(embedding, checkpoint, first, marks.shape)
    if box and inside and _contradiction(first, small) > _TOLERANCE:
        # In a box that fills the picture, SAM may have taken the background for the object.
        points, first = inside, ask(box, inside)
    clicks = [click for click in prompt.clicks if click not in points]
    return ask(box, [*points, *clicks, *_corrections(first, prompt, marks.shape)], first)


def _is_background(logits: Floats, box: Box, marks: Bytes) -> bool:
    """Given a box round the whole picture, SAM mostly answers with all but the object."""
    if marks[window_of(box)].size / marks.size < _WHOLE_PICTURE:
        return False
    inside = np.zeros(marks.shape, bool)
    inside[window_of(box)] = True
    return _rim_share(logits[bounds(resize_mask(inside, _MAP))]) > 0.25


def _best_inner_box(
    embedding: list[Floats], checkpoint: str, background: Floats, shape: Shape
) -> tuple[Box, Floats]:
    """The best of some smaller boxes, with its answer. One fits the background's largest hole."""
    least, size = _INSETS[0], np.tile([shape[1], shape[0]], 2)
    shares = [np.array([inset, inset, 1 - inset, 1 - inset]) for inset in _INSETS]
    holes, count = components(np.pad(~dilate(background > 0, 2)[4:-4, 4:-4], 4), at_corners=False)
    if count:
        largest = dilate(holes == 1 + np.bincount(holes.ravel())[1:].argmax(), 2)
        rows, columns = bounds(largest)
        corners = np.array([columns.start, rows.start, columns.stop, rows.stop]) / _MAP[0]
        shares.append(corners.clip(least, 1 - least))
    boxes = [Box(*(share * size).round().astype(int).tolist()) for share in shares]
    answers = [decode(embedding, checkpoint, shape, box, []) for box in boxes]
    best = int(np.argmax([ious[0] - _rim_share(maps[0]) for maps, ious in answers]))
    return boxes[best], answers[best][0][0]


def _rim_share(logits: Floats) -> float:
    """How much of a map's rim is foreground, just inside its blurred outermost cells."""
    return float(np.mean(np.concatenate([logits[3], logits[-4], logits[:, 3], logits[:, -4]]) > 0))


def _corrections(logits: Floats, prompt: Prompt, shape: Shape) -> list[Click]:
    """A point on each side's strokes, where the answer crosses them."""
    if prompt.scribbles is None:
        return []
    strokes = shrink_marks(prompt.scribbles, _MAP)
    missed = (strokes == FOREGROUND) & (logits <= 0)
    covered = (strokes == BACKGROUND) & (logits > 0)
    return _points(missed, 1, shape, True) + _points(covered, 1, shape, False)


def _box(prompt: Prompt, marks: Bytes) -> Box | None:
    if prompt.box is None and prompt.trimap is None:
        return None
    rows, columns = bounds(marks != BACKGROUND)
    return Box(columns.start, rows.start, columns.stop, rows.stop)


def _points(region: Bools, count: int, shape: Shape, foreground: bool) -> list[Click]:
    """The region's middle, then points far from each other, in the picture's coordinates."""
    if not region.any():
        return []
    deep = depth(region)
    places = np.argwhere(deep >= deep.max() / 2)
    chosen = [np.argmin(((places - places.mean(axis=0)) ** 2).sum(axis=1))]
    for _ in range(count - 1):
        gaps = ((places[:, None] - places[chosen]) ** 2).sum(axis=2).min(axis=1)
        chosen.append(np.argmax(gaps))
    centres = (places[np.unique(chosen)] + 0.5) * shape[:2] / _MAP
    return [Click(int(x), int(y), foreground) for y, x in centres]


def _contradiction(logits: Floats, marks: Bytes) -> float:
    """The share of the foreground marks missed, plus that of the background marks covered.

    Background is counted against at most the open area: most of it is far away and easy.
    """
    mask, front, back = logits > 0, marks == FOREGROUND, marks == BACKGROUND
    missed = (front & ~mask).sum() / max(front.sum(), 1)
    covered = (back & mask).sum() / max(min(back.sum(), (marks == UNKNOWN).sum()), 1)
    return float(missed + covered)
