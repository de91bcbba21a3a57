"""Whether the pretrained classifier is worth its time, and how much the local one adds to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from segcli.errors import InputError
from segcli.plan.plan import Plan
from segcli.training.classifier.blending import Trial, tried, with_local
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.local import LocalLearner
from segcli.training.classifier.probe import TRIAL, ProbeLearner, plan_for_probe
from segcli.training.classifier.statistics import Statistics
from segcli.warnings import warn

FILTERS_ALONE = "Learned from the filters alone"
"""This heads the warning that the backbone could not be loaded."""
_SHARES = np.arange(11) / 10
"""The last is the local classifier alone."""
_WORTH_SHARE, _WORTH_POINTS = 0.1, 0.01
"""The backbone is kept if it removes this share of the held-out error, and this much of it."""
_LEAST_SIDE = 64
"""A smaller picture has too few patches to show the backbone anything."""


@dataclass
class PretrainedLearner:
    probe: ProbeLearner
    local: LocalLearner

    def learn(self, pictures: Sequence[Statistics]) -> LearnedClassifier:
        """Use the backbone, whatever it gains."""
        own = self.local.plan(pictures)
        if (plan := plan_for_probe(own, pictures)) != own:
            return self._finished(pictures, plan, None)
        return self._finished(pictures, plan, self.local.learn_for(plan, pictures))

    def choose(self, pictures: Sequence[Statistics]) -> LearnedClassifier:
        """Learn the local classifier, and keep it unless a rough probe does clearly better."""
        local = self.local.learn(pictures)
        if np.median([each.side for each in pictures]) < _LEAST_SIDE:
            return replace(local, choice="the pictures are too small for the pretrained backbone")
        plan = plan_for_probe(local.classifier.plan, pictures)
        try:
            rough = self.probe.learn(pictures, plan, TRIAL)
        except InputError as error:
            if self.local.config.checkpoint:
                raise
            warn(FILTERS_ALONE, str(error))
            return replace(local, choice="the pretrained backbone could not be loaded")
        trial, best = self._blends(rough, local)
        before, after = trial.errors[[-1, best]]
        change = f"the held-out pixels' error from {before:.1%} to {after:.1%}"
        if before - after < max(_WORTH_SHARE * before, _WORTH_POINTS):
            reason = f"the pretrained backbone takes {change}, which is not worth its time"
            return replace(local, choice=reason)
        finished = self._finished(pictures, plan, local if plan == local.classifier.plan else None)
        return replace(finished, choice=f"its backbone takes {change}")

    def _finished(
        self, pictures: Sequence[Statistics], plan: Plan, local: LearnedClassifier | None
    ) -> LearnedClassifier:
        if local is None:
            return self.probe.learn(pictures, plan)
        # Training the local classifier may have added to the plan.
        learned = self.probe.learn(pictures, local.classifier.plan)
        _, best = self._blends(learned, local)
        return with_local(learned, local, float(_SHARES[best]))

    def _blends(self, probe: LearnedClassifier, local: LearnedClassifier) -> tuple[Trial, int]:
        """Also give the number of the best share that leaves the probe a say.

        Classifiers of two scales cannot be joined. Among objects, the zones count and not only
        the classes.
        """
        trial = tried(probe, local, _SHARES.tolist(), self.local.workers, self.local.monitor)
        if probe.classifier.plan != local.classifier.plan:
            return trial, 0
        losses = trial.entropies if probe.classifier.plan.objects else trial.errors
        return trial, int(losses[:-1].argmin())
