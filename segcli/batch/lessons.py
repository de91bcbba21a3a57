"""The editor's strokes that teach, and colouring pictures by them with the live classifier."""

import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from segcli.classifiers.perceptrons import Layers
from segcli.decoders.segmentation import Segmentation
from segcli.errors import InputError
from segcli.imaging.view import View
from segcli.io.datasets.example import FileExample
from segcli.io.datasets.layout import Layout, flat_view
from segcli.io.edits import History
from segcli.plan.plan import Plan
from segcli.prompts.drawing import Drawing, Part, Step
from segcli.training.classifier import live

_KEPT_SAMPLES = 300


@dataclass(frozen=True)
class Place:
    """One part of one picture."""

    image: Path
    part: Part
    example: FileExample = field(compare=False)
    layout: Layout | None = field(compare=False)
    opened: View | None = field(default=None, compare=False)

    def view(self) -> View:
        return self.opened or flat_view(self.example, self.layout, self.part)


@dataclass(frozen=True)
class Lesson:
    """The strokes that teach in one place."""

    place: Place
    steps: tuple[Step, ...]
    drawing: Drawing = field(compare=False)

    @property
    def digest(self) -> str:
        """It is the same for the drawing of a preview, since it leaves out the coordinates."""
        strokes = [(e.edit.label, len(e.edit.points), len(e.erasers)) for e in self.steps]
        return (
            f"{zlib.crc32(ascii((self.place.image.name, *self.place.part, strokes)).encode()):08x}"
        )


def lessons_on(example: FileExample, history: History) -> list[Lesson]:
    layout = Layout.of(example, history)
    return [
        Lesson(Place(example.image, part, example, layout), drawing.lessons, drawing)
        for part, drawing in history.drawings().items()
        if drawing.lessons
    ]


class LiveClassifier:
    """It keeps each lesson's pixels, so that a new stroke costs only a fit."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._plans: dict[tuple[Path, Part], Plan] = {}
        self._samples: dict[object, live.Sample] = {}
        self._filters = lru_cache(2)(live.filters_of)
        self._fitted = lru_cache(1)(self._fit)  # One fit colours any number of pictures.

    def colouring(
        self, place: Place, lessons: Sequence[Lesson], classes: int
    ) -> Segmentation | None:
        """Learn from the lessons on pictures with the channels of this one, and colour it."""
        with self._turn:
            view = place.view()
            ordered = tuple(sorted(lessons, key=lambda each: (each.place.image, each.place.part)))
            if not (plan := self._plan_for(view, ordered)):
                return None
            layers = self._fitted(plan, ordered, classes)
            return layers and live.classified(layers, self._filters(view, plan), view)

    def _fit(self, plan: Plan, lessons: tuple[Lesson, ...], classes: int) -> Layers | None:
        samples = []
        for lesson in lessons:
            with suppress(InputError):
                samples.append(self._sample(lesson, plan))
        return live.fit(samples, classes) if samples else None

    def _plan_for(self, view: View, lessons: Sequence[Lesson]) -> Plan | None:
        """The first picture sets the levels, so that a later one outdates no sample."""
        for place in (each.place for each in lessons):
            with suppress(InputError):
                if (key := (place.image, place.part)) not in self._plans:
                    self._plans[key] = live.plan_for(place.view())
                self._plans[key].seen(view)
                self._plans[key].resampling(view.image.geometry)
                return self._plans[key]
        return None

    def _sample(self, lesson: Lesson, plan: Plan) -> live.Sample:
        key = plan, lesson.place.image, lesson.place.part, lesson.steps
        if key not in self._samples:
            filtered = self._filters(lesson.place.view(), plan)
            self._samples[key] = live.sample_of(filtered, lesson.drawing)
        self._samples[key] = sample = self._samples.pop(key)
        if len(self._samples) > _KEPT_SAMPLES:
            del self._samples[next(iter(self._samples))]
        return sample
