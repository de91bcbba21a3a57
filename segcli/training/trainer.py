"""Training: learn each stage in turn, fit the temperatures, then certify the whole cascade."""

import hashlib
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from segcli.errors import InputError
from segcli.io.config import Config
from segcli.io.datasets.example import Example
from segcli.io.journal import Journal
from segcli.io.models.file import load_model, read_model
from segcli.learning.bound import Certificate, certify, tightest
from segcli.learning.descent import descend
from segcli.learning.posteriors import Product
from segcli.model.cascade import first_decisive
from segcli.model.confidence import fit_temperatures
from segcli.model.features import FEATURES
from segcli.model.segmenter import Fit, Segmenter
from segcli.training import examples as lessons
from segcli.training import methods
from segcli.training.examples import Lesson
from segcli.training.losses import loss_files
from segcli.workers.pool import Failure, Workers

Item = TypeVar("Item")
Task = TypeVar("Task")

_SIMULATIONS, _BOXES = 3, 10
_CERTIFICATE_DRAWS = 100
_CALIBRATION_LESSONS = 30


class Watch(Protocol):
    """Sees each long loop go by, to show progress."""

    def __call__(self, items: Iterable[Item], total: int, label: str, /) -> Iterable[Item]: ...


@dataclass(frozen=True)
class Trained:
    segmenter: Segmenter
    kind: str
    certificate: Certificate | None
    prior: str
    """Where the prior sits, in words."""
    curves: list[list[float]]
    """For each stage, the loss seen at each step."""


def plan(examples: Sequence[Example], config: Config) -> list[Lesson]:
    """Each picture's own prompt, and simulated ones where it has none or the config asks."""
    planned = []
    for example in examples:
        is_prompted = bool(getattr(example, config.prompt or "trimap"))
        own = min(max(example.count_boxes(), 1), _BOXES) if is_prompted else 0
        simulated = config.simulations or (0 if is_prompted else _SIMULATIONS)
        kinds = [None] * own + [config.prompt] * (simulated if config.prompt != "prior" else 0)
        planned += [Lesson(example, config, kind, variant) for variant, kind in enumerate(kinds)]
    return planned


def start_from(config: Config, checkpoint: str | None) -> Segmenter:
    """The model whose weights training begins with. It has none where they begin equal."""
    if config.start in (None, "equal"):
        return Segmenter(config.features, {}, checkpoint or Segmenter.checkpoint)
    start = load_model(config.start, checkpoint=checkpoint)
    if start.features != config.features:
        raise InputError(f"{config.start}: has {start.features} features, not {config.features}")
    return start


def fingerprint(planned: Sequence[Lesson], start: Segmenter) -> str:
    """Changes with the settings, the starting model and the files."""
    times = [[file.stat().st_mtime_ns for file in lesson.example.files] for lesson in planned]
    times += [
        [file.stat().st_mtime_ns] for file in loss_files({each.config.loss for each in planned})
    ]
    weights = [each.mean.tolist() for fit in start.fits.values() for each in fit.posteriors]
    return hashlib.sha256(ascii((planned, times, weights, start.checkpoint)).encode()).hexdigest()


@dataclass
class Trainer:
    config: Config
    start: Segmenter
    workers: Workers
    watch: Watch = lambda items, total, label: items
    journal: Journal | None = None
    _curves: list[list[float]] = field(default_factory=list)

    def learn(self, kind: str, planned: Sequence[Lesson]) -> Segmenter:
        """The weights alone. Every lesson must be of this `kind`, as `lessons.check` tells."""
        self._curves = []
        learned: list[Product] = []
        for first in self._first_posteriors(kind, self._start_is_prior(kind, planned)):
            learned.append(self._descend(first, learned, planned))
        return self._with(kind, Fit(tuple(learned), (1.0,) * len(learned)))

    def train(self, kind: str, planned: Sequence[Lesson]) -> Trained:
        """The weights, with their temperatures and their certificate."""
        learned = self.learn(kind, planned)
        fit = replace(learned.fit(kind), temperatures=self._temperatures(learned, kind, planned))
        certificate = self._certify(kind, fit, planned)
        record = {
            "config": asdict(self.config),
            "images": sorted({lesson.example.name for lesson in planned}),
            "simulated": any(lesson.simulated for lesson in planned),
            "start_images": sorted(self.start.fits[kind].seen) if self.start.fits else [],
            "certificate": certificate and asdict(certificate),
        }
        segmenter = self._with(kind, replace(fit, record=record))
        is_start = self._start_is_prior(kind, planned)
        prior = f"the model {self.config.start}" if is_start else "equal weights"
        return Trained(segmenter, kind, certificate, prior, self._curves)

    def _with(self, kind: str, fit: Fit) -> Segmenter:
        """A model that started from the user's own keeps that one's other prompts."""
        start = self.config.start
        kept = {} if start is None or start in ("equal", *FEATURES) else read_model(start).fits
        return Segmenter(self.start.features, {**kept, kind: fit}, self.start.checkpoint)

    def _start_is_prior(self, kind: str, planned: Sequence[Lesson]) -> bool:
        """A prior must precede the data, so a start that has seen these images cannot be one."""
        names = (lesson.example.name for lesson in planned)
        return bool(self.start.fits) and self.start.fit(kind).seen.isdisjoint(names)

    def _first_posteriors(self, kind: str, prior_at_start: bool) -> Iterator[Product]:
        fit = self.start.fits.get(kind)
        for index, stage in enumerate(self.start.stages(kind)):
            equal = np.ones(len(stage.names))
            mean = fit.posteriors[index].mean if fit else equal
            prior_mean = mean if prior_at_start else equal
            yield methods.first_posterior(self.config, stage, mean, prior_mean)

    def _descend(
        self, posterior: Product, earlier: Sequence[Product], planned: Sequence[Lesson]
    ) -> Product:
        config, done, label = self.config, len(earlier) * self.config.iterations, len(earlier) + 1
        replay = self.journal.estimates[done : done + config.iterations] if self.journal else []
        pose = partial(lessons.pose, self.start, [each.mean for each in earlier])
        posing = planned if len(replay) < config.iterations else []
        problems = lessons.Problems(planned, self._map(pose, posing, f"Cues, stage {label}"), pose)
        rng = np.random.default_rng([config.seed, len(earlier)])
        learner, schedule = methods.learner(config), methods.schedule(config)
        steps = descend(learner, schedule, posterior, problems, config.iterations, rng, replay)
        curve: list[float] = []
        with threadpool_limits(1):  # as on the workers, so sums round the same way
            for step in self.watch(steps, config.iterations, f"Learning, stage {label}"):
                posterior = step.posterior
                if self.journal and len(curve) >= len(replay):
                    self.journal.add(step.estimate)
                curve.append(step.estimate.loss)
        self._curves.append(curve)
        return tightest(posterior) if curve and methods.is_scale_free(config) else posterior

    def _temperatures(
        self, segmenter: Segmenter, kind: str, planned: Sequence[Lesson]
    ) -> tuple[float, ...]:
        rng = np.random.default_rng(self.config.seed)
        chosen = [planned[i] for i in rng.permutation(len(planned))[:_CALIBRATION_LESSONS]]
        found = list(self._map(partial(lessons.evidence, segmenter), chosen, "Calibrating"))
        with threadpool_limits(1):
            fitted = fit_temperatures(found)
        return (*[1.0] * first_decisive(segmenter.stages(kind)), *fitted)

    def _certify(self, kind: str, fit: Fit, planned: Sequence[Lesson]) -> Certificate | None:
        """The examples are the pictures: prompts on one picture are not independent."""
        if not methods.is_bayesian(self.config):
            return None
        by_image = defaultdict(list)
        for lesson in planned:
            by_image[lesson.example.image].append(lesson)
        draws = math.ceil(_CERTIFICATE_DRAWS / len(by_image))
        tasks = list(itertools.product(range(draws), by_image.values()))
        draw = partial(lessons.drawn_loss, self._with(kind, fit))
        losses = list(self._map(draw, tasks, "Certifying"))
        return certify(losses, sum(each.kl() for each in fit.posteriors), len(by_image))

    def _map(
        self, function: Callable[[Task], Item], tasks: Sequence[Task], label: str
    ) -> Iterator[Item]:
        """The files were checked, so a failure here would change the model: it stops the run."""
        outcomes: Iterable[Any] = self.watch(self.workers.map(function, tasks), len(tasks), label)
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                raise InputError(outcome.message)
            yield outcome
