"""A decoder's PAC-Bayes certificate, from the losses of its random masks on hidden pictures."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from segcli.decoders.segmentation import union
from segcli.learning.bound import Certificate, certify
from segcli.metrics.losses import Loss, takes_objects
from segcli.model.model import Model
from segcli.training.cases import Case, Cases
from segcli.training.examples import rng_for
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_LEAST_DRAWS, _MOST_DRAWS, _DRAWS_A_PICTURE = 100, 2000, 16
"""With so many draws, it is the number of pictures that sets the bound."""


def certificate_of(
    model: Model, hidden: Cases, loss: Loss, workers: Workers, monitor: Monitor
) -> Certificate:
    """The bound counts pictures, since the prompts on one picture are not independent."""
    by_picture = defaultdict(list)
    for case in hidden.cases:
        by_picture[str(case)].append(case)
    count = len(by_picture)
    draws = min(max(_LEAST_DRAWS, _DRAWS_A_PICTURE * count), _MOST_DRAWS)
    work = partial(_drawn_losses, model, loss, math.ceil(draws / count))
    drawn = monitor.all(workers.map(work, by_picture.values()), count, "Certifying")
    kl = sum(each.kl() for each in model.fit_for(hidden.kind).posteriors)
    return certify([each for losses in drawn for each in losses], kl, count)


def _drawn_losses(model: Model, loss: Loss, draws: int, cases: Sequence[Case]) -> list[float]:
    """The losses on one picture, at full size. Each draw also picks a box or simulates a prompt."""
    example = cases[0].example
    view, rng = example.view(), rng_for(example, cases[0].config.seed, 0, 1)
    losses, is_counted = [], takes_objects(loss)
    for _ in range(draws):
        case = cases[int(rng.integers(len(cases)))]
        _, prompt, _, truth = replace(case, variant=int(rng.integers(2**31))).read(None)
        found = union(model.parts(view, prompt, rng), view.shape)
        losses.append(truth.score(loss, found.labels, found.instances if is_counted else None))
    return losses
