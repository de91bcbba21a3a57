"""Whether the pixel classifier helps under a prompt. Among unlike objects it only adds noise."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from segcli.decoders.cascade.cascade import Cascade
from segcli.metrics.losses import Loss
from segcli.model.fit import Fit
from segcli.model.model import Model
from segcli.training.cases import Case, Cases
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_MOST_CASES, _WEIGHTS = 40, (1.0, 3.0, 9.0)


def fit_with_classifier(
    model: Model, held_out: Cases, loss: Loss, workers: Workers, monitor: Monitor
) -> Fit | None:
    """The model's fit with the classifier as one more cue, if that beats the fit without it.

    It must do so by two standard errors, on pictures that the classifier never saw.
    """
    plain = model.fit_for(held_out.kind)
    cases = held_out.cases[:: -(-len(held_out.cases) // _MOST_CASES) or 1]
    cascade = plain.decoder
    if not isinstance(cascade, Cascade) or cascade.classifier or len({*map(str, cases)}) < 3:
        return None
    fits = [plain.for_decoder(cascade.with_pixel_classifier(), each) for each in _WEIGHTS]
    models = [model.with_fit(held_out.kind, each) for each in (plain, *fits)]
    outcomes = workers.map(partial(_losses, models, loss), cases)
    found = monitor.all(outcomes, len(cases), "Trying the look")
    by_picture = defaultdict(list)
    for case, losses in zip(cases, found, strict=True):
        by_picture[str(case)].append(losses)
    before, *after = np.transpose([np.mean(each, axis=0) for each in by_picture.values()])
    gains = before - after
    sure_gains = gains.mean(axis=1) - 2 * gains.std(axis=1, ddof=1) / np.sqrt(len(by_picture))
    return fits[sure_gains.argmax()] if sure_gains.max() > 0 else None


def _losses(models: Sequence[Model], loss: Loss, case: Case) -> list[float]:
    view, prompt, _, truth = case.read()
    return [truth.score(loss, case.held_out(each).segment(view, prompt).mask) for each in models]
