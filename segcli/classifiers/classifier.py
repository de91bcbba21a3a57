"""What every classifier offers, and the maps that it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from segcli.arrays import Floats, Picture, Shape, Window
from segcli.imaging.view import View
from segcli.prompts.prompt import Prompt


@dataclass(frozen=True, eq=False)
class Maps:
    """What a classifier makes of one picture. They are computed by window, which bounds memory."""

    shape: Shape
    """The working size, which the windows of `colours` and `logits` lie in."""
    colours: Callable[[Window], Picture]
    """The picture, in the levels of the whole training set."""
    logits: Callable[[Window], Floats]
    """(classes, ...) log-probabilities. A stack's windows have three axes."""
    object_logits: Callable[[Window], Floats]
    """(height, width) log-odds of every class but the first, at the picture's own size."""
    values: NDArray[Any]
    """The picture's own (..., channels) values, at the working size."""
    classes: tuple[str, ...] = ()
    is_substitute: bool = False
    """Whether a rougher classifier answered, as for a wide field when the plan is for photos."""
    zones: Callable[[Window], Floats] | None = None
    """(zones, height, width) probabilities, if the classifier tells objects apart."""
    object_area: float = 0.0
    """With zones, the usual area of an object at the working size."""
    thickness: float | None = None
    """How many working pixels apart a stack's slices lie, if they are known to be related."""
    halved: "Maps | None" = None
    """The same at half the size, if the classifier works there and only enlarges its answer."""

    @classmethod
    def of_object(cls, view: View, object_logits: Callable[[Window], Floats]) -> Self:
        """The maps of a classifier that knows one object, and works at the picture's size."""

        def logits(window: Window) -> Floats:
            return -np.logaddexp(0, np.multiply.outer([1, -1], object_logits(window)))

        return cls(view.shape, view.picture.__getitem__, logits, object_logits, view.picture)


class Classifier(Protocol):
    """A classifier is a dataclass. A model file holds its fields, which may include arrays."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def checkpoint(self) -> str | None:
        """The network that it runs, if any: a name on the Hugging Face hub, or a folder."""

    def prepare(self) -> None:
        """Load what it needs, so that a batch fails once and not for each picture."""

    def maps(self, view: View, prompt: Prompt) -> Maps:
        """What no prompt changes should be `cached` on the view."""
