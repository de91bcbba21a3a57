"""What the models say of one part of a picture: the trained one, and the live classifier."""

from dataclasses import dataclass, field
from functools import cached_property

from segcli.batch.lessons import Lesson, Place
from segcli.decoders.segmentation import Segmentation
from segcli.editor.folder.saving import flat
from segcli.editor.suggester import Suggester
from segcli.editor.teacher import Teacher
from segcli.errors import InputError
from segcli.imaging.labels import Labels
from segcli.prompts.drawing import Drawing
from segcli.warnings import warn


@dataclass(eq=False)
class Advice:
    place: Place
    suggester: Suggester | None
    teacher: Teacher
    others: tuple[Lesson, ...]
    """The lessons in all other places."""
    _last: dict[object, Segmentation | None] = field(default_factory=dict)

    @cached_property
    def prediction(self) -> Segmentation | None:
        """A picture that the model refuses is just the kind that a person should label."""
        if self.suggester is None:
            return None
        try:
            return self.suggester.suggest(self.place)
        except InputError as error:
            warn(self.place.example, f"gets no suggestion, since {error}")
            return None

    def suggestion(self) -> Labels | None:
        """The trained model's, or else the live classifier's."""
        found = self.prediction or self.taught(None)
        return found and flat(found)

    def colouring(self, drawing: Drawing) -> Labels | None:
        found = self.taught(drawing)
        return found and flat(found)

    def taught(self, drawing: Drawing | None) -> Segmentation | None:
        """The trained model answers for the lessons that it has learned."""
        own = [Lesson(self.place, drawing.lessons, drawing)] if drawing and drawing.lessons else []
        is_learned = own and self.suggester and own[0].digest in self.suggester.lessons
        if is_learned and self.prediction:
            return self.prediction
        if (key := own[0].steps if own else ()) not in (last := self._last):
            count = self.place.example.classes.count
            self._last = last = {
                key: self.teacher.classifier.colouring(self.place, [*self.others, *own], count)
            }
        return last[key]
