"""The results of `eval`, from which its reports are made."""

from dataclasses import dataclass, field

from segcli.batch.thumbnails import Thumbnails
from segcli.training.guarantee import Guarantee
from segcli.training.scores import Row


@dataclass
class Evaluation:
    """What the reports are made from. All rows cover the same pictures."""

    prompt: str
    mixed: str
    has_objects: bool = False
    rows: list[Row] = field(default_factory=list)
    gallery: dict[str, Thumbnails] = field(default_factory=dict)
    """The worst pictures come first."""
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """All that qualifies the figures."""
    guarantee: Guarantee | None = None

    @property
    def headline(self) -> str:
        """The loss that the field ranks by: GrabCut's needs a prompt that bounds the object."""
        if self.has_objects:
            return "objects"
        return "grabcut" if {"trimap", "box"} & {*self.prompt.split()} else "pascal"
