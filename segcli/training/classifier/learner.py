"""Reading and checking labelled pictures, and learning the classifier that the config names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from segcli.arrays import Floats
from segcli.classifiers import dino
from segcli.classifiers.probe import Probe
from segcli.classifiers.pytorch import torch_device
from segcli.classifiers.storage import weights_digest
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.model.names import AUTO, DEEP, PRETRAINED
from segcli.training.catalogue import Catalogue
from segcli.training.classifier.blending import tried, with_local
from segcli.training.classifier.deep.learner import DeepLearner
from segcli.training.classifier.deep.stack_learner import StackLearner
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.local import LocalLearner
from segcli.training.classifier.partial import with_background
from segcli.training.classifier.passes import PassLearner
from segcli.training.classifier.pretrained import PretrainedLearner
from segcli.training.classifier.probe import ProbeLearner
from segcli.training.classifier.statistics import Statistics, class_shares
from segcli.training.config import Config
from segcli.training.examples import Example
from segcli.training.progress import Progress
from segcli.warnings import warn
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers

_DEEP_SHARES = (0.0, 0.25, 0.5)
"""The held-out network is only half trained, so a higher share would wrong the finished one."""


@dataclass
class ClassifierLearner:
    """Call `read` first, which fails early on bad input, and then `learn`, which takes long."""

    config: Config
    classes: Classes
    workers: Workers
    monitor: Monitor = field(default_factory=Monitor)
    progress: Progress = field(default_factory=Progress)
    catalogue: Catalogue = field(default_factory=Catalogue)
    checkpoints: Sequence[str] = ()
    """The starting model's first network is the backbone, unless the config names one."""
    _pictures: dict[str, Statistics] = field(default_factory=dict, init=False)

    def read(self, examples: Sequence[Example]) -> list[Example]:
        """Measure the examples, add them to the catalogue, and return those that can teach."""
        if self.config.features == DEEP:
            torch_device()
        measure = partial(
            Statistics.of,
            self.classes.count,
            self.config.mixed,
            separate=bool(self.config.separate),
            channels=self.config.channels,
        )
        outcomes = self.workers.map(measure, examples)
        # A worker sends back a copy of the example, which would hold its pixels a second time.
        own = {each.name: each for each in examples}
        for each in self.monitor.results(outcomes, len(examples), "Reading"):
            if each.areas.any():
                self._pictures[each.example.name] = replace(each, example=own[each.example.name])
            else:
                warn(each.example, "left out, since none of its pixels is labelled and holds data")
        self._check([*self._pictures.values()])
        axes = {len(each.shape) for each in self._pictures.values()}
        if self.config.features == DEEP and len(axes) > 1:
            raise InputError("the deep features learn from stacks or from flat pictures, not both")
        if self._needs_backbone(has_stacks=axes != {2}):
            dino.signature(self._backbone)
        usable = [each.example for each in self._pictures.values()]
        self.catalogue.read(usable, self.workers, self.monitor)
        return usable

    def learn(self, examples: Iterable[Example]) -> LearnedClassifier:
        """Learn from any of the examples that `read` returned."""
        pictures = self._distinct([each.name for each in examples])
        pictures = _with_outlines(pictures) if self.config.separate else pictures
        self._check(pictures)
        shared = self.config, self.classes, self.workers, self.monitor
        local = LocalLearner(*shared)
        pictures = with_background(pictures, local)
        local = PassLearner(*shared) if self.config.separate else local
        if self.config.features == DEEP:
            return self._deep(pictures, local)
        if self.config.features not in (AUTO, PRETRAINED):
            return local.learn(pictures)
        if self.config.features == AUTO and self.config.quick:
            return replace(local.learn(pictures), choice="--quick tries no pretrained backbone")
        probe = ProbeLearner(self.config, self._backbone, *shared[1:])
        both = PretrainedLearner(probe, local)
        learned = both.choose(pictures) if self.config.features == AUTO else both.learn(pictures)
        is_probe = isinstance(learned.classifier, Probe)
        self.progress.go_on_with(weights_digest(self._backbone) if is_probe else None)
        return learned

    def _deep(self, pictures: Sequence[Statistics], local: LocalLearner) -> LearnedClassifier:
        own = self.config, self._backbone, self.classes, self.monitor, self.progress
        is_stack = len(pictures[0].shape) == 3
        deep = StackLearner(*own) if is_stack else DeepLearner(*own)
        learned = deep.learn(pictures, local.plan(pictures))
        plan = learned.classifier.plan
        if not (plan.objects or plan.bands or is_stack):  # On photos, perceptrons add nothing.
            return learned
        taught = [each for each in pictures if each.example.name in learned.names]
        other = local.learn_for(plan, taught)
        trial = tried(learned, other, _DEEP_SHARES, self.workers, self.monitor)
        return with_local(learned, other, _DEEP_SHARES[trial.entropies.argmin()])

    @property
    def has_touching_objects(self) -> bool:
        """Whether some of the objects that were `read` touch, or may touch unlabelled ones."""
        pictures = self._pictures.values()
        return any(each.is_partial or (each.sizes and each.sizes.touch) for each in pictures)

    def _needs_backbone(self, has_stacks: bool) -> bool:
        """Whether training must fail without it. `auto` can do without the default one."""
        if self.config.features == AUTO:
            return bool(self.config.checkpoint)
        return self.config.features == PRETRAINED or (
            self.config.features == DEEP and not has_stacks
        )

    @property
    def _backbone(self) -> str:
        """A folder is named by its absolute path, so that the model works from anywhere."""
        name = self.config.checkpoint or next(iter(self.checkpoints), dino.CHECKPOINT)
        return str(Path(name).absolute()) if Path(name).is_dir() else name

    def _check(self, pictures: Sequence[Statistics]) -> None:
        if not pictures:
            raise InputError("nothing to learn from: no picture is readable and has labels")
        _check_channels(pictures)
        shares = class_shares(pictures)
        shares[0] += any(each.is_partial for each in pictures)  # Some background will be found.
        self.classes.report_absent(shares)
        if self.config.separate and not any(e.sizes and len(e.sizes.areas) for e in pictures):
            raise InputError("nothing to learn from: the masks hold no object")
        if np.count_nonzero(shares) < 2:
            raise InputError(
                "nothing to learn from: the masks hold only one class between them (transparent "
                "and no-data pixels do not count); add pictures that show another"
            )

    def _distinct(self, names: Sequence[str]) -> list[Statistics]:
        """Keep one copy of each picture, so that no fold holds what another has learned from.

        A copy with other labels is kept, since those are someone's work too.
        """
        pictures, predicted, kept = self._pictures, self.catalogue.predicted, set()
        for group in self.catalogue.groups(names):
            seen: list[Floats] = []
            for name in sorted(group, key=lambda n: (n in predicted, -pictures[n].side)):
                shares = pictures[name].areas / pictures[name].side ** 2
                if any(np.allclose(shares, each, rtol=0.2, atol=1e-4) for each in seen):
                    warn(name, "repeats another picture; the look learns from one copy")
                else:
                    seen.append(shares)
                    kept.add(name)
        return [pictures[name] for name in names if name in kept]


def _with_outlines(pictures: Sequence[Statistics]) -> list[Statistics]:
    """Beside whole objects, each stroke would pass for an object of its own shape."""
    stroked = [each for each in pictures if each.sizes is None and each.is_stroked]
    for each in stroked:
        warn(each.example, "left out, since strokes do not show where objects end")
    return [each for each in pictures if each not in stroked]


def _check_channels(pictures: Sequence[Statistics]) -> None:
    """Only grey and RGB may be mixed."""
    examples = {each.measures.channels: each.example for each in pictures}
    if len(examples) > 1 and ({*examples} != {1, 3} or pictures[0].measures.chosen):
        first, second, *_ = (f"{each} has {count}" for count, each in examples.items())
        raise InputError(f"the pictures differ in their number of channels: {first}, and {second}")
