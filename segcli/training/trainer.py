"""Training any decoder: learn each stage in turn, then fit the temperatures."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from segcli.arrays import Floats
from segcli.decoders.decoder import Calibration
from segcli.learning.bound import Certificate, tightest
from segcli.learning.descent import descend
from segcli.learning.posteriors import Product
from segcli.learning.problem import Problem
from segcli.metrics.losses import Loss
from segcli.model.fit import Fit
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.training import methods
from segcli.training.calibration import fit_temperatures
from segcli.training.cases import Case, Cases
from segcli.training.catalogue import Catalogue
from segcli.training.config import Config
from segcli.training.examples import rng_for
from segcli.training.progress import Progress
from segcli.workers.monitor import Item, Monitor
from segcli.workers.pool import Workers

_PROBLEMS = 128
"""A decoder that can pose several problems for a case is asked for about this many in all."""
_CALIBRATION_CASES = 30
_QUICK_SHARE = 8
"""With `quick`, a decoder that limits its cases takes only one in this many of those."""


@dataclass(frozen=True)
class Trained:
    cases: Cases
    config: Config
    fit: Fit
    curves: list[list[float]]
    """For each stage, the loss seen at each step."""
    certificate: Certificate | None = None

    @property
    def kind(self) -> str:
        return self.cases.kind


@dataclass
class Trainer:
    """`start` gives the decoder and, unless the config asks for equal ones, its first weights."""

    config: Config
    start: Model
    loss: Loss
    workers: Workers
    monitor: Monitor = field(default_factory=Monitor)
    progress: Progress = field(default_factory=Progress)
    catalogue: Catalogue = field(default_factory=Catalogue)
    is_start_the_prior: bool = False
    """Whether the start's weights are the prior's mean, even if they have seen these pictures."""
    memory: int = 700_000_000
    """Bytes for the problems of one stage. Those that do not fit are posed again at each visit."""

    def fit(self, cases: Cases) -> Trained:
        """The weights, with their temperatures and the record of their training."""
        learned = self.learn(cases)
        fit = replace(learned.fit, temperatures=self._temperatures(learned.fit, cases))
        simulated = any(each.simulated not in (None, NONE) for each in cases.cases)
        fit = fit.recording(config=asdict(self.config), simulated=simulated, certificate=None)
        return replace(learned, fit=fit)

    def learn(self, cases: Cases) -> Trained:
        """The weights alone, and the record of the pictures that taught them."""
        start = self.start.fit_for(cases.kind)
        self.catalogue.read((each.example for each in cases.cases), self.workers, self.monitor)
        if self.config.start == "equal" and not self.is_start_the_prior:
            start = Fit.at(start.decoder, [np.ones(len(s.cues)) for s in start.decoder.stages])
        # A prior must precede the data, so a start that has seen these pictures cannot be one.
        is_new = self.catalogue.among(start.fingerprints).isdisjoint(cases.names)

        model = self.start.with_fit(cases.kind, start)
        posteriors, curves = list[Product](), []
        for mean in start.weights():
            prior_mean = mean if is_new or self.is_start_the_prior else np.ones(len(mean))
            posterior, curve = self._learn_stage(model, cases, posteriors, prior_mean)
            posteriors.append(posterior)
            curves.append(curve)
        fit = Fit(start.decoder, tuple(posteriors), (1.0,) * len(posteriors))
        fit = fit.having_seen(self.catalogue.fingerprints(cases.names), start.fingerprints)
        return Trained(cases, self.config, fit, curves)

    def _learn_stage(
        self, model: Model, cases: Cases, earlier: Sequence[Product], prior_mean: Floats
    ) -> tuple[Product, list[float]]:
        """Learn the stage that follows the `earlier` ones, from the model's weights for it."""
        start, index = model.fit_for(cases.kind), len(earlier)
        stage, mean = start.decoder.stages[index], start.weights()[index]
        label = f"stage {index + 1}" + ", all pictures" * self.is_start_the_prior
        weights = [*(each.mean for each in earlier), mean]
        problems = self._problems(model, cases, weights, f"Cues, {label}")
        first = methods.first_posterior(self.config, stage, mean, prior_mean)
        posterior, curve = self._descend(first, problems, index, f"Learning, {label}")
        is_free = curve and methods.is_scale_free(self.config)
        return tightest(posterior) if is_free else posterior, curve

    def _descend(
        self, posterior: Product, problems: Sequence[Problem], seed: int, label: str
    ) -> tuple[Product, list[float]]:
        steps, rng = self.config.iterations, np.random.default_rng([self.config.seed, seed])
        learner, schedule = methods.learner(self.config), methods.schedule(self.config)
        replay, curve = self.progress.replay(steps), list[float]()
        descent = descend(learner, schedule, posterior, problems, steps, rng, replay)
        with threadpool_limits(1):  # The workers have one thread too, so sums round the same way.
            for step in self.monitor.track(descent, steps, label):
                posterior = step.posterior
                if len(curve) >= len(replay):
                    self.progress.add(step.estimate)
                curve.append(step.estimate.loss)
        return posterior, curve

    def _problems(
        self, model: Model, cases: Cases, weights: Sequence[Floats], label: str
    ) -> Sequence[Problem]:
        chosen = self._chosen(model.fit_for(cases.kind), cases)
        pose = partial(_pose, model, weights, self.loss, math.ceil(_PROBLEMS / len(chosen)))
        return _Problems(chosen, pose, self._map(pose, chosen, label), self.memory)

    def _temperatures(self, fit: Fit, cases: Cases) -> tuple[float, ...]:
        chosen = self._some(self._chosen(fit, cases), _CALIBRATION_CASES)
        work = partial(_calibration, self.start.with_fit(cases.kind, fit))
        samples, first = [*self._map(work, chosen, "Calibrating")], fit.decoder.first_decisive
        with threadpool_limits(1):
            return (*[1.0] * first, *fit_temperatures(samples, len(fit.posteriors) - first))

    def _chosen(self, fit: Fit, cases: Cases) -> Sequence[Case]:
        if most := fit.decoder.most_cases:
            return self._some(cases.cases, most // _QUICK_SHARE if self.config.quick else most)
        return cases.cases

    def _some(self, cases: Sequence[Case], count: int) -> list[Case]:
        order = np.random.default_rng(self.config.seed).permutation(len(cases))
        return [cases[index] for index in order[:count]]

    def _map(
        self, work: Callable[[Case], Item], cases: Sequence[Case], label: str
    ) -> Iterator[Item]:
        return self.monitor.all(self.workers.map(work, cases), len(cases), label)


class _Problems(Sequence[Problem]):
    """Once the memory is spent, each further case gives one problem, posed anew at each visit."""

    def __init__(
        self,
        cases: Sequence[Case],
        pose: Callable[[Case], list[Problem]],
        posed: Iterable[list[Problem]],
        memory: int,
    ) -> None:
        self._pose, self._held, self._others = pose, list[Problem](), list(cases)
        for problems in posed:
            if (memory := memory - sum(each.nbytes for each in problems)) < 0:
                break
            self._held += problems
            del self._others[0]

    def __len__(self) -> int:
        return len(self._held) + len(self._others)

    def __getitem__(self, index: Any) -> Any:
        held = len(self._held)
        return self._held[index] if index < held else self._pose(self._others[index - held])[0]


def _pose(
    model: Model, weights: Sequence[Floats], loss: Loss, most: int, case: Case
) -> list[Problem]:
    query, truth = case.query(model)
    decoder = model.fit_for(query.prompt.kind).decoder
    rng = rng_for(case.example, case.config.seed, 3)
    return decoder.problems(query, truth, weights, loss, most, rng)


def _calibration(model: Model, case: Case) -> Calibration:
    query, truth = case.query(model)
    fit, rng = model.fit_for(query.prompt.kind), rng_for(case.example, case.config.seed, 4)
    return fit.decoder.calibration(query, truth, fit.weights(), rng)
