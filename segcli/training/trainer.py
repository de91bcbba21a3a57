"""Training: learn each stage in turn, fit the temperatures, then certify the whole cascade."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from segcli.learning.bound import Certificate, certify, tightest
from segcli.learning.descent import SampledGradient, descend
from segcli.learning.posteriors import Product
from segcli.learning.problem import Problem
from segcli.model.cascade import Fit
from segcli.model.segmenter import Segmenter
from segcli.training import methods
from segcli.training.calibration import Evidence, evidence, fit_temperatures
from segcli.training.config import Config
from segcli.training.examples import rng_for
from segcli.training.losses import Loss
from segcli.training.planning import Plan, PromptedExample
from segcli.training.problem import CutProblem, Problems
from segcli.workers.monitor import Item, Monitor
from segcli.workers.pool import Workers

_CERTIFICATE_DRAWS = 100
_CALIBRATION_CASES = 30


@dataclass(frozen=True)
class Trained:
    kind: str
    config: Config
    fit: Fit
    certificate: Certificate | None
    prior_is_start: bool
    """Whether the PAC-Bayes prior sits at the starting weights, or else at equal ones."""
    curves: list[list[float]]
    """For each stage, the loss seen at each step."""


@dataclass
class Trainer:
    """`start` gives the cascade and, unless the config asks for equal ones, the first weights."""

    config: Config
    start: Segmenter
    loss: Loss
    workers: Workers
    monitor: Monitor = field(default_factory=Monitor)
    replay: Sequence[SampledGradient] = ()
    """The steps of an interrupted run, which this one goes on from."""
    log: Callable[[SampledGradient], None] = field(default=lambda step: None)
    memory: int = 700_000_000
    """Bytes for the cues of one stage. Those that do not fit are computed at each visit."""

    def fit(self, planned: Plan) -> Trained:
        """The weights, with their temperatures and their certificate."""
        learned, (kind, examples) = self.learn(planned), planned
        temperatures = self._temperatures(learned.fit, planned)
        certificate = self._certify(learned.fit, planned)
        record = {
            "config": asdict(self.config),
            "images": sorted({each.example.name for each in examples}),
            "simulated": any(each.simulated for each in examples),
            "start_images": sorted(self.start.fit_for(kind).seen) if self._is_warm else [],
            "certificate": certificate and asdict(certificate),
        }
        fit = replace(learned.fit, temperatures=temperatures, record=record)
        return replace(learned, fit=fit, certificate=certificate)

    def learn(self, planned: Plan) -> Trained:
        """The weights alone."""
        start, names = self.start.fit_for(planned.kind), (e.example.name for e in planned.examples)
        # A prior must precede the data, so a start that has seen these images cannot be one.
        is_prior = self._is_warm and start.seen.isdisjoint(names)
        fit, curves = Fit(start.cascade.with_cues(self.config.extra_cues), (), ()), []
        for index, stage in enumerate(fit.cascade.stages):
            known = start.weights_by_cue(index) if self._is_warm else {}
            mean = np.array([known.get(cue, 1.0) for cue in stage.cues])
            prior_mean = mean if is_prior else np.ones(len(mean))
            first = methods.first_posterior(self.config, stage, mean, prior_mean)
            posterior, curve = self._descend(first, fit, planned)
            fit = Fit(fit.cascade, (*fit.posteriors, posterior), (*fit.temperatures, 1.0))
            curves.append(curve)
        return Trained(planned.kind, self.config, fit, None, is_prior, curves)

    @property
    def _is_warm(self) -> bool:
        return self.config.start != "equal"

    def _descend(self, posterior: Product, fit: Fit, planned: Plan) -> tuple[Product, list[float]]:
        """Learn the first stage that `fit` has no weights for."""
        config, index = self.config, len(fit.posteriors)
        steps, label = config.iterations, f"stage {index + 1}"
        replay = self.replay[index * steps : (index + 1) * steps]
        problems = self._problems(fit, planned, f"Cues, {label}", len(replay) == steps)
        rng = np.random.default_rng([config.seed, index])
        learner, schedule = methods.learner(config), methods.schedule(config)
        descent = descend(learner, schedule, posterior, problems, steps, rng, replay)
        curve: list[float] = []
        with threadpool_limits(1):  # as on the workers, so sums round the same way
            for step in self.monitor.track(descent, steps, f"Learning, {label}"):
                posterior = step.posterior
                if len(curve) >= len(replay):
                    self.log(step.estimate)
                curve.append(step.estimate.loss)
        return tightest(posterior) if curve and methods.is_scale_free(config) else posterior, curve

    def _problems(
        self, fit: Fit, planned: Plan, label: str, is_replayed: bool
    ) -> Sequence[Problem]:
        pose = partial(_pose, self.start.with_fit(planned.kind, fit), self.loss)
        problems = Problems(planned.examples, pose)
        if not is_replayed:
            problems.hold(self._map(pose, planned.examples, label), self.memory)
        return problems

    def _some(self, planned: Plan, count: int) -> list[PromptedExample]:
        order = np.random.default_rng(self.config.seed).permutation(len(planned.examples))
        return [planned.examples[index] for index in order[:count]]

    def _temperatures(self, fit: Fit, planned: Plan) -> tuple[float, ...]:
        chosen = self._some(planned, _CALIBRATION_CASES)
        gather = partial(_evidence, self.start.with_fit(planned.kind, fit))
        found = list(self._map(gather, chosen, "Calibrating"))
        with threadpool_limits(1):
            return (*[1.0] * fit.cascade.first_decisive, *fit_temperatures(found))

    def _certify(self, fit: Fit, planned: Plan) -> Certificate | None:
        """The examples are the pictures: prompts on one picture are not independent.

        A look was fitted to those very pictures, and the KL does not pay for that.
        """
        if not methods.is_bayesian(self.config) or fit.cascade.has_look:
            return None
        by_image = defaultdict(list)
        for each in planned.examples:
            by_image[str(each)].append(each)
        tasks = [*product(range(math.ceil(_CERTIFICATE_DRAWS / len(by_image))), by_image.values())]
        draw = partial(_drawn_loss, self.start.with_fit(planned.kind, fit), self.loss)
        losses = list(self._map(draw, tasks, "Certifying"))
        return certify(losses, sum(each.kl() for each in fit.posteriors), len(by_image))

    def _map(self, work: Callable[[Any], Item], tasks: Sequence[Any], label: str) -> Iterator[Item]:
        return self.monitor.all(self.workers.map(work, tasks), len(tasks), label)


def _pose(model: Segmenter, loss: Loss, prompted: PromptedExample) -> CutProblem:
    view, prompt, marks, truth = prompted.case()
    region = prompted.unseen_by(model).open(view).region(prompt, marks)
    return CutProblem.of(region, model.fit_for(prompt.kind).weights(), truth, loss)


def _evidence(model: Segmenter, prompted: PromptedExample) -> Evidence:
    view, prompt, marks, truth = prompted.case()
    region = prompted.unseen_by(model).open(view).region(prompt, marks)
    cuts = region.cuts(model.fit_for(prompt.kind).weights())
    return evidence(cuts[region.cascade.first_decisive :], truth, region.placement.window)


def _drawn_loss(model: Segmenter, loss: Loss, task: tuple[int, Sequence[PromptedExample]]) -> float:
    """One draw of the randomised predictor on a picture, at full size.

    The prompt is drawn too: any of the picture's boxes, or a fresh simulation.
    """
    number, choices = task
    rng = rng_for(choices[0].example, choices[0].config.seed, number, 1)
    prompted = replace(choices[int(rng.integers(len(choices)))], variant=int(rng.integers(2**31)))
    view, prompt, _, truth = prompted.case(None)
    return truth.score(loss, model.sample(view, prompt, rng))
