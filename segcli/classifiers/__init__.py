"""Classifiers, which give each pixel its odds: their protocol, and their names in model files."""

from typing import Any, ClassVar, Protocol

from segcli.arrays import Floats, Window
from segcli.classifiers.deep import DeepClassifier
from segcli.classifiers.perceptrons import Perceptrons
from segcli.classifiers.probability_map import ProbabilityMap
from segcli.classifiers.sam import Sam
from segcli.imaging.view import View
from segcli.prompts.prompt import Prompt


class Classifier(Protocol):
    """A classifier is a dataclass. A model file holds its fields, which may include arrays."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def checkpoint(self) -> str | None:
        """The network that it runs, if any: a name on the Hugging Face hub, or a folder."""

    def prepare(self) -> None:
        """Load what it needs, so that a batch fails once and not for each picture."""

    def logits(self, view: View, prompt: Prompt, window: Window) -> Floats:
        """The log-odds of foreground in a window. What no prompt changes should be `cached`."""


CLASSIFIERS: dict[str, type[Classifier]] = {
    "look": Perceptrons,
    "deep": DeepClassifier,
    "prior": ProbabilityMap,
    "sam": Sam,
}
