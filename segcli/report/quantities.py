"""A measurement in words and figures: the terminal's table, the JSON, and the page's text."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from segcli.batch.measuring.measurement import Measurement
from segcli.estimation.regression import LEAST_SAMPLE
from segcli.estimation.survey import Quantity
from segcli.report.bounds import wrapped
from segcli.report.scores import text_table
from segcli.warnings import how_many, some

_USUAL_SAMPLE = 30
_TITLES = {"d10": "Diameter, 10th percentile", "d90": "Diameter, 90th percentile"}
_TITLES |= {"d50": "Median diameter"}


class Line(NamedTuple):
    """One quantity, as text. What is not known is empty."""

    title: str
    predicted: str
    estimate: str
    interval: str
    bias: str
    """How far the masks lie from the estimate."""


@dataclass(frozen=True)
class Findings:
    measurement: Measurement
    data: Path | None
    """The data folder, which an audit needs."""
    warnings: Sequence[str]
    failures: Sequence[str]

    def json(self) -> str:
        more = {"warnings": self.warnings, "failures": self.failures}
        return json.dumps(self.measurement.summary | more, indent=1, allow_nan=False) + "\n"

    def text(self) -> str:
        columns = [
            "From the masks",
            *["Estimate", "95% interval", "Masks' bias"] * self.is_corrected,
        ]
        tables = (
            text_table(heading, columns, [(e.title, [*e[1 : len(columns) + 1]]) for e in lines])
            for heading, lines in self.tables()
        )
        return "".join([f"{self.caption()}\n\n", *tables, wrapped(self.notes()), "\n"])

    @property
    def is_corrected(self) -> bool:
        return not self.measurement.survey.needed

    @property
    def noun(self) -> str:
        return "tile" if self.measurement.drawn == "tiles" else "picture"

    def tables(self) -> Iterator[tuple[str, list[Line]]]:
        by_class = self.measurement.by_class
        first = "All classes" if by_class else "Quantity"
        for heading, quantities in [(first, self.measurement.quantities), *by_class.items()]:
            yield heading, [self._line(*each) for each in quantities.items()]

    def unit_of(self, name: str) -> str:
        unit, axes = self.measurement.unit.replace("um", "µm"), self.measurement.axes
        if name == self.measurement.size_name:
            return ("px" if axes == 2 else "voxels") if unit == "px" else unit + "²³"[axes - 2]
        return "" if name == "count" else unit

    def caption(self) -> str:
        survey, count = self.measurement.survey, len(self.measurement.measured)
        parts = [how_many(count, "picture")]
        parts[0] += f" in {self.measurement.units:,} tiles" * (self.noun == "tile")
        parts += [f"{len(survey.sample):,} checked as a random sample"] * bool(survey.sample)
        parts += [f"{len(survey.known):,} known otherwise"] * bool(survey.known)
        return ", ".join(parts) + "."

    def notes(self, with_commands: bool = True) -> Iterator[str]:
        """What a reader must know of the figures, and what would improve them."""
        measurement = self.measurement
        yield from self._sampling()
        if with_commands and (size := self._next_audit()):
            folder = quote(str(self.data)) if self.data else "DATA"
            yield f"For a sample of {size}, run: segcli edit {folder} --audit {size}"
        tables = measurement.quantities, *measurement.by_class.values()
        is_open = (e.predicted and e.low is None for table in tables for e in table.values())
        if self.is_corrected and not measurement.hides_contacts and any(is_open):
            yield "The sample holds too few objects to bound every percentile."
        if count := measurement.on_edge:
            yield (
                f"{how_many(count, 'object')} at a picture's edge: each counts as one, at the size "
                "that is seen."
            )
        if names := measurement.unfamiliar:
            yield f"Unlike the training pictures, so look at their masks: {some(names)}."
        if self.failures:
            yield f"The totals leave out {how_many(len(self.failures), 'picture')} that failed."

    def method(self) -> str:
        """A paragraph for a report."""
        measurement, survey = self.measurement, self.measurement.survey
        shape = "disc of the same area" if measurement.axes == 2 else "ball of the same volume"
        text = (
            f"Objects were counted and measured in the masks of "
            f"{how_many(len(measurement.measured), 'picture')} with segcli {version('segcli')}. "
            f"An object's diameter is that of a {shape}. Objects that reach a picture's edge "
            "count as one each, at their visible size."
        )
        if survey.needed:
            return f"{text} The masks' bias was not estimated, so the figures are uncorrected."
        if not survey.unchecked:
            return f"{text} Every mask was checked, so there is no sampling error."
        how = "drawn at random by segcli" if measurement.drawn else "taken to be a random sample"
        size = len(survey.sample)
        text += (
            f" The masks of {size:,} of the {size + survey.unchecked:,} "
            f"{'other ' * bool(survey.known)}{self.noun}s, {how}, were checked and corrected."
        )
        text += (
            f" The true masks of {len(survey.known):,} more were counted as they are, outside the "
            "sample."
        ) * bool(survey.known)
        text += " An object in several tiles counts in each by its share." * (self.noun == "tile")
        return text + (
            " Totals are regression estimates, with the masks' values as the auxiliary variable "
            "(Cochran, Sampling Techniques, 1977). Their 95% intervals come from a studentised "
            f"bootstrap over {self.noun}s, with a finite-population correction, and those of "
            "percentiles from inverting such intervals. The intervals allow for sampling, but not "
            "for errors in the checked masks, nor for how these pictures were chosen."
        )

    def _sampling(self) -> Iterator[str]:
        survey, noun = self.measurement.survey, self.noun
        size = len(survey.sample)
        if survey.needed:
            least = min(LEAST_SAMPLE, size + survey.unchecked)
            yield "The figures are uncorrected, and the masks may be biased."
            lack = f": {survey.needed} more" * bool(size)
            sample = how_many(least, f"checked {noun}")
            yield f"An interval needs a random sample of {sample}{lack}."
        elif more := survey.to_halve:
            yield f"Checking about {how_many(more, f'more {noun}')} would halve the intervals."
            if not self.measurement.drawn:
                yield "The intervals hold only if the checked pictures were drawn at random."
        else:
            yield "Every mask was checked, so there is no sampling error."

    def _next_audit(self) -> int | None:
        """The size to suggest, unless the user has a sample of their own."""
        survey, size = self.measurement.survey, len(self.measurement.survey.sample)
        if self.measurement.axes == 3 or (size and not self.measurement.drawn):
            return None
        if survey.needed:
            return _USUAL_SAMPLE
        return survey.to_halve and size + survey.to_halve

    def _line(self, name: str, quantity: Quantity) -> Line:
        predicted, estimate, low, high = quantity
        title, unit = _TITLES.get(name, name.capitalize()), self.unit_of(name)
        own = "none" if predicted is None else number(predicted, is_whole=name == "count")
        title += f" ({unit})" * bool(unit)
        if estimate is not None and low == high:
            return Line(title, own, number(estimate, name == "count"), "exact", _bias(quantity))
        if estimate is None or low is None or high is None:
            return Line(title, own, "", "", "")
        # The bounds are rounded outwards, so that rounding never narrows an interval.
        ways = (estimate, round), (low, math.floor), (high, math.ceil)
        middle, start, end = (number(e, name == "count", high - low, how) for e, how in ways)
        return Line(title, own, middle, f"{start} to {end}", _bias(quantity))


def _bias(quantity: Quantity) -> str:
    predicted, estimate, *_ = quantity
    return f"{predicted / estimate - 1:+.1%}" if estimate and predicted is not None else ""


def number(
    value: float, is_whole: bool = False, width: float = 0, how: Callable[[float], int] = round
) -> str:
    """With four digits or, within an interval of this `width`, those that mean something."""
    if value == 0:
        return "0"
    places = 3 - math.floor(math.log10(abs(value)))
    places = 1 - math.floor(math.log10(width)) if width else max(places, 0)
    places = min(places, 0 if is_whole else 12)
    return f"{how(value * 10**places) / 10**places:,.{max(places, 0)}f}"
