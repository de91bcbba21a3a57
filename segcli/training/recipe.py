"""All of training, for the command and for Python: the look, its cut, then the cut for a prompt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from segcli.appearance.look import Look
from segcli.errors import InputError
from segcli.learning.descent import SampledGradient
from segcli.model.cascade import LOOK
from segcli.model.segmenter import Segmenter
from segcli.prompts.kinds import NONE
from segcli.training.classes import Classes
from segcli.training.config import Config
from segcli.training.examples import Example
from segcli.training.look.cut import UnpromptedTrainer, first_fit
from segcli.training.look.learner import LearnedLook, LookLearner
from segcli.training.look.trial import helped_fit
from segcli.training.losses import LOSSES, Loss
from segcli.training.methods import settled
from segcli.training.planning import Plan, PromptedExample, plan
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
    replay: Sequence[SampledGradient] = ()
    """The steps of an interrupted run. The look is learned again, and comes out the same."""
    log: Callable[[SampledGradient], None] = field(default=lambda step: None)

    def train(self, examples: Sequence[Example]) -> Outcome:
        config = settled(self.config)
        if self.start.features != config.features:
            found, wanted = self.start.features, config.features
            raise InputError(f"{config.start}: has {found} features, not {wanted}")
        if not config.look:
            cut = self._prompted_cut(self._plan(examples), None, self.replay)
            return Outcome(_tidied(self.start.with_fit(cut.kind, cut.fit)), None, [cut])
        learner = LookLearner(config, self.classes, self.workers, self.monitor)
        surveys = learner.surveys(examples)
        # Planned now, so that what cannot work fails before the long part.
        usable = [each.example for each in surveys]
        planned = None if config.prompt == NONE else self._plan(usable)
        learned = learner.learn(surveys)
        cuts = [self._unprompted_cut(learned)]
        if planned and planned.examples:
            cuts.append(self._prompted_cut(planned, learned, self.replay[config.iterations :]))
        model = _with_new_look(self.start, learned.look)
        for cut in cuts:
            model = model.with_fit(cut.kind, cut.fit)
        return Outcome(_tidied(model), learned, cuts)

    def _plan(self, examples: Sequence[Example]) -> Plan:
        config = settled(self.config)
        planned = plan(examples, config, self.workers, self.monitor)
        if planned.examples:
            self.start.prepare([planned.kind])
            self.start.fit_for(planned.kind).cascade.with_cues(config.extra_cues)  # checks them
        elif config.look:
            self.monitor.note(
                f"No picture can teach {config.prompt} prompts: learning the look alone."
            )
        else:
            raise InputError("nothing to learn from: no picture is readable and has unknown pixels")
        return planned

    def _unprompted_cut(self, learned: LearnedLook) -> Trained:
        config = settled(replace(self.config, prompt=NONE, start=None, extra_cues=()))
        start, looks = self.start.with_fit(NONE, first_fit(learned.look.count)), learned.held_out()
        examples = (each.example for each in learned.surveys)
        planned = Plan(NONE, [PromptedExample(e, config, look=looks[e.name]) for e in examples])
        return self._trainer(UnpromptedTrainer, config, start, self.replay).fit(planned)

    def _prompted_cut(
        self, planned: Plan, learned: LearnedLook | None, replay: Sequence[SampledGradient]
    ) -> Trained:
        config, fit = settled(self.config), self.start.fit_for(planned.kind)
        if fit.cascade.has_look:  # an earlier one, which may have seen these pictures
            fit = fit.for_cascade(fit.cascade.without_look())
        start = self.start.with_fit(planned.kind, fit)
        if learned:
            looks = learned.held_out()
            cases = [replace(each, look=looks[each.example.name]) for each in planned.examples]
            tried = Plan(planned.kind, cases)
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
        return sort(config, start, self._loss(config), self.workers, self.monitor, replay, self.log)

    def _loss(self, config: Config) -> Loss:
        return self.loss or LOSSES[str(config.loss)]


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
