"""What `train` shows: the weights, the certificate and held-out losses."""

import io
import json
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from segcli.appearance.framing import Framing
from segcli.model.cascade import Fit
from segcli.model.potts import class_cues
from segcli.prompts.kinds import NONE
from segcli.report.bounds import HOW_TO_CERTIFY, certificate_text, prompts_of, training_statement
from segcli.report.scores import rows_text
from segcli.training.deep.holdout import LEAST_PICTURES
from segcli.training.look.learned import LearnedLook
from segcli.training.methods import WARM_START
from segcli.training.recipe import Outcome
from segcli.training.scores import Row
from segcli.training.trainer import Trained

_WORTH_MORE = 0.1
"""A look that lost this share of its errors to more pictures is still learning."""


def summary_text(outcome: Outcome, crossed: Row | None, validation: Sequence[Row]) -> str:
    """The weights, then how good the model is and what to do about it, and last any bounds."""
    parts = [_cut_text(cut, outcome) for cut in outcome.cuts]
    if outcome.look and crossed and crossed.per_image:
        pictures = _count(crossed, "training picture")
        heading = f"Cross-validation on {pictures}, with 95% intervals. Lower is better."
        parts.append(f"{heading}\n\n{_rows_text([crossed])}{_advice(outcome.look, crossed)}\n")
    if validation:
        heading = f"Validation on {_count(validation[0], 'held-out picture')}, with 95% intervals."
        parts.append(f"{heading}\n\n{_rows_text(validation)}".rstrip() + "\n")
    is_certified = outcome.cuts[0].config.certify
    parts += map(certificate_text, outcome.cuts) if is_certified else [f"{HOW_TO_CERTIFY}\n"]
    return "\n".join(parts)


def summary_json(outcome: Outcome, crossed: Row | None, validation: Sequence[Row]) -> str:
    def rows(each: Sequence[Row]) -> dict[str, Any] | None:
        return {"rows": [row.document() | {"prompt": row.name} for row in each]} if each else None

    last = outcome.cuts[-1]
    document = {
        "certificate": last.fit.record["certificate"],
        "statement": training_statement(last) if last.certificate else None,
        "validation": rows(validation),
        "cross_validation": rows([crossed] if crossed and crossed.per_image else []),
        "gain": gain.share if (gain := outcome.look and outcome.look.gain) else None,
    }
    return json.dumps(document, indent=1) + "\n"


def _cut_text(cut: Trained, outcome: Outcome) -> str:
    config = cut.config
    console = Console(
        file=io.StringIO(), width=120, markup=False, emoji=False, highlight=False, record=True
    )
    prompts = prompts_of(cut)
    console.print(f"{config.features} features, {prompts}, {config.method}, {config.loss} loss")
    if config.warm_start:
        console.print(f"It began at the weights of a structured SVM ({WARM_START}).")
    if outcome.look and cut.kind == NONE:
        console.print(_framing(outcome.look.look.framing))
    elif outcome.look and not cut.fit.cascade.has_look:
        console.print("The look was not shown to help under this prompt, so it is left out here.")
    console.print("", _weights(cut.fit, outcome.model.classes))
    return console.export_text()


def _framing(framing: Framing) -> str:
    if framing.pixels:
        return (
            f"The look sees photos: each is resized to {framing.pixels:,} pixels, and place counts."
        )
    return f"The look sees fields of view, at {framing.zoom:.0%} of their size."


def _count(row: Row, noun: str) -> str:
    return f"{len(row.per_image)} {noun}{'s' * (len(row.per_image) != 1)}"


def _rows_text(rows: Sequence[Row]) -> str:
    measures = (measure for row in rows for measure in row.measures if measure != "undecided")
    return rows_text(rows, [*dict.fromkeys(measures)], "Prompt")


def _advice(learned: LearnedLook, crossed: Row) -> str:
    if learned.in_blocks:
        least = LEAST_PICTURES if learned.curve else 4
        return (
            "With so few pictures, only parts of each were held out, which flatters the model.\n"
            f"Label more: at least {least}, and unlike these."
        )
    losses = {name: scores["pascal"] for name, scores in crossed.per_image.items()}
    worst = ", ".join(sorted(losses, key=lambda name: -losses[name])[:3])
    lines = [f"The worst are {worst}."]
    if all(each.is_stroked for each in learned.surveys):
        lines.append("Only labelled pixels count, and strokes seldom lie where mistakes are made.")
    if learned.curve:
        lines.append(
            "These were scored halfway through training, before the network saw them, so the "
            "finished one should do better.\nTo measure that one, use --validate."
        )
    elif learned.gain is None:
        lines.append("Train without --quick to hear whether more labels would help.")
    else:
        share, pictures = learned.gain
        lines.append(
            f"Going from {pictures:.0f} to {3 * pictures:.0f} pictures removed "
            f"{max(share, 0):.0%} of the look's errors."
        )
        lines.append(
            "To do better, label more pictures like the worst."
            if share >= _WORTH_MORE
            else "So to label more of the same would help little."
        )
    return "\n".join(lines)


def _weights(fit: Fit, classes: Sequence[str]) -> Table:
    stages = fit.cascade.stages
    columns = [fit.weights_by_cue(index) for index in range(len(stages))]
    table = Table("cue", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number in range(1, len(stages) + 1):
        table.add_column(f"stage {number}" if len(stages) > 1 else "weight", justify="right")
    cues = [cue for s in stages for cue in s.unaries] + [cue for s in stages for cue in s.edges]
    biases = zip(
        class_cues(len(classes) or 2)[1:], classes or ("background", "object"), strict=True
    )
    titles = {cue: f"bias for {name}" for cue, name in biases}
    for name in dict.fromkeys(cues):
        table.add_row(
            titles.get(name, name),
            *(f"{each[name]:.3f}" if name in each else "" for each in columns),
        )
    return table
