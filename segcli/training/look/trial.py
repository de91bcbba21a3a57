"""Whether a look helps under a prompt. On a set of unlike objects it only adds noise."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from segcli.model.segmenter import Segmenter
from segcli.training.losses import Loss
from segcli.training.planning import Plan, PromptedExample
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_CASES = 60


def look_helps(
    model: Segmenter, planned: Plan, loss: Loss, workers: Workers, monitor: Monitor
) -> bool:
    """If adding it lowers the loss on pictures that it never saw, by two standard errors."""
    cases = planned.examples[:: -(-len(planned.examples) // _CASES)]
    if model.fit_for(planned.kind).cascade.appearance or len({*map(str, cases)}) < 3:
        return False
    gains: dict[str, list[float]] = defaultdict(list)
    outcomes = workers.map(partial(_gain, model, loss), cases)
    for case, gain in zip(cases, monitor.all(outcomes, len(cases), "Trying the look"), strict=True):
        gains[str(case)].append(gain)
    return _is_surely_positive([float(np.mean(each)) for each in gains.values()])


def _is_surely_positive(gains: Sequence[float]) -> bool:
    return bool(np.mean(gains) > 2 * np.std(gains, ddof=1) / np.sqrt(len(gains)))


def _gain(model: Segmenter, loss: Loss, prompted: PromptedExample) -> float:
    view, prompt, _, truth = prompted.case()
    fit = model.fit_for(prompt.kind)
    helped = prompted.unseen_by(
        model.with_fit(prompt.kind, fit.for_cascade(fit.cascade.with_look()))
    )
    before, after = (truth.score(loss, each.segment(view, prompt).mask) for each in (model, helped))
    return before - after
