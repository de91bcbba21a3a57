"""What `train` shows: the weights, the certificate and held-out losses."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from segcli.classifiers.auto_context import AutoContext
from segcli.model.fit import Fit
from segcli.plan.plan import Plan
from segcli.prompts.kinds import NONE
from segcli.report.bounds import (
    HOW_TO_CERTIFY,
    certificate_text,
    prompts_of,
    training_statement,
    wrapped,
)
from segcli.report.scores import OBJECTS_NOTE, counted, lower_is_better, rows_text, with_intervals
from segcli.training.classifier.deep.learner import LEAST_PICTURES
from segcli.training.classifier.learned import Gain, LearnedClassifier
from segcli.training.recipe import Outcome
from segcli.training.scores import Row
from segcli.training.trainer import Trained

_WORTH_MORE = 0.1
"""If more pictures removed this share of a classifier's errors, it is still learning."""


@dataclass(frozen=True)
class Summary:
    """What the reports of one run are made from."""

    outcome: Outcome
    validation: Sequence[Row]
    has_predictions: bool
    """Whether unreviewed predictions taught it. Errors on those mean nothing."""
    warnings: Sequence[str]
    failures: Sequence[str]

    @property
    def crossed(self) -> Row | None:
        return self.outcome.cross_validation

    @property
    def gain(self) -> Gain | None:
        look = self.outcome.learned
        return look.gain if look and not self.has_predictions else None


def summary_text(summary: Summary) -> str:
    """The weights, then how good the model is and what to do about it, and last any bounds."""
    outcome, crossed, validation = summary.outcome, summary.crossed, summary.validation
    parts = [_cut_text(cut, outcome) for cut in outcome.decoders]
    if outcome.learned and crossed:
        pictures = f"{counted(crossed, 'training picture')}{with_intervals([crossed])}"
        advice = wrapped([*_caveats(summary), *_advice(summary, outcome.learned, crossed)])
        heading = f"Cross-validation on {pictures}. {lower_is_better(crossed)}"
        parts.append(f"{heading}\n\n{_rows_text([crossed])}{advice}\n")
    if validation:
        pictures = f"{counted(validation[0], 'held-out picture')}{with_intervals(validation)}"
        parts.append(f"Validation on {pictures}.\n\n{_rows_text(validation)}".rstrip() + "\n")
    is_certified = outcome.decoders[0].config.certify
    parts += map(certificate_text, outcome.decoders) if is_certified else [f"{HOW_TO_CERTIFY}\n"]
    return "\n".join(parts)


def summary_json(summary: Summary) -> str:
    def rows(each: Sequence[Row]) -> dict[str, Any] | None:
        return {"rows": [row.document() | {"prompt": row.name} for row in each]} if each else None

    last = summary.outcome.decoders[-1]
    document = {
        "certificate": last.fit.record["certificate"],
        "statement": training_statement(last) if last.certificate else None,
        "validation": rows(summary.validation),
        "cross_validation": rows([summary.crossed] if summary.crossed else []),
        "features": summary.outcome.model.features,
        "choice": summary.outcome.learned.choice if summary.outcome.learned else None,
        "gain": summary.gain.share if summary.gain else None,
        "failures": summary.failures,
        "warnings": [*_caveats(summary), *summary.warnings],
    }
    return json.dumps(document, indent=1) + "\n"


def _cut_text(cut: Trained, outcome: Outcome) -> str:
    config = cut.config
    console = Console(
        file=io.StringIO(), width=120, markup=False, emoji=False, highlight=False, record=True
    )
    prompts = prompts_of(cut)
    console.print(f"{config.features} features, {prompts}, {config.method}, {config.loss} loss")
    if cut.kind == NONE and config.decoder not in ("potts", "merge-tree"):
        console.print(f"Its decoder is {config.decoder}.")
    if outcome.learned and cut.kind == NONE:
        if reason := outcome.learned.choice:
            console.print(f"Chose {config.features} features: {reason}.", soft_wrap=True)
        console.print(_framing(plan := outcome.learned.classifier.plan))
        if outcome.learned.classifier.is_halved:
            console.print("It answers for cells of 2 × 2 pixels, and interpolates between them.")
        console.print(_levels(plan))
        if plan.objects:
            console.print(
                f"It separates objects, of about {plan.objects:,.0f} pixels at that size."
            )
    elif outcome.learned and not cut.fit.decoder.uses_pixel_classifier:
        console.print("The look was not shown to help under this prompt, so it is left out here.")
    console.print("", _weights(cut.fit, outcome.model.classes))
    return console.export_text()


def _framing(plan: Plan) -> str:
    if plan.pixels:
        return (
            f"The look sees photos, resized to {plan.pixels:,} pixels, and where each pixel lies."
        )
    resampled = ", and resamples other pixel sizes" * bool(plan.pixel_size)
    if plan.thickness:
        placed = "\nWhere a voxel lies counts too." * bool(plan.frame)
        return f"The look sees stacks in 3-D, at {plan.zoom:.0%} of their size{resampled}.{placed}"
    what = "fields of view" if plan.references else "stacks slice by slice"
    return f"The look sees {what}, at {plan.zoom:.0%} of their size{resampled}."


def _levels(plan: Plan) -> str:
    count = max(plan.channels or [3])
    what = f"{count} channel{'s' * (count > 1)}"
    if plan.chosen:
        what = (
            f"channel{'s' * (len(plan.chosen) > 1)} {', '.join(map(str, plan.chosen))} of {count}"
        )
    is_own = plan.least_clarity or plan.least_contrast
    how = "each picture by its own statistics" if is_own else "one scale for the whole set"
    return f"It learns from {what}. Normalisation: {how}."


def _rows_text(rows: Sequence[Row]) -> str:
    note = "\n".join(OBJECTS_NOTE) + "\n\n"
    return rows_text(rows, "Prompt") + note * any(row.has_objects for row in rows)


def _caveats(summary: Summary) -> list[str]:
    """What qualifies the cross-validation."""
    learned, lines = summary.outcome.learned, []
    if not (learned and summary.crossed):
        return []
    if learned.in_blocks:
        lines.append(
            "With so few pictures, only parts of each were held out, which flatters the model."
        )
    separates = learned.classifier.plan.objects
    if learned.has_strokes and separates:
        lines.append("Only labelled pixels count, so what is found elsewhere is not scored.")
    elif learned.has_strokes:
        lines.append("Only labelled pixels count, and strokes seldom lie where mistakes are made.")
    if isinstance(learned.classifier, AutoContext):
        lines.append(
            "Each picture was scored by a look that had learned from half of the labels, so the "
            "finished one should do better. To measure that one, use --validate."
        )
    if learned.curve:
        lines.append(
            "The cross-validation scored the network halfway through training, before it saw those "
            "labels, so the finished one should do better. To measure that one, use --validate."
        )
    return lines


def _advice(summary: Summary, learned: LearnedClassifier, crossed: Row) -> list[str]:
    if learned.in_blocks:
        return [f"Label more: at least {LEAST_PICTURES if learned.curve else 4}, and unlike these."]
    headline = "objects" if crossed.has_objects else "pascal"
    losses = {name: scores[headline] for name, scores in crossed.per_image.items()}
    worst = ", ".join(sorted(losses, key=lambda name: -losses[name])[:3])
    lines = [f"The worst are {worst}."]
    if summary.gain:
        share, pictures = summary.gain
        lines.append(
            f"Going from {pictures:.0f} to {3 * pictures:.0f} pictures removed "
            f"{max(share, 0):.0%} of the look's errors."
        )
        lines.append(
            "To do better, label more pictures like the worst."
            if share >= _WORTH_MORE
            else "So to label more of the same would help little."
        )
    elif not (learned.curve or summary.has_predictions or learned.classifier.plan.objects):
        lines.append("Train without --quick to hear whether more labels would help.")
    return lines


def _weights(fit: Fit, classes: Sequence[str]) -> Table:
    stages = fit.decoder.stages
    columns = [fit.weights_by_cue(index) for index in range(len(stages))]
    table = Table("cue", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number in range(1, len(stages) + 1):
        table.add_column(f"stage {number}" if len(stages) > 1 else "weight", justify="right")
    cues = [cue for s in stages for cue in s.unaries] + [cue for s in stages for cue in s.edges]
    titles = {
        f"bias_{number}": f"bias for {name}"
        for number, name in enumerate(classes or ("background", "object"))
    }
    for name in dict.fromkeys(cues):
        table.add_row(
            titles.get(name, name),
            *(f"{each[name]:.3f}" if name in each else "" for each in columns),
        )
    return table
