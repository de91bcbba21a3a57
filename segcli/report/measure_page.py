"""A measurement as one HTML page to hand on, with nothing to fetch. See `measure.html`."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from segcli.estimation.objects import Objects, diameters
from segcli.report.page import rendered
from segcli.report.quantities import Findings

_PREDICTED, _CHECKED = "#0072b2", "#d55e00"
_BINS, _SHOWN_SHARE = 30, 99.5
_STYLE: Any = {
    "svg.hashsalt": "segcli",  # The same figures then give the same file.
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 7),
    "legend.frameon": False,
}


def measurement_html(findings: Findings) -> str:
    measurement = findings.measurement
    with matplotlib.rc_context(_STYLE):
        return rendered(
            "measure.html",
            findings=findings,
            histograms=[*_histograms(findings)],
            scatters=[*_scatters(findings)],
            checks=[each for each in measurement.checks if each.outlines],
            pictures=[each for each in measurement.measured if each.outlines],
        )


def _histograms(findings: Findings) -> Iterator[tuple[str, bytes]]:
    survey, label = findings.measurement.survey, f"Diameter ({findings.unit_of('d50')})"
    charts = {"All the masks": [survey.predicted]}
    if survey.sample:
        sides = [Objects.joined(side) for side in zip(*survey.sample, strict=True)]
        charts["The sample, before and after checking"] = sides
    for name in findings.measurement.classes:
        charts[f"The masks of the class {name}"] = [survey.predicted.of_class(name)]
    for caption, sets in charts.items():
        if any(len(each.sizes) for each in sets):
            yield caption, _histogram(sets, survey.axes, label)


def _histogram(sets: Sequence[Objects], dimensions: int, label: str) -> bytes:
    """The few largest objects go into the last bin, so that they do not squeeze the rest."""
    axes, widths = _axes(label, "Objects"), [diameters(each.sizes, dimensions) for each in sets]
    top = np.percentile(np.concatenate(widths), _SHOWN_SHARE, method="higher")
    edges = np.linspace(0, top, _BINS + 1)
    predicted, *checked = (
        np.histogram(np.minimum(own, top), edges, weights=each.shares)[0]
        for own, each in zip(widths, sets, strict=True)
    )
    axes.stairs(predicted, edges, fill=True, color=_PREDICTED, alpha=0.55, label="Masks")
    for counts in checked:
        axes.stairs(counts, edges, color=_CHECKED, linewidth=2, label="Checked")
        axes.legend()
    axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    return _svg(axes)


def _scatters(findings: Findings) -> Iterator[tuple[str, bytes]]:
    sample, size = findings.measurement.survey.sample, findings.measurement.size_name
    totals = {"count": "Count", "size": f"{size.capitalize()} ({findings.unit_of(size)})"}
    for total, caption in totals.items() if sample else ():
        axes = _axes("From the mask", "Checked")
        x, y = np.transpose([[getattr(side, total) for side in pair] for pair in sample])
        top = 1.05 * max(x.max(), y.max()) or 1
        axes.plot([0, top], [0, top], color="#9aa1ad", linewidth=1)
        axes.scatter(x, y, 24, _CHECKED, alpha=0.75, linewidths=0, clip_on=False, zorder=3)
        axes.set(xlim=(0, top), ylim=(0, top))
        axes.locator_params(nbins=5)  # More labels of seven digits would run together.
        yield caption, _svg(axes)


def _axes(across: str, up: str) -> Axes:
    axes: Axes = Figure((5.4, 3.4), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    return axes


def _svg(axes: Axes) -> bytes:
    file, figure = io.BytesIO(), axes.get_figure()
    assert isinstance(figure, Figure)
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return file.getvalue()
