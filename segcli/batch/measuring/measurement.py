"""The results of `measure`, from which its tables, its JSON and its page are made."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from segcli.batch.measuring.picture import Compared, Measured, Sized
from segcli.batch.objects import picture_rows
from segcli.errors import InputError
from segcli.estimation.objects import Objects, Pair
from segcli.estimation.survey import PERCENTILES, Quantity, Survey
from segcli.imaging.measures import Row, rows_of
from segcli.warnings import warn

PIXELS = "px"
Sampling = Literal["pictures", "tiles", None]


@dataclass(eq=False)
class Measurement:
    """What `segcli.measure` gives. Its public parts are `objects`, `pictures` and `summary`."""

    measured: Sequence[Measured] = field(repr=False)
    listed: Sequence[str] = ()
    """The classes that make objects, even if none was found."""
    reviewed: Collection[str] = field(default=(), repr=False)
    """The pictures whose masks are themselves a person's."""
    units: int = 0
    """How many pictures and tiles a sample is drawn from, with those that are known."""
    drawn: Sampling = None
    """What segcli drew at random, if it drew the sample."""

    def __post_init__(self) -> None:
        self.units = self.units or len(self.measured)
        by_axes = {each.axes: each.name for each in self.measured}
        if len(by_axes) > 1:
            raise InputError(
                f"{by_axes[3]} is a stack and {by_axes[2]} is flat, so their sizes do not add up; "
                "measure them separately"
            )
        if any(each.unit for each in self.measured):
            for each in (each for each in self.measured if not each.unit):
                warn(each.name, "has no pixel size, so all totals are in pixels; see --pixel-size")
        if self.hides_contacts:
            warn(
                "the checked masks",
                f"do not tell touching objects apart, so they correct only the {self.size_name}; "
                "number their objects, or use segcli edit --audit",
            )

    @cached_property
    def objects(self) -> list[Row]:
        """The rows of the table of objects."""
        tables = ((each.name, table) for each in self.measured for table in each.tables)
        return [{"name": name} | row for name, table in tables for row in rows_of(table)]

    @cached_property
    def pictures(self) -> list[Row]:
        """The rows of the table of pictures."""
        return picture_rows(((e.name, e.totals, e.review) for e in self.measured), self.classes)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The totals and percentiles with their intervals, as `--json` writes them."""

        def plain(quantities: dict[str, Quantity]) -> dict[str, Any]:
            return {
                name: {key: _rounded(value) for key, value in each._asdict().items()}
                for name, each in quantities.items()
            }

        survey = self.survey
        return {
            "pictures": len(self.measured),
            "checked": len(survey.sample),
            "known": len(survey.known),
            "unchecked": survey.unchecked,
            "drawn": self.drawn,
            "needed": survey.needed,
            "more_to_halve": survey.to_halve,
            "unit": self.unit,
            "touch_edge": self.on_edge,
            "unfamiliar": self.unfamiliar,
            "quantities": plain(self.quantities),
            "classes": {name: plain(each) for name, each in self.by_class.items()},
        }

    @property
    def axes(self) -> int:
        return self.measured[0].axes

    @property
    def size_name(self) -> str:
        return "area" if self.axes == 2 else "volume"

    @cached_property
    def unit(self) -> str:
        units = [each.unit for each in self.measured]
        return str(units[0]) if all(units) else PIXELS

    @cached_property
    def classes(self) -> list[str]:
        """There are none unless there are several to tell apart."""
        names = [*dict.fromkeys([*self.listed, *self.survey.predicted.labels.tolist()])]
        return names if len(names) > 1 else []

    @property
    def on_edge(self) -> int:
        tables = (table for each in self.measured for table in each.tables)
        return sum(int(table["touches_edge"].sum()) for table in tables)

    @property
    def unfamiliar(self) -> list[str]:
        return [each.name for each in self.measured if each.review.unfamiliar]

    @cached_property
    def checks(self) -> list[Compared]:
        return [check for each in self.measured for check in each.checks.values()]

    @property
    def hides_contacts(self) -> bool:
        """If so, the checks would "correct" the count to that of the connected components."""
        is_blind = not (self.drawn or any(each.is_told_apart for each in self.checks))
        return is_blind and any(each.hides_contacts for each in self.checks)

    @cached_property
    def survey(self) -> Survey:
        def pair(check: Compared) -> Pair:
            return Pair(self._joined(check.predicted), self._joined(check.true))

        own = {each.name: self._joined(each.objects) for each in self.measured}
        sample = [pair(each) for each in self.checks if each.is_sample]
        known = [pair(each) for each in self.checks if not each.is_sample]
        known += [Pair(each, each) for name, each in own.items() if name in self.reviewed]
        unchecked = self.units - len(sample) - len(known)
        return Survey(Objects.joined([*own.values()]), sample, known, unchecked, self.axes)

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        return self._quantities(self.survey)

    @cached_property
    def by_class(self) -> dict[str, dict[str, Quantity]]:
        return {name: self._quantities(self.survey.of_class(name)) for name in self.classes}

    def _quantities(self, survey: Survey) -> dict[str, Quantity]:
        found = {"count": survey.count(), self.size_name: survey.size()}
        found |= {f"d{each}": survey.percentile(each) for each in PERCENTILES}
        if self.hides_contacts:
            found |= {k: Quantity(e.predicted) for k, e in found.items() if k != self.size_name}
        return found

    def _joined(self, frames: Iterable[Sized]) -> Objects:
        return Objects.joined([each.in_unit(self.unit, self.axes) for each in frames])


def _rounded(value: float | None) -> float | None:
    """A whole number stays whole however large, and any other keeps seven digits."""
    if value is None:
        return None
    short = float(f"{value:.7g}")
    return round(value) if short.is_integer() else short
