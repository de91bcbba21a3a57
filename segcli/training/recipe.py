"""All of training, for the command and for Python: the look, its cut, then the cut for a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from segcli.appearance import dino
from segcli.appearance.look import Look
from segcli.errors import InputError
from segcli.learning.descent import SampledGradient
from segcli.model.cascade import LOOK, Fit
from segcli.model.segmenter import Segmenter
from segcli.prompts.kinds import NONE
from segcli.training.classes import Classes
from segcli.training.config import DEEP, Config, bundled_for
from segcli.training.deep.learner import DeepLearner
from segcli.training.examples import Example
from segcli.training.look.cut import UnpromptedTrainer, first_fit
from segcli.training.look.learned import LearnedLook
from segcli.training.look.learner import LookLearner
from segcli.training.look.trial import helped_fit
from segcli.training.losses import LOSSES, Loss
from segcli.training.methods import settled
from segcli.training.planning import Plan, PromptedExample, plan
from segcli.training.progress import Progress
from segcli.training.trainer import Trained, Trainer
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers


@dataclass(frozen=True)
class Outcome:
    model: Segmenter
    look: LearnedLook | None
    cuts: list[Trained]
    """For no prompt, for a prompt, or both in that order."""


@dataclass
class Recipe:
    """`config` names a kind of prompt. Without a `loss`, each cut gets its usual one."""

    config: Config
    start: Segmenter
    loss: Loss | None
    classes: Classes
    workers: Workers
    monitor: Monitor = field(default_factory=Monitor)
    progress: Progress = field(default_factory=Progress)
    """It may hold the steps of an interrupted run, which this one then goes on from."""

    def train(self, examples: Sequence[Example]) -> Outcome:
        config, replay = settled(self.config), [*self.progress.steps]
        if self.start.features not in (config.features, bundled_for(config.features)):
            found, wanted = self.start.features, config.features
            raise InputError(f"{config.start}: has {found} features, not {wanted}")
        if not config.look:
            cut = self._prompted_cut(self._plan(examples), None, replay)
            return Outcome(_tidied(self.start.with_fit(cut.kind, cut.fit)), None, [cut])
        deep = self._deep_learner() if config.features == DEEP else None
        local = LookLearner(config, self.classes, self.workers, self.monitor)
        surveys = local.surveys(examples)
        # Planned now, so that what cannot work fails before the long part.
        usable = [each.example for each in surveys]
        planned = None if config.prompt == NONE else self._plan(usable)
        if deep:
            learned = deep.learn(surveys, is_photos=bool(local.framing(surveys).pixels))
        else:
            learned = local.learn(surveys)
        cuts = [self._unprompted_cut(learned, replay)]
        if planned and planned.examples:
            cuts.append(self._prompted_cut(planned, learned, replay[config.iterations :]))
        model = _with_new_look(replace(self.start, features=config.features), learned.look)
        for cut in cuts:
            model = model.with_fit(cut.kind, _having_seen(cut.fit, learned))
        return Outcome(_tidied(model), learned, cuts)

    def _deep_learner(self) -> DeepLearner:
        """Its backbone is loaded at once, so that what is missing is said before any work."""
        earlier = next(iter(self.start.checkpoints), dino.CHECKPOINT)
        checkpoint = self.config.checkpoint or earlier
        if Path(checkpoint).is_dir():  # so that the model works from any folder
            checkpoint = str(Path(checkpoint).absolute())
        dino.load_backbone(checkpoint)
        return DeepLearner(self.config, checkpoint, self.classes, self.monitor, self.progress)

    def _plan(self, examples: Sequence[Example]) -> Plan:
        config = settled(self.config)
        planned = plan(examples, config, self.workers, self.monitor)
        if planned.examples:
            cascade = self.start.fit_for(planned.kind).cascade
            cascade.with_cues(config.extra_cues)  # checks them
            if not cascade.has_look:  # an earlier look will not be run
                self.start.prepare([planned.kind])
        elif config.look:
            self.monitor.note(
                f"No picture can teach {config.prompt} prompts: learning the look alone."
            )
        else:
            raise InputError("nothing to learn from: no picture is readable and has unknown pixels")
        return planned

    def _unprompted_cut(self, learned: LearnedLook, replay: Sequence[SampledGradient]) -> Trained:
        config = settled(replace(self.config, prompt=NONE, start=None, extra_cues=()))
        start = self.start.with_fit(NONE, first_fit(learned.look.count))
        planned = Plan(
            NONE, [PromptedExample(e.example, config, look=e.look) for e in learned.unseen]
        )
        return self._trainer(UnpromptedTrainer, config, start, replay).fit(planned)

    def _prompted_cut(
        self, planned: Plan, learned: LearnedLook | None, replay: Sequence[SampledGradient]
    ) -> Trained:
        config, fit = settled(self.config), self.start.fit_for(planned.kind)
        if fit.cascade.has_look:  # an earlier one, which may have seen these pictures
            fit = fit.for_cascade(fit.cascade.without_look())
        start = self.start.with_fit(planned.kind, fit)
        if learned:
            looks = {each.example.name: each.look for each in learned.unseen if each.is_whole}
            cases = (replace(each, look=looks.get(each.example.name)) for each in planned.examples)
            tried = Plan(planned.kind, [each for each in cases if each.look])
            if helped := helped_fit(start, tried, self._loss(config), self.workers, self.monitor):
                start, planned = start.with_fit(planned.kind, helped), tried
        return self._trainer(Trainer, config, start, replay).fit(planned)

    def _trainer(
        self,
        sort: type[Trainer],
        config: Config,
        start: Segmenter,
        replay: Sequence[SampledGradient],
    ) -> Trainer:
        return sort(
            config, start, self._loss(config), self.workers, self.monitor, replay, self.progress.add
        )

    def _loss(self, config: Config) -> Loss:
        return self.loss or LOSSES[str(config.loss)]


def _having_seen(fit: Fit, learned: LearnedLook) -> Fit:
    """A cut that uses the look has seen all that the look has, though it learned from fewer."""
    if not fit.cascade.has_look:
        return fit
    names = sorted(each.example.name for each in learned.surveys)
    return replace(fit, record={**fit.record, "images": names})


def _with_new_look(model: Segmenter, look: Look) -> Segmenter:
    """A cut that was learned with an earlier look keeps that one, and so its masks."""
    for kind, fit in model.fits.items():
        if fit.cascade.appearance == LOOK:
            name = f"{LOOK}:{kind}"
            model = model.with_fit(
                kind, replace(fit, cascade=replace(fit.cascade, appearance=name))
            )
            model = replace(model, appearances={**model.appearances, name: model.appearances[LOOK]})
    return model.with_look(look)


def _tidied(model: Segmenter) -> Segmenter:
    """Without the looks that no cut uses any more."""
    used = {fit.cascade.appearance for fit in model.fits.values()}
    kept = {k: v for k, v in model.appearances.items() if k in used or not isinstance(v, Look)}
    return replace(model, appearances=kept)
