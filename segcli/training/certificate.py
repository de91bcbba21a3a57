"""A cut's PAC-Bayes certificate: which pictures it can rest on, and its random masks' losses."""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial

import numpy as np

from segcli.learning.bound import Certificate, certify
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.training.examples import rng_for
from segcli.training.losses import Loss
from segcli.training.planning import Cases, PromptedExample
from segcli.training.truth import truth_of
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_LEAST_DRAWS, _MOST_DRAWS, _DRAWS_A_PICTURE = 100, 2000, 16


def hidden_half(groups: Sequence[list[str]], seen: Set[str], seed: int) -> list[list[str]]:
    """Up to half of the pictures, none of them `seen`, to hide from the prior.

    Each is given as the names of all its copies, of which the prior may see none.
    """
    shuffled = (groups[n] for n in np.random.default_rng([seed, 5]).permutation(len(groups)))
    return [names for names in shuffled if seen.isdisjoint(names)][: len(groups) // 2]


def certificate_of(
    model: Model, planned: Cases, loss: Loss, workers: Workers, monitor: Monitor
) -> Certificate:
    """The examples are the pictures: prompts on one picture are not independent."""
    by_picture = defaultdict(list)
    for each in planned.examples:
        by_picture[str(each)].append(each)
    count, draws = len(by_picture), _LEAST_DRAWS
    config = planned.examples[0].config
    if config.certify:  # so many that the pictures, not the draws, set the bound
        draws = min(max(draws, _DRAWS_A_PICTURE * count), _MOST_DRAWS)
    work = partial(_drawn_losses, model, planned.kind, loss, math.ceil(draws / count))
    drawn = monitor.all(workers.map(work, by_picture.values()), count, "Certifying")
    kl = sum(each.kl() for each in model.fit_for(planned.kind).posteriors)
    return certify([each for losses in drawn for each in losses], kl, count)


def _drawn_losses(
    model: Model, kind: str, loss: Loss, draws: int, choices: Sequence[PromptedExample]
) -> list[float]:
    """On one picture, at full size. A prompt is drawn too: any of its boxes, or a simulation."""
    example, config = choices[0].example, choices[0].config
    session, rng = model.open(example.view()), rng_for(example, config.seed, 0, 1)
    if kind == NONE:
        classes = truth_of(example.class_map(session.view.shape, config.mixed), model.classes)
        return [classes.score(loss, session.sample(None, rng)) for _ in range(draws)]
    losses = []
    for _ in range(draws):
        choice = choices[int(rng.integers(len(choices)))]
        _, prompt, _, truth = replace(choice, variant=int(rng.integers(2**31))).case(None)
        losses.append(truth.score(loss, session.sample(prompt, rng)))
    return losses
