"""All of training, for the command and for Python: the look, its cut, then the cut for a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.model.model import Model
from segcli.prompts.kinds import NONE
from segcli.training.catalogue import Catalogue
from segcli.training.certificate import hidden_half
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.learner import ClassifierLearner
from segcli.training.config import Config, bundled_for
from segcli.training.examples import Example
from segcli.training.losses import LOSSES, Loss
from segcli.training.methods import settled
from segcli.training.planning import Cases, PromptedExample, cases_for
from segcli.training.progress import Progress
from segcli.training.replacing import with_new_look, without_unused_looks
from segcli.training.trainer import Trained, Trainer
from segcli.training.trial import helped_fit
from segcli.training.unprompted import UnpromptedTrainer, first_fit
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers


@dataclass(frozen=True)
class Outcome:
    model: Model
    look: LearnedClassifier | None
    cuts: list[Trained]
    """For no prompt, for a prompt, or both in that order."""


@dataclass
class Recipe:
    """`config` names a kind of prompt. Without a `loss`, each cut gets its usual one."""

    config: Config
    start: Model
    loss: Loss | None
    classes: Classes
    workers: Workers
    monitor: Monitor = field(default_factory=Monitor)
    progress: Progress = field(default_factory=Progress)
    """It may hold the steps of an interrupted run, which this one then goes on from."""
    catalogue: Catalogue = field(default_factory=Catalogue)

    def train(self, examples: Sequence[Example]) -> Outcome:
        config = settled(self.config)
        if self.start.features not in (config.features, bundled_for(config.features)):
            found, wanted = self.start.features, config.features
            raise InputError(f"{config.start}: has {found} features, not {wanted}")
        shared = self.workers, self.monitor, self.progress, self.catalogue
        learner = ClassifierLearner(config, self.classes, *shared, self.start.checkpoints)
        usable = learner.read(examples) if config.look else []
        # Planned now, so that what cannot work fails before the long part.
        planned = Cases(NONE, []) if config.prompt == NONE else self._plan(usable or examples)
        self.catalogue.read(usable or examples, self.workers, self.monitor)
        outcome = (self._certified if config.certify else self._learn)(learner, usable, planned)
        return replace(outcome, model=self._with_categories(outcome))

    def _with_categories(self, outcome: Outcome) -> Model:
        """Record what the set's own files call its classes, so that results can go back to it."""
        model, categories = outcome.model, [[*each] for each in self.classes.categories]
        for kind in (cut.kind for cut in outcome.cuts if categories):
            record = {**model.fits[kind].record, "categories": categories}
            model = model.with_fit(kind, replace(model.fits[kind], record=record))
        return model

    def _learn(
        self, learner: ClassifierLearner, usable: Sequence[Example], planned: Cases
    ) -> Outcome:
        model, learned, cuts = self.start, None, []
        if usable:
            learned = learner.learn(usable)
            model = with_new_look(replace(model, features=self.config.features), learned.classifier)
            cuts.append(self._unprompted_cut(learned))
        if planned.examples:
            cuts.append(self._prompted_cut(planned, learned))
        # A cut that uses the look has seen all that the look has, though it learned from fewer.
        shown = self.catalogue.fingerprints(each.name for each in usable)
        for cut in cuts:
            fit = cut.fit.having_seen(shown) if cut.fit.cascade.has_look else cut.fit
            model = model.with_fit(cut.kind, fit)
        return Outcome(without_unused_looks(model), learned, cuts)

    def _certified(
        self, learner: ClassifierLearner, usable: Sequence[Example], planned: Cases
    ) -> Outcome:
        """Learn the look and the priors from half of the pictures, then the posteriors from all."""
        examples = usable or [each.example for each in planned.examples]
        start, groups = self._hide([each.name for each in examples], planned)
        hidden, bounded = {name for names in groups for name in names}, {each[0] for each in groups}
        prior = replace(self, config=replace(self.config, start=start, kl_weight=None))._learn(
            learner,
            [each for each in usable if each.name not in hidden],
            Cases(planned.kind, [e for e in planned.examples if e.example.name not in hidden]),
        )
        model, cuts = prior.model, []
        for cut in prior.cuts:
            cases = planned.examples
            if cut.kind == NONE:
                cases = [PromptedExample(e, cut.config, look=model.look) for e in usable]
            cuts.append(
                self._posterior(model, cut, [e for e in cases if e.example.name in bounded])
            )
            model = model.with_fit(cut.kind, cuts[-1].fit)
        return Outcome(model, prior.look, cuts)

    def _hide(self, names: Sequence[str], planned: Cases) -> tuple[str | None, list[list[str]]]:
        """The weights to start from, and the pictures that neither they nor the prior will see."""
        start, seed = settled(self.config).start, self.config.seed
        groups = self.catalogue.reviewed_groups(names)
        if not (half := hidden_half(groups, set(), seed)):
            raise InputError(
                "--certify needs two different pictures whose masks a person made or reviewed, "
                "and is best with a hundred"
            )
        if start == "equal" or not planned.examples:
            return self.config.start, half
        seen = self.catalogue.among(self.start.fit_for(planned.kind).fingerprints)
        unseen = hidden_half(groups, seen, seed)
        if len(unseen) < len(half) and self.config.start is None:
            self.monitor.note(
                f"{start} was trained on these pictures: starting from equal weights."
            )
            return "equal", half
        if not unseen:
            raise InputError(
                f"{start}: was trained on all these pictures, so none is left to certify on; "
                "add new ones, or use --start equal"
            )
        return self.config.start, unseen

    def _posterior(
        self, model: Model, prior: Trained, hidden: Sequence[PromptedExample]
    ) -> Trained:
        if not hidden:
            return prior
        # The bound weighs a nat against the risk about like this.
        weight, count = self.config.kl_weight, len({*map(str, hidden)})
        weight = 1 / count if weight is None else weight
        config = replace(prior.config, kl_weight=weight, warm_start=False)
        trainer = replace(self._trainer(prior.kind, config, model), hidden=hidden)
        return trainer.fit(Cases(prior.kind, [*prior.planned.examples, *hidden]))

    def _plan(self, examples: Sequence[Example]) -> Cases:
        config = settled(self.config)
        planned = cases_for(examples, config, self.workers, self.monitor)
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

    def _unprompted_cut(self, learned: LearnedClassifier) -> Trained:
        config = settled(replace(self.config, prompt=NONE, start=None, extra_cues=()))
        start = self.start.with_fit(NONE, first_fit(learned.classifier.count))
        planned = Cases(
            NONE, [PromptedExample(e.example, config, look=e.classifier) for e in learned.held_out]
        )
        return self._trainer(NONE, config, start).fit(planned)

    def _prompted_cut(self, planned: Cases, learned: LearnedClassifier | None) -> Trained:
        config, fit = settled(self.config), self.start.fit_for(planned.kind)
        if fit.cascade.has_look:  # an earlier one, which may have seen these pictures
            fit = fit.for_cascade(fit.cascade.without_look())
        start = self.start.with_fit(planned.kind, fit)
        if learned:
            first = self.catalogue.original
            looks = {first(e.example.name): e.classifier for e in learned.held_out if e.is_whole}
            cases = (replace(e, look=looks.get(first(e.example.name))) for e in planned.examples)
            tried = Cases(planned.kind, [each for each in cases if each.look])
            if helped := helped_fit(start, tried, self._loss(config), self.workers, self.monitor):
                start, planned = start.with_fit(planned.kind, helped), tried
        return self._trainer(planned.kind, config, start).fit(planned)

    def _trainer(self, kind: str, config: Config, start: Model) -> Trainer:
        sort = UnpromptedTrainer if kind == NONE else Trainer
        shared = self.workers, self.monitor, self.progress, self.catalogue
        return sort(config, start, self._loss(config), *shared)

    def _loss(self, config: Config) -> Loss:
        return self.loss or LOSSES[str(config.loss)]
