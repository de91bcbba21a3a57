"""An evaluation as one HTML page, with no script and nothing to fetch. See `page.html`."""

import math
from base64 import b64encode
from typing import Any

from segcli.batch.evaluation import Evaluation
from segcli.batch.thumbnails import FAULTS
from segcli.imaging import overlay
from segcli.imaging.classes import PALETTE
from segcli.report import scores

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def rendered(template: str, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("segcli.report", "")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.filters["base64"] = lambda data: b64encode(data).decode()
    return jinja.get_template(template).render(values)


def page_html(evaluation: Evaluation) -> str:
    rows, measure = evaluation.rows, evaluation.headline
    return rendered(
        "page.html",
        evaluation=evaluation,
        rows=rows,
        colours=[_COLOURS[place % len(_COLOURS)] for place in range(len(rows))],
        names=sorted(rows[0].per_image, key=lambda name: -rows[0].per_image[name][measure]),
        ticks=_ticks(100 * max(each[measure] for row in rows for each in row.per_image.values())),
        scores=scores,
        overlay=overlay,
        faults=FAULTS,
        palette=[tuple(colour) for colour in PALETTE.tolist()],
    )


def _ticks(top: float) -> list[float]:
    """Up to six round steps that reach `top`."""
    step = next(step for step in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20) if top <= 6 * step)
    return [step * n for n in range(max(math.ceil(top / step), 1) + 1)]
