"""The field's simulated user, who clicks the centre of the largest error (Xu et al., 2016)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from segcli.arrays import Bools
from segcli.decoders.segmentation import Segmentation
from segcli.imaging.morphology import depth
from segcli.metrics.losses import pascal
from segcli.metrics.truth import Truth
from segcli.prompts.prompt import Click, Prompt

_TARGETS = {"clicks_85": 0.85, "clicks_90": 0.90}
_MOST_CLICKS = 20


def next_click(mask: Bools, truth: Truth) -> Click:
    """The point that lies deepest in a missed or a surplus region."""
    missed = depth(truth.foreground & ~mask)
    surplus = depth(mask & ~truth.foreground & ~truth.ignored)
    foreground = bool(missed.max() >= surplus.max())
    y, x = divmod(int(np.argmax(missed if foreground else surplus)), mask.shape[1])
    return Click(x, y, foreground)


def clicks_to_reach(
    segment: Callable[[Prompt], Segmentation], prompt: Prompt, truth: Truth
) -> tuple[dict[str, int], Segmentation]:
    """How many clicks, added to `prompt`, first give each target IoU; and the last result."""
    result = Segmentation(np.zeros_like(truth.class_map))
    ious = [1 - truth.score(pascal, result.mask)]
    while len(ious) <= _MOST_CLICKS and ious[-1] < max(_TARGETS.values()):
        prompt = replace(prompt, clicks=(*prompt.clicks, next_click(result.mask, truth)))
        result = segment(prompt)
        ious.append(1 - truth.score(pascal, result.mask))
    best = np.maximum.accumulate(ious)
    return {name: min(int(sum(best < iou)), _MOST_CLICKS) for name, iou in _TARGETS.items()}, result
