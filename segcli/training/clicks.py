"""The field's simulated user, who clicks the centre of the largest error (Xu et al., 2016)."""

from collections.abc import Callable

import numpy as np

from segcli.arrays import Bools, Labels
from segcli.imaging.morphology import depth
from segcli.prompts.prompt import Click
from segcli.training.losses import Truth, pascal


def next_click(mask: Bools, truth: Truth) -> Click:
    """The point that lies deepest in a missed or a surplus region."""
    missed = depth(truth.foreground & ~mask)
    surplus = depth(mask & ~truth.foreground & ~truth.ignored)
    foreground = bool(missed.max() >= surplus.max())
    y, x = divmod(int(np.argmax(missed if foreground else surplus)), mask.shape[1])
    return Click(x, y, foreground)


def clicks_to_reach(
    segment: Callable[[tuple[Click, ...]], Bools],
    truth_labels: Labels,
    targets: tuple[float, ...] = (0.85, 0.90),
    limit: int = 20,
) -> tuple[tuple[int, ...], Bools]:
    """How many clicks first give each IoU, at most `limit`, and the last mask."""
    truth = Truth.of(truth_labels, truth_labels)
    mask: Bools = np.zeros(truth_labels.shape, bool)
    clicks: tuple[Click, ...] = ()
    ious = [1 - truth.score(pascal, mask)]
    while len(clicks) < limit and ious[-1] < max(targets):
        clicks += (next_click(mask, truth),)
        mask = segment(clicks)
        ious.append(1 - truth.score(pascal, mask))
    counts = (next((n for n, iou in enumerate(ious) if iou >= goal), limit) for goal in targets)
    return tuple(counts), mask
