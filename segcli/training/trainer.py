"""Training: learn each stage in turn, fit the temperatures, then certify the whole cascade."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from segcli.arrays import Floats
from segcli.imaging.fingerprint import Fingerprint
from segcli.learning.bound import Certificate, tightest
from segcli.learning.descent import descend
from segcli.learning.posteriors import Product
from segcli.learning.problem import Problem
from segcli.model.cascade import Fit
from segcli.model.model import Model
from segcli.training import methods
from segcli.training.calibration import Evidence, evidence, fit_temperatures
from segcli.training.catalogue import Catalogue
from segcli.training.certificate import certificate_of
from segcli.training.config import Config
from segcli.training.losses import Loss
from segcli.training.planning import Cases, PromptedExample
from segcli.training.problem import CutProblem, Problems
from segcli.training.progress import Progress
from segcli.workers.monitor import Item, Monitor
from segcli.workers.pool import Workers

_CALIBRATION_CASES = 30


@dataclass(frozen=True)
class Trained:
    planned: Cases
    config: Config
    fit: Fit
    certificate: Certificate | None
    curves: list[list[float]]
    """For each stage, the loss seen at each step."""

    @property
    def kind(self) -> str:
        return self.planned.kind


@dataclass
class Trainer:
    """`start` gives the cascade and, unless the config asks for equal ones, the first weights."""

    config: Config
    start: Model
    loss: Loss
    workers: Workers
    monitor: Monitor = field(default_factory=Monitor)
    progress: Progress = field(default_factory=Progress)
    catalogue: Catalogue = field(default_factory=Catalogue)
    hidden: Sequence[PromptedExample] = ()
    """Those that `start` never saw. With any, it is the prior and they alone give the bound."""
    memory: int = 700_000_000
    """Bytes for the cues of one stage. Those that do not fit are computed at each visit."""

    def fit(self, planned: Cases) -> Trained:
        """The weights, with their temperatures and their certificate."""
        learned = self.learn(planned)
        temperatures = self._temperatures(learned.fit, planned)
        certificate = self._certify(learned.fit, planned)
        record = {
            "config": asdict(self.config),
            "simulated": any(each.simulated for each in planned.examples),
            "certificate": certificate and asdict(certificate),
            **learned.fit.record,
        }
        fit = replace(learned.fit, temperatures=temperatures, record=record)
        return replace(learned, fit=fit, certificate=certificate)

    def learn(self, planned: Cases) -> Trained:
        """The weights alone, and the pictures behind them."""
        start = self.start.fit_for(planned.kind)
        self.catalogue.read((e.example for e in planned.examples), self.workers, self.monitor)
        pictures = self.catalogue.fingerprints(_names(planned))
        goes_on = bool(self.hidden) or self.config.start != "equal"
        earlier: list[Fingerprint] = start.fingerprints if goes_on else []
        # A prior must precede the data, so a start that has seen these pictures cannot be one.
        is_prior = bool(self.hidden) or self.catalogue.among(earlier).isdisjoint(_names(planned))
        fit, curves = Fit(start.cascade.with_cues(self.config.extra_cues), (), ()), []
        for index, stage in enumerate(fit.cascade.stages):
            known = start.weights_by_cue(index) if goes_on else {}
            mean = np.array([known.get(cue, 1.0) for cue in stage.cues])
            prior_mean = mean if is_prior else np.ones(len(mean))
            posterior, curve = self._learn_stage(fit, planned, mean, prior_mean)
            fit = Fit(fit.cascade, (*fit.posteriors, posterior), (*fit.temperatures, 1.0))
            curves.append(curve)
        return Trained(planned, self.config, fit.having_seen(pictures, earlier), None, curves)

    def _learn_stage(
        self, fit: Fit, planned: Cases, mean: Floats, prior_mean: Floats
    ) -> tuple[Product, list[float]]:
        """The first that `fit` has no weights for."""
        index, steps = len(fit.posteriors), self.config.iterations
        stage, label = fit.cascade.stages[index], f"stage {index + 1}"
        label += ", all pictures" * bool(self.hidden)
        turns = [(config, self.progress.replay(steps)) for config in methods.in_turn(self.config)]
        is_replayed = all(len(replay) == steps for _, replay in turns)
        problems = self._problems(fit, planned, f"Cues, {label}", is_replayed)
        for config, replay in turns:
            posterior = methods.first_posterior(config, stage, mean, prior_mean)
            rng, curve = np.random.default_rng([self.config.seed, index]), list[float]()
            learner, schedule = methods.learner(config), methods.schedule(config)
            descent = descend(learner, schedule, posterior, problems, steps, rng, replay)
            doing = "Learning" if config is self.config else "Warm start"
            with threadpool_limits(1):  # as on the workers, so sums round the same way
                for step in self.monitor.track(descent, steps, f"{doing}, {label}"):
                    posterior = step.posterior
                    if len(curve) >= len(replay):
                        self.progress.add(step.estimate)
                    curve.append(step.estimate.loss)
            mean = posterior.mean / np.mean(posterior.mean / prior_mean)  # nearest to the prior
        return tightest(posterior) if curve and methods.is_scale_free(config) else posterior, curve

    def _problems(
        self, fit: Fit, planned: Cases, label: str, is_replayed: bool
    ) -> Sequence[Problem]:
        pose = partial(_pose, self.start.with_fit(planned.kind, fit), self.loss)
        problems = Problems(planned.examples, pose)
        if not is_replayed:
            problems.hold(self._map(pose, planned.examples, label), self.memory)
        return problems

    def _some(self, planned: Cases, count: int) -> list[PromptedExample]:
        order = np.random.default_rng(self.config.seed).permutation(len(planned.examples))
        return [planned.examples[index] for index in order[:count]]

    def _temperatures(self, fit: Fit, planned: Cases) -> tuple[float, ...]:
        chosen = self._some(planned, _CALIBRATION_CASES)
        gather = partial(_evidence, self.start.with_fit(planned.kind, fit))
        found = list(self._map(gather, chosen, "Calibrating"))
        with threadpool_limits(1):
            return (*[1.0] * fit.cascade.first_decisive, *fit_temperatures(found))

    def _certify(self, fit: Fit, planned: Cases) -> Certificate | None:
        """On one copy of each picture that a person labelled.

        The KL does not pay for a look, so the bound cannot rest on the look's own pictures.
        """
        if self.hidden:
            planned = Cases(planned.kind, self.hidden)
        elif self.config.certify or fit.cascade.has_look or not methods.is_bayesian(self.config):
            return None
        counted = {first for first, *_ in self.catalogue.reviewed_groups(_names(planned))}
        if not counted:
            return None
        cases = [each for each in planned.examples if each.example.name in counted]
        model = self.start.with_fit(planned.kind, fit)
        return certificate_of(
            model, Cases(planned.kind, cases), self.loss, self.workers, self.monitor
        )

    def _map(self, work: Callable[[Any], Item], tasks: Sequence[Any], label: str) -> Iterator[Item]:
        return self.monitor.all(self.workers.map(work, tasks), len(tasks), label)


def _names(planned: Cases) -> list[str]:
    return [each.example.name for each in planned.examples]


def _pose(model: Model, loss: Loss, prompted: PromptedExample) -> CutProblem:
    view, prompt, marks, truth = prompted.case()
    region = prompted.unseen_by(model).open(view).region(prompt, marks)
    return CutProblem.of(region, model.fit_for(prompt.kind).weights(), truth, loss)


def _evidence(model: Model, prompted: PromptedExample) -> Evidence:
    view, prompt, marks, truth = prompted.case()
    region = prompted.unseen_by(model).open(view).region(prompt, marks)
    cuts = region.cuts(model.fit_for(prompt.kind).weights())
    return evidence(cuts[region.cascade.first_decisive :], truth, region.placement.window)
