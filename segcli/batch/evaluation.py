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
        return "grabcut" if {"trimap", "box"} & {*self.prompt.split()} else "pascal"

    @property
    def measures(self) -> list[str]:
        """The columns. Only relaxed models leave pixels undecided, so that one is often dropped."""
        measures = dict.fromkeys(measure for row in self.rows for measure in row.measures)
        if not any(each["undecided"] for row in self.rows for each in row.per_image.values()):
            del measures["undecided"]
        return list(measures)
