"""What a box's cut would be, given the strokes in it. Corrections take only what it agrees with."""

import math
from typing import NamedTuple

from segcli.arrays import BACKGROUND, FOREGROUND, Bools, Floats, Labels
from segcli.cues.geodesic import claim_of
from segcli.cues.scene import Scene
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
        self._box, self._fit = box, session.model.fit_for("box")
        # A session keeps only its last window, and a box's stays put while a stroke's moves.
        self._session, prompt = session.model.open(session.view), Prompt(box=box)
        self._pull = self._fit.cascade.settings.stroke_pull
        self._region = (
            self._session.region(prompt, prompt.marks(session.view.shape)) if self._pull else None
        )

    def given(self, strokes: Labels) -> Opinion:
        region, pull = self._region, self._pull
        if not (region and pull):
            return Opinion(self._session.segment(Prompt(box=self._box, scribbles=strokes)).mask)

        def bonus(scene: Scene) -> Floats:
            marks = shrink_marks(strokes[region.placement.window], scene.shape)
            front, back = (
                pull * claim_of(scene, each) + _BINDING * scene.at_nodes(each)
                for each in (marks == FOREGROUND, marks == BACKGROUND)
            )
            return front - back

        cut = region.cuts(self._fit.weights()[: region.cascade.first_decisive + 1], bonus)[-1]
        cell = math.sqrt(math.prod(region.view.shape) / cut.scene.marks.size)
        return Opinion(
            impose_marks(strokes, region.placement.whole_mask(cut.mask)), math.ceil(cell)
        )
