"""Training: learn each stage in turn, fit the temperatures, then certify the whole cascade."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from segcli.errors import InputError
from segcli.learning.bound import Certificate, certify, tightest
from segcli.learning.descent import SampledGradient, descend
from segcli.learning.posteriors import Product
from segcli.model.cascade import Fit
from segcli.model.segmenter import Segmenter
from segcli.training import methods
from segcli.training.calibration import Evidence, evidence, fit_temperatures
from segcli.training.config import Config
from segcli.training.examples import Example, rng_for
from segcli.training.losses import Loss
from segcli.training.planning import PromptedExample, plan
from segcli.training.problem import CutProblem, Problems
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

Item = TypeVar("Item")
Task = TypeVar("Task")

_CERTIFICATE_DRAWS = 100
_CALIBRATION_CASES = 30


class StepLog(Protocol):
    """The steps taken so far. A run replays those that it finds here, and adds its own."""

    steps: list[SampledGradient]

    def add(self, step: SampledGradient) -> None: ...


@dataclass(frozen=True)
class Trained:
    kind: str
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
    log: StepLog | None = None
    memory: int = 700_000_000
    """Bytes for the cues of one stage. Those that do not fit are computed at each visit."""

    def train(self, examples: Sequence[Example]) -> Trained:
        if self.start.features != self.config.features:
            found, wanted = self.start.features, self.config.features
            raise InputError(f"{self.config.start}: has {found} features, not {wanted}")
        kind, planned = plan(examples, self.config, self.workers, self.monitor)
        self.start.prepare([kind])
        return self.fit(kind, planned)

    def fit(self, kind: str, planned: Sequence[PromptedExample]) -> Trained:
        """The weights, with their temperatures and their certificate."""
        learned = self.learn(kind, planned)
        model = self.start.with_fit(kind, learned.fit)
        temperatures = self._temperatures(model, kind, planned)
        certificate = self._certify(model, kind, planned)
        record = {
            "config": asdict(self.config),
            "images": sorted({each.example.name for each in planned}),
            "simulated": any(each.simulated for each in planned),
            "start_images": sorted(self.start.fit_for(kind).seen) if self._is_warm else [],
            "certificate": certificate and asdict(certificate),
        }
        fit = replace(learned.fit, temperatures=temperatures, record=record)
        return replace(learned, fit=fit, certificate=certificate)

    def learn(self, kind: str, planned: Sequence[PromptedExample]) -> Trained:
        """The weights alone."""
        start = self.start.fit_for(kind)
        # A prior must precede the data, so a start that has seen these images cannot be one.
        is_prior = self._is_warm and start.seen.isdisjoint(each.example.name for each in planned)
        fit, curves = Fit(start.cascade.with_cues(self.config.extra_cues), (), ()), []
        for index, stage in enumerate(fit.cascade.stages):
            known = start.weights_by_cue(index) if self._is_warm else {}
            mean = np.array([known.get(cue, 1.0) for cue in stage.cues])
            prior_mean = mean if is_prior else np.ones(len(mean))
            first = methods.first_posterior(self.config, stage, mean, prior_mean)
            posterior, curve = self._descend(first, self.start.with_fit(kind, fit), kind, planned)
            fit = Fit(fit.cascade, (*fit.posteriors, posterior), (*fit.temperatures, 1.0))
            curves.append(curve)
        return Trained(kind, fit, None, is_prior, curves)

    @property
    def _is_warm(self) -> bool:
        return self.config.start != "equal"

    def _descend(
        self, posterior: Product, model: Segmenter, kind: str, planned: Sequence[PromptedExample]
    ) -> tuple[Product, list[float]]:
        """Learn the first stage that `model` has no weights for."""
        config, index = self.config, len(model.fits[kind].posteriors)
        steps, label = config.iterations, f"stage {index + 1}"
        replay = self.log.steps[index * steps : (index + 1) * steps] if self.log else []
        pose = partial(_pose, model, self.loss)
        posed = self._map(pose, planned if len(replay) < steps else [], f"Cues, {label}")
        problems = Problems(len(planned), posed, lambda at: pose(planned[at]), self.memory)
        rng = np.random.default_rng([config.seed, index])
        learner, schedule = methods.learner(config), methods.schedule(config)
        descent = descend(learner, schedule, posterior, problems, steps, rng, replay)
        curve: list[float] = []
        with threadpool_limits(1):  # as on the workers, so sums round the same way
            for step in self.monitor.track(descent, steps, f"Learning, {label}"):
                posterior = step.posterior
                if self.log and len(curve) >= len(replay):
                    self.log.add(step.estimate)
                curve.append(step.estimate.loss)
        return tightest(posterior) if curve and methods.is_scale_free(config) else posterior, curve

    def _temperatures(
        self, model: Segmenter, kind: str, planned: Sequence[PromptedExample]
    ) -> tuple[float, ...]:
        rng = np.random.default_rng(self.config.seed)
        chosen = [planned[i] for i in rng.permutation(len(planned))[:_CALIBRATION_CASES]]
        found = list(self._map(partial(_evidence, model), chosen, "Calibrating"))
        with threadpool_limits(1):
            return (*[1.0] * model.fits[kind].cascade.first_decisive, *fit_temperatures(found))

    def _certify(
        self, model: Segmenter, kind: str, planned: Sequence[PromptedExample]
    ) -> Certificate | None:
        """The examples are the pictures: prompts on one picture are not independent."""
        if not methods.is_bayesian(self.config):
            return None
        by_image = defaultdict(list)
        for each in planned:
            by_image[str(each)].append(each)
        draws = math.ceil(_CERTIFICATE_DRAWS / len(by_image))
        tasks = list(itertools.product(range(draws), by_image.values()))
        losses = list(self._map(partial(_drawn_loss, model, self.loss), tasks, "Certifying"))
        return certify(
            losses, sum(each.kl() for each in model.fits[kind].posteriors), len(by_image)
        )

    def _map(
        self, function: Callable[[Task], Item], tasks: Sequence[Task], label: str
    ) -> Iterator[Item]:
        """The examples were checked, so a failure here would change the model: it ends the run."""
        outcomes = self.monitor.track(self.workers.map(function, tasks), len(tasks), label)
        return Monitor().results(outcomes, len(tasks), label)


def _pose(model: Segmenter, loss: Loss, prompted: PromptedExample) -> CutProblem:
    picture, prompt, marks, truth = prompted.case()
    region = model.open(picture).region(prompt, marks)
    return CutProblem.of(region, model.fit_for(prompt.kind).weights(), truth, loss)


def _evidence(model: Segmenter, prompted: PromptedExample) -> Evidence:
    picture, prompt, marks, truth = prompted.case()
    region = model.open(picture).region(prompt, marks)
    cuts = region.cuts(model.fit_for(prompt.kind).weights())
    return evidence(cuts[region.cascade.first_decisive :], truth, region.placement.window)


def _drawn_loss(model: Segmenter, loss: Loss, task: tuple[int, Sequence[PromptedExample]]) -> float:
    """One draw of the randomised predictor on a picture, at full size.

    The prompt is drawn too: any of the picture's boxes, or a fresh simulation.
    """
    number, choices = task
    rng = rng_for(choices[0].example, choices[0].config.seed, number, 1)
    prompted = replace(choices[int(rng.integers(len(choices)))], variant=int(rng.integers(2**31)))
    picture, prompt, _, truth = prompted.case(None)
    return truth.score(loss, model.sample(picture, prompt, rng))
