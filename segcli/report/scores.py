"""An evaluation as a table for the terminal, as JSON and as CSV."""

import io
import json
from collections.abc import Iterable, Sequence

from segcli.batch.evaluation import Evaluation
from segcli.metrics.losses import OBJECT_LOSSES
from segcli.metrics.objects import MEANS, TOTALS
from segcli.report.bounds import eval_statement, wrapped
from segcli.report.spreadsheet import csv_of
from segcli.training.guarantee import Guarantee
from segcli.training.scores import CLICKS, Row, Scores

ON_THE_SAMPLE = "These pictures are the bundled synthetic sample."
OBJECTS_NOTE = (
    "For accuracy and F1, higher is better; @0.5 matches objects whose IoU is over 0.5.",
    "A negative bias means too few objects. Found, true and the mistakes are totals.",
)
_TITLES = {
    "accuracy": "Object accuracy %",
    "accuracy_50": "Accuracy@0.5 %",
    "f1_50": "F1@0.5 %",
    "count_error": "Count error %",
    "count_bias": "Count bias %",
    **{total: total.capitalize() for total in TOTALS},
    "objects": "Object loss %",
    "count": "Count loss %",
    "grabcut": "GrabCut %",
    "pascal": "PASCAL %",
    "boundary": "Boundary %",
    "brier": "Brier %",
    "undecided": "Undecided %",
    "clicks_85": "Clicks to 85%",
    "clicks_90": "Clicks to 90%",
}


def title(measure: str) -> str:
    return _TITLES.get(measure, f"{measure} %")


def shown(measure: str, value: float) -> str:
    return f"{value if measure in CLICKS else 100 * value:.2f}"


def cell(row: Row, measure: str) -> tuple[str, str]:
    """The mean, and its interval if it has one."""
    if measure not in next(iter(row.per_image.values())):
        return "-", ""
    if measure in TOTALS:
        return str(row.objects[measure]), ""
    ends = ", ".join(shown(measure, each) for each in row.interval(measure) or ())
    return shown(measure, row.mean(measure)), ends and f"[{ends}]"


def columns(rows: Sequence[Row]) -> list[str]:
    """The losses. Only relaxed models leave pixels undecided, so that one is often dropped."""
    measures = dict.fromkeys(measure for row in rows for measure in row.measures)
    if not any(each["undecided"] for row in rows for each in row.per_image.values()):
        del measures["undecided"]
    return [*measures]


def tables(rows: Sequence[Row]) -> list[tuple[Sequence[Row], Sequence[str]]]:
    """The rows and columns of each table. Objects come first, as figures in place of losses."""
    losses = rows, [each for each in columns(rows) if each not in OBJECT_LOSSES]
    counted = [row for row in rows if row.has_objects]
    return [(counted, MEANS), (counted, TOTALS), losses] if counted else [losses]


def objects_line(scores: Scores) -> str:
    """One picture's figures, for a caption."""
    mistakes = (f"{scores[each]:.0f} {each}" for each in TOTALS[2:] if scores[each])
    return ", ".join(
        [f"accuracy {scores['accuracy']:.1%}", f"{scores['found']:.0f} found", *mistakes]
    )


def counted(row: Row, noun: str) -> str:
    """A phrase that says how many different pictures the row rests on."""
    copies = f" ({len(row.results)} with their copies, which count once)" if row.copies else ""
    return f"{row.count} {noun}{'s' * (row.count != 1)}{copies}"


def with_intervals(rows: Sequence[Row]) -> str:
    """The end of a sentence that introduces their means."""
    has_any = any(row.interval(measure) for row in rows for measure in row.measures)
    return ", with 95% intervals" if has_any else ""


def lower_is_better(row: Row) -> str:
    return "For errors and losses, lower is better." if row.has_objects else "Lower is better."


def caption(evaluation: Evaluation) -> list[str]:
    rows, mixed = evaluation.rows, evaluation.mixed
    convention = "ignored" if mixed == "ignore" else f"counted as {mixed}"
    pixels = "void pixels ignored" if rows[0].classes else f"mixed pixels {convention}"
    lines = [
        f"{counted(rows[0], 'image')}; prompt: {evaluation.prompt}; {pixels}.",
        f"Means{with_intervals(rows)}. {lower_is_better(rows[0])}",
        *OBJECTS_NOTE * rows[0].has_objects,
    ]
    if rows[0].classes:
        lines.append("IoU is over all the images' pixels. Higher is better.")
    for row in (each for each in rows if each.trained_on):
        lines.append(f"No validation: {row.name} was trained on {len(row.trained_on)} of them.")
    return lines


def iou_cells(rows: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """The name of each class, and then of their mean, with its IoU in each row."""
    lines = [(name, [row.ious[name] for row in rows]) for name in rows[0].classes]
    lines += [("Mean", [row.mean_iou for row in rows])] * bool(lines)
    return [(name, ["-" if v is None else shown("iou", v) for v in ious]) for name, ious in lines]


def bound_cells(rows: Sequence[Row], guarantee: Guarantee) -> list[tuple[str, dict[str, str]]]:
    """A line for each row and loss, which holds the row's name and the cells by their column."""
    lines = []
    for row in rows:
        for loss, each in guarantee.bounds(row).items():
            cells = {
                "Loss": title(loss).removesuffix(" %"),
                "Mean %": shown(loss, each.mean),
                "Bound %": shown(loss, each.bound),
                **({"If picked %": shown(loss, each.if_picked)} if len(rows) > 1 else {}),
                "More pictures to halve the margin": str(each.more_pictures or "-"),
            }
            lines.append((row.name, cells))
    return lines


def table_text(evaluation: Evaluation) -> str:
    text = rows_text(evaluation.rows) + "\n".join(caption(evaluation)) + "\n"
    if guarantee := evaluation.guarantee:
        lines = bound_cells(evaluation.rows, guarantee)
        table = text_table(
            "Model", lines[0][1], [(name, [*cells.values()]) for name, cells in lines]
        )
        text += f"\n{table}{wrapped(eval_statement(guarantee))}\n"
    return text


def rows_text(rows: Sequence[Row], heading: str = "Model") -> str:
    """The rows' `tables` and, if they have classes, another of each class's IoU."""
    text = ""
    for own, measures in tables(rows):
        lines = [(row.name, [" ".join(cell(row, e)).strip() for e in measures]) for row in own]
        text += text_table(heading, map(title, measures), lines)
    if named := [row for row in rows if row.classes]:
        text += text_table("IoU %", (row.name for row in named), iou_cells(named))
    return text


def text_table(heading: str, columns: Iterable[str], lines: Iterable[tuple[str, list[str]]]) -> str:
    """The table is as wide as it needs to be, since squeezing it would cut its numbers short."""
    from rich.console import Console
    from rich.table import Table

    table = Table(heading, box=None, pad_edge=False, padding=(0, 0, 0, 3))
    for column in columns:
        table.add_column(column, justify="right")
    for name, cells in lines:
        table.add_row(name, *cells)
    text = io.StringIO()
    Console(file=text, width=10_000, markup=False, emoji=False, color_system=None).print(table)
    return text.getvalue() + "\n"


def json_text(evaluation: Evaluation) -> str:
    guarantee = evaluation.guarantee
    document = {
        "prompt": evaluation.prompt,
        "mixed": evaluation.mixed,
        "rows": [*map(guarantee.document if guarantee else Row.document, evaluation.rows)],
        "failures": evaluation.failures,
        "warnings": evaluation.warnings,
        **({"statement": eval_statement(guarantee)} if guarantee else {}),
    }
    return json.dumps(document, indent=1) + "\n"


def csv_text(evaluation: Evaluation) -> str:
    """A line for each row and picture, in fractions."""
    measures = [*(MEANS + TOTALS) * evaluation.has_objects, *columns(evaluation.rows)]
    lines: list[Sequence[object]] = []
    for row in evaluation.rows:
        trained_on = set(row.trained_on)
        for image, scores in row.per_image.items():
            values = (scores.get(measure, "") for measure in measures)
            standing = row.copies.get(image, ""), int(image in trained_on)
            lines.append([row.name, image, *values, evaluation.prompt, evaluation.mixed, *standing])
    header = ["name", "image", *measures, "prompt", "mixed", "copy_of", "trained_on"]
    return csv_of([header, *lines])
