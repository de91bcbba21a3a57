"""What a box's cut would be, given the strokes in it. Corrections take only what it agrees with."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Bytes, Floats
from segcli.cues.geodesic import claim_of
from segcli.cues.scene import Scene
from segcli.model.region import Region
from segcli.model.session import Session
from segcli.prompts.boxes import Box
from segcli.prompts.marks import impose_marks, shrink_marks
from segcli.prompts.prompt import Prompt

_BINDING = 1e4


class Opinion(NamedTuple):
    mask: Bools
    slack: int = 0
    """By how many pixels its outline may be off."""


class BoxOpinions:
    """Keeps the cues of the box alone. A stroke then costs only its pull, and the coarse cuts.

    A model with no `stroke_pull` cuts the box and its strokes afresh.
    """

    def __init__(self, session: Session, box: Box) -> None:
        # A session keeps only its last window, and a box's stays put while a stroke's moves.
        self._session, self._prompt = session.model.open(session.view), Prompt(box=box)
        self._marks = self._prompt.marks(session.view.shape)
        self._fit = session.model.fit_for("box").for_marks(self._marks)

    def given(self, strokes: Bytes) -> Opinion:
        if not (pull := self._fit.cascade.settings.stroke_pull):
            return Opinion(self._session.segment(replace(self._prompt, scribbles=strokes)).mask)
        region = self._region
        weights = self._fit.weights()[: region.cascade.first_decisive + 1]
        cut = region.cuts(weights, partial(_bonus, strokes[region.placement.window], pull))[-1]
        cell = math.sqrt(math.prod(region.view.shape) / cut.scene.marks.size)
        return Opinion(
            impose_marks(strokes, region.placement.whole_mask(cut.mask)), math.ceil(cell)
        )

    @cached_property
    def _region(self) -> Region:
        return self._session.region(self._prompt, self._marks, self._fit.cascade)


def _bonus(strokes: Bytes, pull: float, scene: Scene) -> Floats:
    """Strokes bind the pixels under them, and draw the smooth patches that they lie in."""
    marks = shrink_marks(strokes, scene.shape)
    front, back = (
        pull * claim_of(scene, each) + _BINDING * scene.at_nodes(each)
        for each in (marks == FOREGROUND, marks == BACKGROUND)
    )
    return front - back
