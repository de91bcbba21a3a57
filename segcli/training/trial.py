"""Whether a look helps under a prompt. On a set of unlike objects it only adds noise."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from segcli.model.cascade import Fit
from segcli.model.model import Model
from segcli.training.losses import Loss
from segcli.training.planning import Cases, PromptedExample
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_CASES, _WEIGHTS = 40, (1.0, 3.0, 9.0)


def helped_fit(
    model: Model, planned: Cases, loss: Loss, workers: Workers, monitor: Monitor
) -> Fit | None:
    """The model's fit with the look at its best weight, if that beats the fit without it.

    It must do so by two standard errors, on pictures that the look never saw.
    """
    plain = model.fit_for(planned.kind)
    cases = planned.examples[:: -(-len(planned.examples) // _CASES) or 1]
    if plain.cascade.appearance or len({*map(str, cases)}) < 3:
        return None
    fits = [plain, *(plain.for_cascade(plain.cascade.with_look(), each) for each in _WEIGHTS)]
    outcomes = workers.map(
        partial(_losses, [model.with_fit(planned.kind, f) for f in fits], loss), cases
    )
    by_picture = defaultdict(list)
    for case, losses in zip(
        cases, monitor.all(outcomes, len(cases), "Trying the look"), strict=True
    ):
        by_picture[str(case)].append(losses)
    before, *after = np.transpose([np.mean(each, axis=0) for each in by_picture.values()])
    gains = before - after
    sure_gains = gains.mean(axis=1) - 2 * gains.std(axis=1, ddof=1) / np.sqrt(len(by_picture))
    return fits[1 + sure_gains.argmax()] if sure_gains.max() > 0 else None


def _losses(models: Sequence[Model], loss: Loss, prompted: PromptedExample) -> list[float]:
    view, prompt, _, truth = prompted.case()
    return [truth.score(loss, prompted.unseen_by(m).segment(view, prompt).mask) for m in models]
