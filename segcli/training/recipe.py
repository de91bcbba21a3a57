"""All of training: the pixel classifier, the decoder for no prompt, then the one for a prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from segcli.classifiers.pixel_classifier import PixelClassifier
from segcli.classifiers.probe import Probe
from segcli.decoders.cascade.cascade import Cascade
from segcli.decoders.decoder import LOOK
from segcli.decoders.registry import DECODERS
from segcli.errors import InputError
from segcli.imaging.class_list import Classes
from segcli.metrics.losses import LOSSES, PIXEL_LOSSES, Loss
from segcli.model.fit import Fit
from segcli.model.model import Model
from segcli.model.names import AUTO, PRETRAINED, bundled_for
from segcli.prompts.kinds import NONE
from segcli.training import holdout
from segcli.training.cases import Case, Cases, cases_for
from segcli.training.catalogue import Catalogue
from segcli.training.certificate import certificate_of
from segcli.training.classifier.learned import LearnedClassifier
from segcli.training.classifier.learner import ClassifierLearner
from segcli.training.classifier_cue import fit_with_classifier
from segcli.training.config import Config
from segcli.training.cross_validation import CrossValidator
from segcli.training.examples import Example
from segcli.training.methods import settled
from segcli.training.progress import Progress
from segcli.training.scores import Row
from segcli.training.scoring import Scorer
from segcli.training.separating import asks_to_separate
from segcli.training.trainer import Trained, Trainer
from segcli.workers.monitor import Monitor
from segcli.workers.pool import Workers


@dataclass(frozen=True)
class Outcome:
    model: Model
    learned: LearnedClassifier | None
    decoders: list[Trained]
    """The one for no prompt, the one for a prompt, or both in that order."""
    cross_validation: Row | None = None


@dataclass
class Recipe:
    """`config` names a kind of prompt. Without a `loss`, each decoder learns for its usual one."""

    config: Config
    start: Model
    loss: Loss | None
    classes: Classes
    workers: Workers
    monitor: Monitor = field(default_factory=Monitor)
    progress: Progress = field(default_factory=Progress)
    """It may hold the steps of an interrupted run, which this one then goes on from."""
    catalogue: Catalogue = field(default_factory=Catalogue)
    losses: Mapping[str, Loss] = field(default_factory=dict)
    """Cross-validation scores these too."""
    has_objects: bool = False
    """If the labels tell objects apart, it scores those even where the model does not."""

    def train(self, examples: Sequence[Example]) -> Outcome:
        config = settled(self.config)
        found, wanted = self.start.features, config.features
        serves_as = "local" if found == PRETRAINED else found
        if serves_as not in (wanted, bundled_for(wanted)):
            raise InputError(f"{config.start}: has {found} features, not {wanted}")
        config = replace(config, separate=asks_to_separate(self.config, self.loss, self.classes))
        shared = self.workers, self.monitor, self.progress, self.catalogue
        learner = ClassifierLearner(config, self.classes, *shared, self.start.checkpoints)
        labelled = learner.read(examples) if config.look else []
        separate = learner.has_touching_objects if config.separate is None else config.separate
        learner.config = replace(config, separate=separate)
        self.config = replace(self.config, separate=separate)
        # The cases are made now, so that what cannot work fails before the long part.
        prompted = Cases(NONE, []) if config.prompt == NONE else self._cases(labelled or examples)
        self.catalogue.read(labelled or examples, self.workers, self.monitor)
        outcome = (self._certified if config.certify else self._learn)(learner, labelled, prompted)
        return self._cross_validated(outcome, labelled)

    def _cross_validated(self, outcome: Outcome, labelled: Sequence[Example]) -> Outcome:
        if outcome.learned is None:
            return outcome
        config, losses = outcome.decoders[0].config, {**PIXEL_LOSSES, **self.losses}
        objects = self.has_objects or outcome.model.fits[NONE].decoder.separates
        scorer = Scorer({}, losses, NONE, config.mixed, False, self.classes.names, objects)
        validator = CrossValidator(config, scorer, self.catalogue, self.workers, self.monitor)
        model, row = validator.reviewed(outcome.model, outcome.learned, labelled)
        return replace(outcome, model=model, cross_validation=row)

    def _learn(
        self, learner: ClassifierLearner, labelled: Sequence[Example], prompted: Cases
    ) -> Outcome:
        """The classifier learns from the `labelled` examples, if there are any."""
        model, decoders = self.start, []
        learned = learner.learn(labelled) if labelled else None
        if self.config.features == AUTO:
            is_probe = learned and isinstance(learned.classifier, Probe)
            self.config = replace(self.config, features=PRETRAINED if is_probe else "local")
        if learned:
            model = replace(model, features=self.config.features)
            model = _with_new_classifier(model, learned.classifier)
            decoders.append(self.unprompted_decoder(learned))
        if prompted.cases:
            decoders.append(self._prompted_decoder(prompted, learned))
        shown = self.catalogue.fingerprints(each.name for each in labelled)
        for each in decoders:
            # A decoder has seen all that its classifier has, though it may have learned from fewer.
            fit = (
                each.fit.having_seen(shown) if each.fit.decoder.uses_pixel_classifier else each.fit
            )
            model = model.with_fit(each.kind, self._with_categories(fit))
        return Outcome(_without_unused_classifiers(model), learned, decoders)

    def _with_categories(self, fit: Fit) -> Fit:
        """Record what the set's own files call its classes, so that results can go back to it."""
        categories = [[*each] for each in self.classes.categories]
        return fit.recording(categories=categories) if categories else fit

    def _certified(
        self, learner: ClassifierLearner, labelled: Sequence[Example], prompted: Cases
    ) -> Outcome:
        """Learn the classifier and priors from half the pictures, then the posteriors from all."""
        start, groups = self._hide([each.name for each in labelled] or prompted.names, prompted)
        hidden, firsts = {name for group in groups for name in group}, {each[0] for each in groups}
        prior = replace(self, config=replace(self.config, start=start, kl_weight=None))._learn(
            learner,
            [each for each in labelled if each.name not in hidden],
            Cases(prompted.kind, [e for e in prompted.cases if e.example.name not in hidden]),
        )
        model, decoders = prior.model, []
        for each in prior.decoders:
            cases = prompted.cases
            if each.kind == NONE:
                cases = [Case(e, each.config, NONE, classifier=model.classifier) for e in labelled]
            if bounded := [case for case in cases if case.example.name in firsts]:
                each = self._posterior(model, each, bounded)
                model = model.with_fit(each.kind, self._with_categories(each.fit))
            decoders.append(each)
        return Outcome(model, prior.learned, decoders)

    def _hide(self, names: Sequence[str], prompted: Cases) -> tuple[str | None, list[list[str]]]:
        """The weights to start from, and the pictures that neither they nor the prior will see."""
        config, groups = settled(self.config), self.catalogue.reviewed_groups(names)
        if not (half := holdout.drawn(groups, len(groups) // 2, set(), config.seed)):
            raise InputError(
                "--certify needs two different pictures whose masks a person made or reviewed, "
                "and is best with a hundred"
            )
        known = holdout.behind_start(self.start, replace(config, prompt=prompted.kind))
        seen = self.catalogue.among(known if prompted.cases else [])
        unseen = holdout.drawn(groups, len(half), seen, config.seed)
        if len(unseen) < len(half) and self.config.start is None:
            self.monitor.note(
                f"{config.start} was trained on these pictures: starting from equal weights."
            )
            return "equal", half
        if not unseen:
            raise InputError(
                f"{config.start}: was trained on all these pictures, so none is left to certify "
                "on; add new ones, or use --start equal"
            )
        return self.config.start, unseen

    def _posterior(self, model: Model, prior: Trained, hidden: Sequence[Case]) -> Trained:
        """Go on from the prior with all the pictures, and bound the loss by the hidden ones."""
        # The bound weighs a nat against the risk about like this.
        weight, count = self.config.kl_weight, len({*map(str, hidden)})
        weight = 1 / count if weight is None else weight
        config = replace(prior.config, kl_weight=weight)
        trainer = replace(self._trainer(config, model), is_start_the_prior=True)
        trained = trainer.fit(Cases(prior.kind, [*prior.cases.cases, *hidden]))
        model, bounded = model.with_fit(prior.kind, trained.fit), Cases(prior.kind, hidden)
        found = certificate_of(model, bounded, trainer.loss, self.workers, self.monitor)
        fit = trained.fit.recording(certificate=asdict(found))
        return replace(trained, fit=fit, certificate=found)

    def _cases(self, examples: Sequence[Example]) -> Cases:
        config = settled(self.config)
        prompted = cases_for(examples, config, self.workers, self.monitor)
        if prompted.cases:
            if self._first_fit(prompted.kind).decoder.classifier:
                self.start.prepare([prompted.kind])
        elif config.look:
            self.monitor.note(
                f"No picture can teach {config.prompt} prompts: learning the look alone."
            )
        else:
            raise InputError("nothing to learn from: no picture is readable and has unknown pixels")
        return prompted

    def _first_fit(self, kind: str) -> Fit:
        """The start's fit with the extra cues, and without an earlier run's pixel classifier."""
        fit = self.start.fit_for(kind)
        if not isinstance(cascade := fit.decoder, Cascade):
            return fit
        if cascade.uses_pixel_classifier:  # It may have seen these pictures.
            cascade = cascade.without_pixel_classifier()
        return fit.for_decoder(cascade.with_cues(self.config.extra_cues))

    def unprompted_decoder(self, learned: LearnedClassifier) -> Trained:
        config = settled(replace(self.config, prompt=NONE, start=None, extra_cues=()))
        first = Fit.at(*DECODERS.named(str(config.decoder)).untrained(self.classes.count))
        cases = [
            Case(each.example, config, NONE, classifier=each.classifier)
            for each in learned.held_out
        ]
        return self._trainer(config, self.start.with_fit(NONE, first)).fit(Cases(NONE, cases))

    def _prompted_decoder(self, prompted: Cases, learned: LearnedClassifier | None) -> Trained:
        config, kind = settled(self.config), prompted.kind
        start = self.start.with_fit(kind, self._first_fit(kind))
        if learned:
            first = self.catalogue.original
            unseen = {first(e.example.name): e.classifier for e in learned.held_out if e.is_whole}
            cases = (
                replace(e, classifier=unseen.get(first(e.example.name))) for e in prompted.cases
            )
            held_out, loss = Cases(kind, [e for e in cases if e.classifier]), self._loss(config)
            if helped := fit_with_classifier(start, held_out, loss, self.workers, self.monitor):
                start, prompted = start.with_fit(kind, helped), held_out
        return self._trainer(config, start).fit(prompted)

    def _trainer(self, config: Config, start: Model) -> Trainer:
        shared = self.workers, self.monitor, self.progress, self.catalogue
        return Trainer(config, start, self._loss(config), *shared)

    def _loss(self, config: Config) -> Loss:
        return self.loss or LOSSES[str(config.loss)]


def _with_new_classifier(model: Model, classifier: PixelClassifier) -> Model:
    """A decoder that was learned with an earlier classifier keeps that one, and so its masks."""
    for kind, fit in model.fits.items():
        if fit.decoder.classifier == LOOK:
            name = f"{LOOK}:{kind}"
            model = model.with_fit(
                kind, replace(fit, decoder=replace(fit.decoder, classifier=name))
            )
            model = replace(model, classifiers={**model.classifiers, name: model.classifiers[LOOK]})
    return model.with_classifier(classifier)


def _without_unused_classifiers(model: Model) -> Model:
    used = {fit.decoder.classifier for fit in model.fits.values()}
    kept = {
        name: each
        for name, each in model.classifiers.items()
        if name in used or not isinstance(each, PixelClassifier)
    }
    return replace(model, classifiers=kept)
